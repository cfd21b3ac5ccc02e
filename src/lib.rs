//! A job scheduler that lives in Postgres.

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod error;
mod ids;
mod store;

pub use error::{Error, Result};
pub use ids::{AssignmentId, JobId, WorkerId};
pub use store::{
    connect::connect,
    migrate::{migrate, migration_script},
};
