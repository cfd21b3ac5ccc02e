//! Workers, as the database sees them.

mod lives;
mod prefetch;
mod reports;
mod returning;
mod take_over;

use super::*;
