//! The client's calls, run on the application's own connections.

pub(crate) mod calls;
pub(crate) mod executor;
pub(crate) mod job_list;
mod option_calls;
#[cfg(feature = "cli")]
pub(crate) mod stream;
