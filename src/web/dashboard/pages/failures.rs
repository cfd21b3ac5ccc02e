//! What fails, by kind and cause, and the jobs of one cause.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::web::dashboard::{
    conditions::Conditions,
    failure::Failure,
    parts::{
        age, failure_table, job_table,
        layout::{Page, Tab},
        page_number::PageNumber,
        widgets::{counted, empty, heading, nothing, number, section},
    },
    source::Source,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    /// The key of a cause.
    cause: Option<i64>,
    page: PageNumber<50>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(conditions): ValidQuery<Conditions>,
    ValidQuery(Parameters { cause, page }): ValidQuery<Parameters>,
) -> Rendered {
    let conditions = Conditions { state: String::new(), ..conditions };
    let failed = Conditions { state: "failed".to_owned(), ..conditions.clone() };
    let form = html! { form.filters.many action="failures" { (conditions.fields("Failed")) button { "Filter" } } };
    let filter = failed.filter().map_err(|error| Failure::in_form(&error, form.clone()))?;
    let failures = &source.job_lists.failures.rows((conditions.clone(), cause, page.window())).await?[0];
    let age = age::of_oldest([source.job_lists.failures.age((conditions.clone(), cause, page.window()))]);
    let key = cause.map(|key| key.to_string()).unwrap_or_default();
    let to_page = |page: &str| conditions.address("failures", &[("cause", &key), ("page", page)]);
    let jobs = failures.failed + failures.retrying;

    // No filter chooses jobs by their cause, so a button beside one would act on others too.
    let controls = html! { @if cause.is_none() && failures.failed > 0 { (source.controls.jobs(&filter)) } };
    let content = html! {
        (heading("Failures", html! { (age) (controls) }))
        @if jobs == 0 && cause.is_none() && conditions.are_empty() && !failures.is_cut {
            (empty("Nothing has failed", "Jobs that fail are grouped here by kind and cause, also while they retry."))
        } @else {
            (form)
            div.summary {
                p {
                    b #count { (counted(failures.failed, "job")) " failed, " (number(failures.retrying)) " retrying" }
                    @if failures.is_cut {
                        span.aside { " Only the latest failures are counted. For earlier ones, fill in “Failed before”." }
                    }
                }
                p.aside {
                    @if cause.is_some() { a href=(conditions.address("failures", &[])) { "All causes" } " · " }
                    a href=(failed.address("jobs", &[("order", "ended")])) { "List the failed jobs" }
                }
            }
            @if jobs == 0 { (nothing("No failure matches.")) } @else { (failure_table::table(&failures.groups, &conditions)) }
            @if cause.is_none() {
                (page.links("causes", failures.total_groups, to_page))
            } @else if jobs > 0 {
                (section("Jobs", "last to fail first", html! {
                    (job_table::table("job", &failures.jobs))
                    (page.links("jobs", jobs, to_page))
                }))
            }
        }
    };
    Ok(Page::new(Tab::Failures, "Failures", content))
}
