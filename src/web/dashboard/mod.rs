//! The dashboard: pages rendered on the server from the views, which a small script keeps fresh.

mod failure;
mod guard;
mod pages;
mod parts;
mod source;
mod span;
mod waiting;

use std::{fmt, sync::Arc};

use axum::{
    Router,
    http::header::CONTENT_TYPE,
    middleware::{from_fn, map_response},
    routing::{MethodRouter, get},
};
use sqlx::PgPool;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::{failure::Failure, source::Source};
use crate::{Client, Error, Result};

/// A read-only dashboard. Its database role needs only [`Access::Viewer`](crate::Access::Viewer).
///
/// It has no login, and shows payloads: listen on loopback, or behind a proxy that checks who is asking.
///
/// ```no_run
/// # async fn example(pool: sqlx::PgPool, shutdown: slotwise::CancellationToken) -> anyhow::Result<()> {
/// let listener = tokio::net::TcpListener::bind("127.0.0.1:7568").await?;
/// slotwise::Dashboard::new(pool).serve(listener, shutdown).await?;
/// # Ok(()) }
/// ```
pub struct Dashboard {
    source: Source,
}

impl Dashboard {
    /// A dashboard of the database that `pool` connects to.
    pub fn new(pool: PgPool) -> Self {
        Self { source: Source::new(Client::new(pool)) }
    }

    /// Answers requests until `shutdown` is cancelled. On loopback, it answers only those made to a loopback name.
    pub async fn serve(self, listener: TcpListener, shutdown: CancellationToken) -> Result<()> {
        let mut router = pages::router()
            .route("/style.css", asset("text/css; charset=utf-8", include_str!("assets/style.css")))
            .route("/refresh.js", asset("text/javascript; charset=utf-8", include_str!("assets/refresh.js")))
            .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
            .fallback(async || Failure::not_found("there is no page at this address".to_owned()));
        if listener.local_addr().map_err(Error::System)?.ip().to_canonical().is_loopback() {
            router = router.layer(from_fn(guard::refuse_other_hosts));
        }
        let router: Router = router.layer(map_response(guard::confine)).with_state(Arc::new(self.source));
        super::server::serve(router, listener, shutdown).await
    }
}

impl fmt::Debug for Dashboard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Dashboard").finish_non_exhaustive()
    }
}

fn asset(content_type: &'static str, text: &'static str) -> MethodRouter<Arc<Source>> {
    get(([(CONTENT_TYPE, content_type)], text))
}
