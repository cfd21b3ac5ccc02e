//! The search box: leads to the job with an id, or to whatever has a name.

use std::sync::Arc;

use axum::{extract::State, response::Redirect};
use serde::Deserialize;

use super::request::ValidQuery;
use crate::{
    Error, JobId,
    web::dashboard::{failure::Failure, parts::links::address, source::Source},
};

#[derive(Deserialize)]
pub(super) struct Parameters {
    to: String,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { to }): ValidQuery<Parameters>,
) -> Result<Redirect, Failure> {
    let name = to.trim();
    if let Ok(id) = name.trim_start_matches('#').trim_start().parse::<JobId>() {
        return Ok(Redirect::to(&format!("job?id={id}")));
    }
    let page = page_of(&source, name).await?;
    let page =
        page.ok_or_else(|| Failure::not_found_so_far(format!("no worker, queue, daemon or batch is named {name:?}")))?;
    Ok(Redirect::to(&address(page, [("name", name)])))
}

async fn page_of(source: &Source, name: &str) -> Result<Option<&'static str>, Failure> {
    if source.fleet.outline.rows().await?.iter().any(|worker| worker.name == name) {
        return Ok(Some("worker"));
    }
    if source.queues.rows().await?.iter().any(|queue| queue.name == name) {
        return Ok(Some("queue"));
    }
    if source.daemons.rows().await?.iter().any(|daemon| daemon.name == name) {
        return Ok(Some("daemon"));
    }
    let batch = |client: crate::Client| async move {
        match client.batch(name).await {
            Err(Error::NotFound(_) | Error::InvalidArgument(_)) => Ok(None),
            found => found.map(|_| Some("batch")),
        }
    };
    source.search(batch).await
}
