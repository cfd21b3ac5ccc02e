//! Input that is odd, extreme or wrong.

mod arguments;
mod encodings;
mod extremes;
mod malformed;

use super::*;
