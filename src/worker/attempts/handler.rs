//! Handlers of every job type behind one signature.

use std::{any::Any, panic::AssertUnwindSafe, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use serde::Serialize;

use super::outcome::Outcome;
use crate::{Job, worker::Context};

/// Takes the payload as JSON text.
pub(crate) type Handler = Arc<dyn Fn(String, Context) -> BoxFuture<'static, Outcome> + Send + Sync>;

pub(crate) fn erase<J, Running, R>(handler: impl Fn(J, Context) -> Running + Send + Sync + 'static) -> Handler
where
    J: Job,
    Running: Future<Output = anyhow::Result<R>> + Send + 'static,
    R: Serialize + 'static,
{
    Arc::new(move |payload, context| match decode(&payload) {
        Ok(job) => handler(job, context).map(Outcome::of).boxed(),
        Err(outcome) => std::future::ready(outcome).boxed(),
    })
}

/// A payload that does not decode is retried: during a deployment, the next worker may be newer.
pub(crate) fn decode<J: Job>(payload: &str) -> Result<J, Outcome> {
    serde_json::from_str(payload)
        .map_err(|error| Outcome::failed(&format!("the payload does not fit the handler of {}: {error}", J::KIND)))
}

/// Turns a panic into a failure of this attempt alone.
pub(crate) async fn catch_panic(attempt: impl Future<Output = Outcome>) -> Outcome {
    let caught = AssertUnwindSafe(attempt).catch_unwind().await;
    caught.unwrap_or_else(|panic| Outcome::failed(&format!("the handler panicked: {}", message(&*panic))))
}

fn message(panic: &dyn Any) -> &str {
    let formatted = panic.downcast_ref::<String>().map(String::as_str);
    formatted.or_else(|| panic.downcast_ref().copied()).unwrap_or("no message")
}
