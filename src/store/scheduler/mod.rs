//! What a scheduler replica reads and writes.

pub(crate) mod classes;
pub(crate) mod commit;
pub(crate) mod families;
pub(crate) mod feed;
pub(crate) mod load;
pub(crate) mod notifications;
mod preemptions;
pub(crate) mod replicas;
pub(crate) mod sweeps;
