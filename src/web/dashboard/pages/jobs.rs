//! The newest jobs that meet some filters.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    JobFilter, JobId, JobState, Result,
    web::dashboard::{
        parts::{
            job_table,
            layout::{Page, Tab},
            links::address,
            widgets::{choice, nothing, section, text_field},
        },
        source::Source,
    },
};

const PAGE: u32 = 50;

/// A form sends its empty fields too.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Form {
    state: String,
    queue: String,
    kind: String,
    worker: String,
    tenant: String,
    batch: String,
    before: Option<JobId>,
}

impl Form {
    fn filter(&self) -> Result<JobFilter> {
        type AddCondition = fn(JobFilter, String) -> JobFilter;
        let names: [(&String, AddCondition); 5] = [
            (&self.queue, JobFilter::queue),
            (&self.kind, JobFilter::kind),
            (&self.worker, JobFilter::worker),
            (&self.tenant, JobFilter::tenant),
            (&self.batch, JobFilter::batch),
        ];
        let given = names.into_iter().filter(|(name, _)| !name.is_empty());
        let mut filter = given.fold(JobFilter::all(), |filter, (name, narrow)| narrow(filter, name.clone()));
        if !self.state.is_empty() {
            filter = filter.state(self.state.parse()?);
        }
        Ok(self.before.into_iter().fold(filter, JobFilter::before))
    }

    fn address(&self, before: &str) -> String {
        let Self { state, queue, kind, worker, tenant, batch, .. } = self;
        let fields = [("state", &**state), ("queue", queue), ("kind", kind), ("worker", worker), ("tenant", tenant)];
        address("jobs", fields.into_iter().chain([("batch", &**batch), ("before", before)]))
    }
}

pub(super) async fn page(State(source): State<Arc<Source>>, ValidQuery(form): ValidQuery<Form>) -> Rendered {
    // The one too many tells whether there is another page.
    let filter = form.filter()?.without_payloads().without_metadata().limit(PAGE + 1);
    let found = source.search(|client| async move { client.jobs(filter).await }).await?;
    let (jobs, older) = found.split_at(found.len().min(PAGE as usize));
    let content = html! {
        form.filters action="jobs" {
            (choice("state", "State", JobState::WORDS, &form.state))
            (text_field("queue", "Queue", &form.queue))
            (text_field("kind", "Kind", &form.kind))
            (text_field("worker", "Worker", &form.worker))
            (text_field("tenant", "Tenant", &form.tenant))
            (text_field("batch", "Batch", &form.batch))
            button { "Filter" }
        }
        @if jobs.is_empty() { (nothing("No job matches.")) } @else { (job_table::table(jobs)) }
        nav.pager aria-label="Pages" {
            @if form.before.is_some() { a href=(form.address("")) { "Newest" } }
            @if let ([.., last], [_]) = (jobs, older) { a rel="next" href=(form.address(&last.id.to_string())) { "Older" } }
        }
    };
    Ok(Page::new(Tab::Jobs, "Jobs", section("Jobs", "newest first", content)))
}
