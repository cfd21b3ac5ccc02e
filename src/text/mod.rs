//! Values as people read them, in the terminal and on the dashboard.

pub(crate) mod controls;
mod job_options;
mod jobs;
mod log;
mod values;

pub(crate) use self::{
    job_options::options,
    jobs::{needs, took},
    log::{LOG_END_BYTES, last_lines},
    values::*,
};
pub(crate) use crate::numbers::{count, quantity};
