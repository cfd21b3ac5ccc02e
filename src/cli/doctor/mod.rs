//! `slotwise doctor`

mod pooler;
mod schema;
mod tls;

use std::time::Duration;

use anyhow::ensure;
use clap::Args;
use sqlx::PgPool;

use super::{
    Context,
    output::{Column, Output, Tabular},
};
use crate::{
    Result,
    store::{
        doctor::{self, Finding, Status},
        link::Link,
        statement::Statements,
    },
    text::count,
};

const TIME_FOR_A_CHECK: Duration = Duration::from_secs(10);

const EXAMPLES: &str = "\
Examples:
  slotwise doctor
  slotwise doctor --json | jq '.[] | select(.status != \"ok\")'";

/// Check the database and the connection, and say what to do about each finding
///
/// Run it with the URL of the process in question, before first use and after an incident. It changes nothing, and
/// needs no schema. It fails if there is a fault, and not for advice.
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Doctor {
    #[command(flatten)]
    output: Output,
}

impl Doctor {
    pub(super) async fn run(self, context: &Context) -> anyhow::Result<()> {
        let url = context.database_url()?;
        let findings = match crate::connect(url).await {
            Ok(pool) => examine(url, &pool).await,
            Err(error) => vec![Status::Fault.of("connection", error.to_string())],
        };
        self.output.list(&findings)?;
        let faults = findings.iter().filter(|finding| finding.status == Status::Fault).count();
        ensure!(faults == 0, "found {}", count(faults as u64, "fault"));
        Ok(())
    }
}

async fn examine(url: &str, pool: &PgPool) -> Vec<Finding> {
    let link = &mut new_link(pool);
    let pooling = match pooler::check(link, &mut new_link(pool)).await {
        // Every other check would fail in the same way.
        Ok(refusal) if refusal.status == Status::Fault => return vec![refusal],
        pooling => pooling,
    };
    let checks = [
        ("pooler", pooling.map(|finding| vec![finding])),
        ("tls", tls::check(link, url).await.map(|finding| vec![finding])),
        ("server", doctor::server(link).await),
        ("autovacuum", doctor::autovacuum(link).await),
        ("publications", doctor::publications(link).await),
        ("old_snapshot", doctor::old_snapshots(link).await),
        ("locked_table", doctor::locked_tables(link).await),
    ];
    let mut findings: Vec<_> = checks.into_iter().flat_map(|(check, outcome)| reported(check, outcome)).collect();
    findings.extend(schema::check(link).await);
    findings
}

fn new_link(pool: &PgPool) -> Link {
    let mut link = Link::new(pool, Statements::PoolerSafe);
    link.set_time_limit(TIME_FOR_A_CHECK);
    link
}

/// A check that cannot be made is a fault, and stops no other.
fn reported(check: &str, outcome: Result<Vec<Finding>>) -> Vec<Finding> {
    match outcome {
        Ok(findings) if findings.is_empty() => vec![Status::Ok.of(check, "there is none")],
        Ok(findings) => findings,
        Err(error) => vec![Status::Fault.of(check, format!("could not be checked: {error}"))],
    }
}

impl Tabular for Finding {
    const NONE: &str = "Nothing was checked.";

    fn columns() -> Vec<Column<Self>> {
        let status = |finding: &Self| match finding.status {
            Status::Ok => "ok".to_owned(),
            Status::Advice => "advice".to_owned(),
            Status::Fault => "FAULT".to_owned(),
        };
        vec![
            Column::word("STATUS", status),
            Column::word("CHECK", |finding| finding.check.clone()),
            Column::prose("DETAIL", |finding| finding.detail.clone()),
        ]
    }
}
