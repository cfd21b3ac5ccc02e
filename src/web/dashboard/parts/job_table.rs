//! A list of jobs.

use maud::{Markup, html};

use super::{
    links,
    widgets::{self, badge, when},
};
use crate::{text::gist, views::Job};

pub fn table(jobs: &[Job]) -> Markup {
    let rows = html! {
        @for job in jobs {
            tr {
                td { (links::job(job.id)) }
                td { (badge(job.state.as_str())) }
                td.name { (job.kind) }
                td.name { (job.queue) }
                td.name { @if let Some(worker) = &job.worker { (links::worker(worker)) } }
                td.number { (job.attempt) }
                td { (when(job.created_at)) }
                td { @if let Some(time) = job.finished_at { (when(time)) } }
                td.name.failed { (gist(job.error.as_deref())) }
            }
        }
    };
    widgets::table(&["Job", "State", "Kind", "Queue", "Worker", "#Attempts", "Created", "Finished", "Error"], rows)
}
