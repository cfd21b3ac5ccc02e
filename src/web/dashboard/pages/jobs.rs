//! The jobs that meet some conditions.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    JobId, JobState,
    client::job_pages::FoundJobs,
    web::dashboard::{
        conditions::Conditions,
        failure::Failure,
        job_lists::Search,
        parts::{
            age, job_table,
            layout::{Page, Tab},
            page_number::PageNumber,
            widgets::{choice, counted, empty, heading, nothing, switch},
        },
        source::Source,
    },
};

/// A search of so few rows costs too little to cache.
const QUICK_BUDGET: i32 = 1000;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Order {
    #[default]
    Newest,
    Ended,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    order: Order,
    before: Option<JobId>,
    page: PageNumber<50>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(conditions): ValidQuery<Conditions>,
    ValidQuery(parameters): ValidQuery<Parameters>,
) -> Rendered {
    let (by_end, window) = (parameters.order == Order::Ended, parameters.page.window());
    let filter = conditions.filter().map_err(|error| Failure::in_form(&error, form(&conditions, by_end)))?;
    let search = Search { conditions: conditions.clone(), before: parameters.before, by_end, window };
    let quick = source.search(|client| search.clone().within(QUICK_BUDGET, client)).await?;
    let thorough =
        if quick.left_out.is_some() { Some(source.job_lists.jobs.rows(search.clone()).await?) } else { None };
    let age = age::of_oldest(thorough.is_some().then(|| source.job_lists.jobs.age(search)));
    let found = thorough.as_ref().map_or(&quick, |found| &found[0]);
    // The newest jobs are the same in both, and fresher in the quick search.
    let jobs = if !by_end && quick.jobs.len() >= found.jobs.len() { &quick.jobs } else { &found.jobs };

    let is_unused = conditions.are_empty() && parameters.before.is_none() && !by_end && found.total == 0;
    let none = if found.left_out.is_some() { "None of the jobs searched so far matches." } else { "No job matches." };
    let content = html! {
        (heading("Jobs", html! { (age) @if found.total > 0 || found.left_out.is_some() { (source.controls.jobs(&filter)) } }))
        @if is_unused {
            (how_to_enqueue())
        } @else {
            (form(&conditions, by_end))
            (summary(&conditions, &parameters, found))
            @if jobs.is_empty() { (nothing(none)) } @else { (job_table::table("job", jobs)) }
            (pages(&conditions, &parameters, found, jobs.last().map(|job| job.id)))
        }
    };
    Ok(Page::new(Tab::Jobs, "Jobs", content))
}

fn form(conditions: &Conditions, by_end: bool) -> Markup {
    html! {
        form.filters.many action="jobs" {
            (choice("state", "State", JobState::WORDS, &conditions.state))
            (conditions.fields("Ended"))
            @if by_end { input type="hidden" name="order" value="ended"; }
            button { "Filter" }
        }
    }
}

fn how_to_enqueue() -> Markup {
    let hint = html! {
        "Enqueue one with " code { "slotwise enqueue KIND PAYLOAD" } "," br; "or in SQL with "
        code { "select slotwise.enqueue('KIND', '{}')" } "."
    };
    empty("There are no jobs", hint)
}

fn address(conditions: &Conditions, order: Order, before: Option<JobId>, page: &str) -> String {
    let order = if order == Order::Ended { "ended" } else { "" };
    let before = before.map(|job| job.to_string()).unwrap_or_default();
    conditions.address("jobs", &[("order", order), ("before", &before), ("page", page)])
}

fn summary(conditions: &Conditions, parameters: &Parameters, found: &FoundJobs) -> Markup {
    let orders = [("Newest", Order::Newest), ("Last to end", Order::Ended)]
        .map(|(name, order)| (name, address(conditions, order, None, ""), order == parameters.order));
    let failures = Conditions { state: String::new(), ..conditions.clone() }.address("failures", &[]);
    html! {
        div.summary {
            p {
                b #count { @if found.left_out.is_some() && found.total > 0 { "At least " } (counted(found.total, "job")) }
                @if let Some(job) = parameters.before { " before #" (job) }
                @if let Some(job) = found.left_out {
                    @let older = JobId::from(i64::from(job) + 1);
                    span.aside {
                        " The search stopped above #" (job) ". "
                        a href=(address(conditions, parameters.order, Some(older), "")) { "Search older jobs" }
                    }
                }
                @if conditions.state == "failed" { span.aside { " " a href=(failures) { "Group by cause" } } }
            }
            (switch("Order", orders))
        }
    }
}

/// A list by age is paged by id, so that new jobs do not shift its pages.
fn pages(conditions: &Conditions, parameters: &Parameters, found: &FoundJobs, last: Option<JobId>) -> Markup {
    let &Parameters { order, before, page } = parameters;
    let window = page.window();
    let has_older = found.total > (window.skipped + window.rows) as u64 || found.left_out.is_some();
    let older = last.filter(|_| order == Order::Newest && has_older);
    html! {
        @if order == Order::Ended { (page.links("jobs", found.total, |page| address(conditions, order, before, page))) }
        @if before.is_some() || older.is_some() {
            nav.pager aria-label="Pages" {
                @if before.is_some() { a href=(address(conditions, order, None, "")) { "Newest" } }
                @if older.is_some() { a rel="next" href=(address(conditions, order, older, "")) { "Older" } }
            }
        }
    }
}
