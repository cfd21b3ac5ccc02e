//! `slotwise dashboard`

mod actions;
mod browser;
mod every_page;
mod fleet;
mod http;
mod jobs;

use crate::support::{http::*, *};

pub const RELEASED_LISTS: [&str; 6] = ["", "workers", "queues", "waiting", "jobs", "recurring"];

const LISTS: &[&str] = &[
    "",
    "workers",
    "gpus",
    "queues",
    "teams",
    "daemons",
    "waiting",
    "jobs",
    "failures",
    "batches",
    "schedules",
    "recurring",
];

pub struct Dashboard {
    pub origin: String,
    pub process: Process,
}

impl Dashboard {
    /// A read-only one, whose role has viewer access and nothing more.
    pub async fn of(db: &Db) -> Self {
        Self::with(db, "viewer", &[]).await
    }

    pub async fn with_actions(db: &Db) -> Self {
        Self::with(db, "operator", &["--allow-actions"]).await
    }

    pub async fn with(db: &Db, access: &str, flags: &[&str]) -> Self {
        let url = db.url_with_access(access, access).await;
        let process = slotwise(&["dashboard", "--listen", "127.0.0.1:0"]).args(flags).env("DATABASE_URL", url).spawn();
        Self { origin: origin_of(&process).await, process }
    }

    pub fn url(&self, page: &str) -> String {
        format!("{}/{page}", self.origin)
    }

    /// Outwaits a machine that is too busy to read a view in time.
    pub async fn page(&self, page: &str) -> String {
        let mut body = String::new();
        let status = async || {
            let reply = get(self.url(page)).await;
            body = reply.body;
            reply.status
        };
        eventually_eq(status, 200).await;
        body
    }

    pub async fn shows(&self, page: &str, texts: &[&str]) {
        let body = self.page(page).await;
        for text in texts {
            assert!(body.contains(text), "{page:?} lacks {text:?}: {body}");
        }
    }
}
