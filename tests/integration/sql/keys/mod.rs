//! Unique keys.

mod conflicts;
mod holding;
mod lock_order;
mod races;

use super::*;
