//! A list of jobs.

use maud::{Markup, html};

use super::{
    links,
    widgets::{self, badge, key, text, when},
};
use crate::{JobState, client::job_pages::JobRow};

/// `list` names it among the lists of a page.
pub fn table(list: &str, jobs: &[JobRow]) -> Markup {
    let rows = html! {
        @for job in jobs {
            tr id=(key(list, job.id)) {
                td { (links::job(job.id)) }
                td { (badge(job.state.as_str())) }
                td.name { (links::kind(&job.kind)) }
                td.name { (links::queue(&job.queue)) }
                td.name.place { (place(job)) }
                td.number { (job.attempt) }
                td.time { (when(job.created_at)) }
                td.time { @if let Some(time) = job.finished_at { (when(time)) } }
                td.note {
                    @match (&job.progress, &job.cause) {
                        (Some(progress), _) => code.aside { (text(progress)) },
                        (None, Some(cause)) => span.failed[job.state != JobState::Cancelled] { (text(cause)) },
                        (None, None) => {},
                    }
                }
            }
        }
    };
    let headings = ["Job", "State", "Kind", "Queue", "Worker", "#Attempts", "Created", "Finished", "Error or progress"];
    html! { div.jobs { (widgets::table(&headings, rows)) } }
}

fn place(job: &JobRow) -> Markup {
    html! {
        @match (job.gang, &job.worker) {
            (Some(members), _) => a href={ "job?id=" (job.id) "#attempts" } { "gang of " (members) },
            (None, Some(worker)) => (links::worker(worker)),
            (None, None) => {},
        }
    }
}
