//! Where a job stands, what it belongs to, and what it asked for.

use maud::{Markup, Render, html};

use crate::{
    JobState,
    client::job_pages::JobDetails,
    text::{moment, optional, options, shortened},
    views::{Explanation, Job},
    web::dashboard::parts::{
        demand::advice,
        links,
        sentences::with_links,
        widgets::{self, badge, counted, text},
    },
};

const MOST_CHARACTERS: usize = 2000;

pub(super) fn explained(job: &Job, Explanation { reason, detail, remedy, .. }: &Explanation) -> Markup {
    html! {
        div.panel.explanation {
            p {
                @if reason.as_str() != job.state.as_str() { (badge(reason.as_str())) " " }
                (with_links(&shortened(detail, MOST_CHARACTERS)))
            }
            @if let Some(progress) = &job.progress {
                p #progress { span.aside { "Progress " } code { (text(progress.get())) } }
            }
            (advice(remedy.as_deref().map(|remedy| shortened(remedy, MOST_CHARACTERS)).as_deref()))
        }
    }
}

pub(super) fn facts(job: &Job, details: &JobDetails) -> Markup {
    html! { div.columns { (widgets::facts(surroundings(job, details))) (widgets::facts(asked_for(job))) } }
}

fn surroundings(job: &Job, details: &JobDetails) -> impl IntoIterator<Item = (&'static str, Markup)> {
    let link = |name: &Option<String>, to: fn(&str) -> Markup| name.as_deref().map(to).unwrap_or_default();
    let list = |id: &str, jobs: u64| html! { @if jobs > 0 { a href={ "#" (id) } { (counted(jobs, "job")) } } };
    let is_cancelling = job.cancel_requested && job.state != JobState::Cancelled;
    [
        ("kind", links::kind(&job.kind)),
        ("queue", links::queue(&job.queue)),
        ("tenant", link(&job.tenant, links::tenant)),
        (if job.gang.is_some() { "first worker" } else { "worker" }, link(&job.worker, links::worker)),
        ("daemon", link(&job.daemon, links::daemon)),
        ("batch", link(&job.batch, links::batch)),
        ("depends on", list("parents", details.parents.total)),
        ("needed by", list("children", details.children.total)),
        ("preempted", list("preempted", details.preempted.total)),
        ("cancel", optional(is_cancelling.then_some("requested")).render()),
        ("exit status", optional(job.exit_status).render()),
        ("created", moment(job.created_at).render()),
        ("due", moment(job.run_at).render()),
        ("finished", optional(job.finished_at.map(moment)).render()),
    ]
}

fn asked_for(job: &Job) -> impl IntoIterator<Item = (String, Markup)> {
    let given = options(job).into_iter().filter(|(name, value)| !value.is_empty() && name != "batch");
    given.map(move |(name, value)| {
        let shown = match (name.as_str(), &job.sticky_worker) {
            ("after batch", _) => links::batch(&value),
            ("gang", _) => links::to("#attempts", &value),
            ("sticky worker", Some(worker)) => links::to(links::worker_address(worker), &value),
            _ => text(&shortened(&value, MOST_CHARACTERS)),
        };
        (name, shown)
    })
}
