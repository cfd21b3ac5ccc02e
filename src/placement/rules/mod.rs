//! The rules of placement. `round` asks them, and `explain` words their answers.
//!
//! | Module | Decides |
//! |---|---|
//! | `limits`, `quota`, `unit_sizes` | how many more jobs may start, whatever room there is |
//! | `stickiness` | whether a job waits for its home, and which workers are its homes |
//! | `gang`, `packing`, `cursors` | which of the workers with room take a job |
//! | `reservation`, `precedence` | which room is withheld for a job that has waited long |
//! | `preemption` | which running jobs stop for a waiting one |
//! | `daemons` | where the copies of daemons start and stop |

mod cursors;
mod daemons;
pub mod gang;
mod limits;
mod packing;
mod precedence;
pub mod preemption;
pub mod quota;
mod reservation;
mod stickiness;
pub mod unit_sizes;

pub use cursors::Cursors;
pub use daemons::{DaemonPass, Daemons};
pub use limits::{Headroom, Limit, Limits};
pub use packing::Packer;
pub use precedence::Precedence;
pub use preemption::{Claimant, Contender, Searches};
pub use quota::Quota;
pub use reservation::{Claim, Reservations};
pub use stickiness::{Home, Homes, Unfit};
