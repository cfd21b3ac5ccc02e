//! The tables of daemons and schedules.

use serde::Deserialize;

use crate::{
    cli::output::{Column, Tabular},
    text::{gist, optional, relative, unless},
    views::{Daemon, Schedule},
};

impl Tabular for Daemon {
    const NONE: &str = "No daemons; `slotwise put-daemon` defines one.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("DAEMON", |daemon| daemon.name.clone()),
            Column::word("KIND", |daemon| daemon.kind.clone()),
            Column::prose("REQUIRES", |daemon| optional(daemon.requires.as_ref())),
            Column::word("RESTART", |daemon| daemon.restart.to_string()),
            Column::number("WANTED", |daemon| daemon.wanted.to_string()),
            Column::number("RUNNING", |daemon| daemon.running.to_string()),
            Column::number("FAILING", |daemon| unless(daemon.failing, 0)),
            Column::number("OUTDATED", |daemon| unless(daemon.outdated, 0)),
            Column::prose("LAST ERROR", |daemon| gist(daemon.last_error.as_deref())),
        ]
    }
}

impl Tabular for Schedule {
    const NONE: &str = "No schedules; `slotwise put-schedule` defines one.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("SCHEDULE", |schedule| schedule.name.clone()),
            Column::word("CRON", |schedule| schedule.cron.clone()),
            Column::word("ZONE", |schedule| schedule.timezone.clone()),
            Column::word("KIND", kind),
            Column::word("NEXT", |schedule| optional(schedule.next_run_at.map(relative))),
            Column::word("LAST", |schedule| optional(schedule.last_run_at.map(relative))),
            Column::number("JOB", |schedule| optional(schedule.last_job_id)),
            Column::prose("ERROR", |schedule| optional(schedule.error.as_ref())),
        ]
    }
}

fn kind(schedule: &Schedule) -> String {
    #[derive(Deserialize)]
    struct Job {
        kind: String,
    }
    optional(serde_json::from_str(schedule.job.get()).ok().map(|Job { kind }| kind))
}
