//! A module for each page.

mod job;
mod jobs;
mod overview;
mod queues;
mod recurring;
mod waiting;
mod worker;
mod workers;

use std::sync::Arc;

use axum::{
    Router,
    extract::{FromRequestParts, Query},
    http::request::Parts,
    routing::get,
};
use serde::de::DeserializeOwned;

use super::{failure::Failure, parts::layout::Page, source::Source};

type Rendered = Result<Page, Failure>;

pub(super) fn router() -> Router<Arc<Source>> {
    Router::new()
        .route("/", get(overview::page))
        .route("/workers", get(workers::page))
        .route("/worker", get(worker::page))
        .route("/queues", get(queues::page))
        .route("/waiting", get(waiting::page))
        .route("/jobs", get(jobs::page))
        .route("/job", get(job::page))
        .route("/recurring", get(recurring::page))
}

/// The query of the address. A bad one gets a page like any other failure.
struct Asked<T>(T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        Ok(Self(Query::try_from_uri(&request.uri)?.0))
    }
}
