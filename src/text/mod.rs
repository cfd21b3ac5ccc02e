//! Values as people read them, in the terminal and on the dashboard.

mod job_options;
mod jobs;
mod values;

pub(crate) use self::{
    job_options::options,
    jobs::{needs, took},
    values::*,
};
pub(crate) use crate::numbers::{count, quantity};
