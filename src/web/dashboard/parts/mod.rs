//! What pages are made of. All text goes through `html!`, which escapes it.

pub(super) mod age;
pub(super) mod attempt_table;
pub(super) mod batch_progress;
pub(super) mod chart;
pub(super) mod controls;
pub(super) mod demand;
pub(super) mod device_units;
pub(super) mod failure_table;
pub(super) mod fleet_map;
pub(super) mod job_table;
pub(super) mod layout;
pub(super) mod links;
pub(super) mod log_lines;
pub(super) mod page_number;
pub(super) mod preemption_table;
pub(super) mod problems;
pub(super) mod queue_charts;
pub(super) mod queue_table;
pub(super) mod sentences;
mod tabs;
pub(super) mod team_table;
pub(super) mod usage_chart;
pub(super) mod widgets;
pub(super) mod worker_card;
