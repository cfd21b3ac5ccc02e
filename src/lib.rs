//! A job scheduler that lives in Postgres.

mod ids;

pub use ids::{AssignmentId, JobId, WorkerId};
