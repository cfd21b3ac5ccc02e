//! The client's calls, run on the application's own connections.

pub(crate) mod batch;
pub(crate) mod calls;
pub(crate) mod executor;
