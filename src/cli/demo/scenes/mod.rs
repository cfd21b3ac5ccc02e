//! Each scene sets some work going, and prints what the views then say of it.

pub(super) mod batch;
pub(super) mod crash;
pub(super) mod explain;
pub(super) mod placement;
pub(super) mod preemption;
pub(super) mod service;
pub(super) mod shares;
pub(super) mod workers;
