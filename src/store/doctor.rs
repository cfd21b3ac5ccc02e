//! What `slotwise doctor` asks a database. Nothing here writes, or leaves state in a connection.

use serde::Serialize;
use sqlx::FromRow;

use super::{link::Link, statement::Query};
use crate::Result;

/// The outcome of a check.
#[derive(Debug, FromRow, Serialize)]
pub(crate) struct Finding {
    #[sqlx(rename = "name")]
    pub(crate) check: String,
    pub(crate) status: Status,
    /// What was found and, unless that is as it should be, what to do.
    pub(crate) detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, sqlx::Type)]
#[serde(rename_all = "snake_case")]
#[sqlx(type_name = "text", rename_all = "snake_case")]
pub(crate) enum Status {
    Ok,
    /// Everything works, and something is worth knowing.
    Advice,
    /// Work is not being done, or will stop.
    Fault,
}

impl Status {
    pub(crate) fn of(self, check: &str, detail: impl Into<String>) -> Finding {
        Finding { check: check.to_owned(), status: self, detail: detail.into() }
    }
}

pub(crate) async fn server(link: &mut Link) -> Result<Vec<Finding>> {
    link.fetch(query!("doctor/server")).await
}

pub(crate) async fn autovacuum(link: &mut Link) -> Result<Vec<Finding>> {
    link.fetch(query!("doctor/autovacuum")).await
}

pub(crate) async fn publications(link: &mut Link) -> Result<Vec<Finding>> {
    link.fetch(query!("doctor/publications")).await
}

pub(crate) async fn health(link: &mut Link) -> Result<Vec<Finding>> {
    faults(link, query!("doctor/health")).await
}

pub(crate) async fn has_work(link: &mut Link) -> Result<bool> {
    link.fetch_one(query!("doctor/has_work")).await.map(|(has_work,)| has_work)
}

pub(crate) async fn old_snapshots(link: &mut Link) -> Result<Vec<Finding>> {
    faults(link, sqlx::query(include_str!("../../sql/health/snapshots.sql"))).await
}

pub(crate) async fn locked_tables(link: &mut Link) -> Result<Vec<Finding>> {
    faults(link, sqlx::query(include_str!("../../sql/health/locks.sql"))).await
}

/// Runs a rule of `health`.
async fn faults(link: &mut Link, rule: Query) -> Result<Vec<Finding>> {
    let problems: Vec<(String, String)> = link.fetch(rule).await?;
    Ok(problems.into_iter().map(|(problem, detail)| Status::Fault.of(&problem, detail)).collect())
}

#[derive(FromRow)]
pub(crate) struct Abilities {
    pub(crate) role: String,
    pub(crate) can_install: bool,
    pub(crate) grant_of_create: String,
    pub(crate) has_tables: bool,
    pub(crate) reads_health: bool,
    pub(crate) abilities: Vec<String>,
}

pub(crate) async fn abilities(link: &mut Link) -> Result<Abilities> {
    link.fetch_one(query!("doctor/abilities")).await
}

pub(crate) async fn migration_is_finished(link: &mut Link) -> Result<bool> {
    link.fetch_one(query!("migrate/is_finished")).await.map(|(is_finished,)| is_finished)
}

/// The server process that runs a transaction.
pub(crate) async fn backend(link: &mut Link) -> Result<i32> {
    link.fetch_one(query!("doctor/backend")).await.map(|(pid,)| pid)
}

/// The connection as the server sees it.
#[derive(Clone, Copy, FromRow)]
pub(crate) struct LastHop {
    pub(crate) is_encrypted: bool,
    pub(crate) is_local: bool,
}

pub(crate) async fn last_hop(link: &mut Link) -> Result<LastHop> {
    link.fetch_one(query!("doctor/encryption")).await
}
