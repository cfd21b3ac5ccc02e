//! What every subcommand is given.

use anyhow::Context as _;
use sqlx::PgPool;

use crate::{
    Client,
    store::connect::{connect, connect_lazily},
};

/// Not `Debug`: the URL may hold a password.
pub(super) struct Context {
    database_url: Option<String>,
}

impl Context {
    pub(super) fn new(database_url: Option<String>) -> Self {
        Self { database_url: database_url.filter(|url| !url.is_empty()) }
    }

    pub(super) fn database_url(&self) -> anyhow::Result<&str> {
        self.database_url
            .as_deref()
            .context("no database is given; pass --database-url or set DATABASE_URL (`slotwise dev` starts one to try)")
    }

    /// For a command that should fail at once when the database is down.
    pub(super) async fn pool(&self) -> anyhow::Result<PgPool> {
        Ok(connect(self.database_url()?).await?)
    }

    pub(super) async fn client(&self) -> anyhow::Result<Client> {
        Ok(Client::new(self.pool().await?))
    }

    /// For a service that should outwait a database that is down.
    pub(super) async fn lazy_pool(&self) -> anyhow::Result<PgPool> {
        Ok(connect_lazily(self.database_url()?).await?)
    }
}
