//! The worker's side of the SQL protocol.

pub(crate) mod assignments;
pub(crate) mod checkpoints;
pub(crate) mod heartbeat;
pub(crate) mod prefetch;
pub(crate) mod readiness;
pub(crate) mod records;
pub(crate) mod registration;
pub(crate) mod reports;
