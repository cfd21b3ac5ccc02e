//! The worker's side of the SQL protocol.

pub(crate) mod assignments;
pub(crate) mod heartbeat;
pub(crate) mod progress;
pub(crate) mod registration;
pub(crate) mod reports;
