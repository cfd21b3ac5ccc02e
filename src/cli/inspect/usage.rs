//! `slotwise usage`

use anyhow::{Result, bail};
use chrono::{DateTime, Utc};
use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use crate::{
    Client,
    cli::{
        output::{Cell, Column, Output, Tabular, note, print_csv, table},
        values::time_or_ago,
    },
    client::UsageTotal,
    numbers::quantity,
    text::optional,
};

/// Sum up the resources that jobs and daemons held, by queue or tenant
#[derive(Args)]
#[command(after_help = "Example:\n  slotwise usage --by tenant --since 7d --csv > week.csv")]
pub(in crate::cli) struct ShowUsage {
    /// What to sum by; queue,tenant is both
    #[arg(long, value_name = "WHAT", value_delimiter = ',', default_value = "queue")]
    by: Vec<Group>,
    /// From the hour that this time lies in, or as long ago as this
    #[arg(long, value_name = "TIME", default_value = "30d", value_parser = time_or_ago)]
    since: DateTime<Utc>,
    /// Up to the hour that this time lies in, which is left out
    #[arg(long, value_name = "TIME", value_parser = time_or_ago)]
    until: Option<DateTime<Utc>>,
    /// Print CSV, for spreadsheets
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    output: Output,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
enum Group {
    Queue,
    Tenant,
}

impl Group {
    fn column(self) -> &'static str {
        match self {
            Self::Queue => "queue",
            Self::Tenant => "tenant",
        }
    }

    fn of(self, total: &UsageTotal) -> Option<&str> {
        match self {
            Self::Queue => total.queue.as_deref(),
            Self::Tenant => total.tenant.as_deref(),
        }
    }
}

impl ShowUsage {
    pub(super) async fn run(mut self, client: &Client) -> Result<()> {
        if self.until.is_some_and(|until| until <= self.since) {
            bail!("--until is not after --since, which is 30 days ago unless it is given");
        }
        self.by.sort();
        self.by.dedup();
        let [by_queue, by_tenant] = [Group::Queue, Group::Tenant].map(|group| self.by.contains(&group));
        let totals = client.usage_totals(self.since, self.until, by_queue, by_tenant).await?;
        if self.csv {
            let headings = self.by.iter().map(|group| group.column()).chain(["resource", "seconds"]);
            return print_csv(headings, totals.iter().map(|total| self.cells(total)));
        }
        if totals.is_empty() && !self.output.json {
            note(UsageTotal::NONE);
            return Ok(());
        }
        self.output.show(&Vec::from_iter(totals.iter().map(|total| self.object(total))), |_| table(&totals))
    }

    fn cells<'t>(&self, total: &'t UsageTotal) -> Vec<Cell<'t>> {
        let names = self.by.iter().map(|group| Cell::Text(group.of(total).unwrap_or_default()));
        names.chain([Cell::Text(&total.resource), Cell::Number(total.seconds)]).collect()
    }

    fn object(&self, total: &UsageTotal) -> Value {
        let names = self.by.iter().map(|group| (group.column(), json!(group.of(total))));
        names.chain([("resource", json!(total.resource)), ("seconds", json!(total.seconds))]).collect()
    }
}

impl Tabular for UsageTotal {
    const NONE: &str = "No job or daemon held resources in that time.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("QUEUE", |total| optional(total.queue.as_ref())),
            Column::word("TENANT", |total| optional(total.tenant.as_ref())),
            Column::word("RESOURCE", |total| total.resource.clone()),
            Column::number("AMOUNT × HOURS", |total| quantity(total.seconds / 3600.0)),
        ]
    }
}
