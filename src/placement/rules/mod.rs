//! The rules of placement, one to a file.

mod cursors;
mod daemon_step;
mod daemons;
pub mod gang;
mod homes;
mod limits;
mod precedence;
mod reservation;
mod sticky;

pub use cursors::Cursors;
pub use daemons::Daemons;
pub use homes::Homes;
pub use limits::{Headroom, Limit, Limits};
pub use precedence::Precedence;
pub use reservation::{Claim, Reservations};
pub use sticky::{Home, Unfit};
