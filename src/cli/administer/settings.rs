//! `slotwise configure-queue` and `slotwise configure-pool`

use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::Args;

use crate::{
    Client, Fairness, PoolSettings, QueueSettings, Strategy,
    cli::{
        output::{Output, fields},
        values::{bytes, duration, given, pair, word},
    },
    text,
    views::{Needs, Pool, Queue},
};

const QUEUE_EXAMPLES: &str = "\
Examples:
  slotwise configure-queue mail --rate-limit 100 --rate-period 1m
  slotwise configure-queue training --pool gpu --strategy pack
  slotwise configure-queue research --guarantee gpu=4 --max-resources gpu=12 --preemptible
  slotwise configure-queue mail --reset rate-limit,rate-period";

/// Change a queue's settings, and show them
///
/// A setting that is left out keeps its value.
#[derive(Args)]
#[command(after_help = QUEUE_EXAMPLES)]
pub(in crate::cli) struct ConfigureQueue {
    /// The queue
    name: String,
    /// The pool whose workers run its jobs; can change only while none runs
    #[arg(long)]
    pool: Option<String>,
    /// Which of the best-scoring workers a job goes to
    #[arg(long, value_parser = word::<Strategy>(Strategy::WORDS))]
    strategy: Option<Strategy>,
    /// Its share of turns among queues with jobs of one priority
    #[arg(long, value_name = "N")]
    weight: Option<u32>,
    /// The most jobs that run at once
    #[arg(long, value_name = "N")]
    concurrency_limit: Option<u32>,
    /// The most jobs that start in any rate period
    #[arg(long, value_name = "N")]
    rate_limit: Option<u32>,
    /// The window of the rate limit
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    rate_period: Option<Duration>,
    /// How long a finished job is kept
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    retention: Option<Duration>,
    /// How long a failed job is kept
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    failed_retention: Option<Duration>,
    /// How much log is kept for each attempt and member, such as 65536, 500k or 16Mi
    #[arg(long, value_name = "BYTES", value_parser = bytes)]
    log_limit: Option<u64>,
    /// The most that its jobs hold at once, such as gpu=8,slots=100
    #[arg(long, value_name = "NAME=QUANTITY,...", value_delimiter = ',', value_parser = pair)]
    max_resources: Option<Vec<(String, String)>>,
    /// The same for each of its tenants
    #[arg(long, value_name = "NAME=QUANTITY,...", value_delimiter = ',', value_parser = pair)]
    tenant_max_resources: Option<Vec<(String, String)>>,
    /// What it gets back from preemptible borrowers when it needs it
    #[arg(long, value_name = "NAME=QUANTITY,...", value_delimiter = ',', value_parser = pair)]
    guarantee: Option<Vec<(String, String)>>,
    /// Its jobs may be stopped to make room for others, unless they say otherwise
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    preemptible: Option<bool>,
    /// An attempt is not preempted before it has run this long
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    min_runtime: Option<Duration>,
    #[command(flatten)]
    reset: Reset,
    #[command(flatten)]
    output: Output,
}

impl ConfigureQueue {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let mut settings = self.reset.settings().fold(QueueSettings::new(), QueueSettings::reset);
        given!(settings, self: pool, strategy, weight, concurrency_limit, rate_limit, rate_period);
        given!(settings, self: retention, failed_retention, log_limit);
        given!(settings, self: max_resources, tenant_max_resources, guarantee, preemptible, min_runtime);
        client.configure_queue(&self.name, settings).await?;
        let queue = client.queues().await?.into_iter().find(|queue| queue.name == self.name);
        self.output.show(&queue.context("the queue was configured, but is not listed")?, queue_settings)
    }
}

fn queue_settings(queue: &Queue) -> String {
    let limit = |limit: Option<u32>| limit.map_or_else(|| "none".to_owned(), |limit| limit.to_string());
    let amounts = |amounts: &Option<Needs>| amounts.as_ref().map_or_else(|| "none".to_owned(), text::pairs);
    fields([
        ("queue", queue.name.clone()),
        ("pool", queue.pool.clone()),
        ("strategy", queue.strategy.to_string()),
        ("weight", queue.weight.to_string()),
        ("concurrency-limit", limit(queue.concurrency_limit)),
        ("rate-limit", limit(queue.rate_limit)),
        ("rate-period", text::duration(queue.rate_period)),
        ("retention", text::duration(queue.retention)),
        ("failed-retention", text::duration(queue.failed_retention)),
        ("log-limit", text::quantity(queue.log_limit as f64)),
        ("max-resources", amounts(&queue.max_resources)),
        ("tenant-max-resources", amounts(&queue.tenant_max_resources)),
        ("guarantee", amounts(&queue.guarantee)),
        ("preemptible", queue.preemptible.to_string()),
        ("min-runtime", text::duration(queue.min_runtime)),
    ])
}

const POOL_EXAMPLES: &str = "\
Examples:
  slotwise configure-pool default --unhealthy-after 5s --evict-after 15s
  slotwise configure-pool gpu --min-workers 2 --reset reserve-after";

/// Change a pool's settings, and show them
///
/// A setting that is left out keeps its value.
#[derive(Args)]
#[command(after_help = POOL_EXAMPLES)]
pub(in crate::cli) struct ConfigurePool {
    /// The pool
    name: String,
    /// A worker that is silent this long gets no new jobs
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    unhealthy_after: Option<Duration>,
    /// A worker that is silent this long is evicted
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    evict_after: Option<Duration>,
    /// A worker that leaves a stop unreported this long gets no new jobs
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    stop_timeout: Option<Duration>,
    /// Room is reserved for a job that has lacked it this long
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    reserve_after: Option<Duration>,
    /// A worker that reports this share of a resource in use is busy, such as 0.9
    #[arg(long, value_name = "SHARE")]
    busy_above: Option<f64>,
    /// With fewer live workers, health reports a problem
    #[arg(long, value_name = "N")]
    min_workers: Option<u32>,
    /// No more workers may register
    #[arg(long, value_name = "N")]
    max_workers: Option<u32>,
    /// At one priority, queues and tenants take turns, or the one that holds the least goes first
    #[arg(long, value_parser = word::<Fairness>(Fairness::WORDS))]
    fairness: Option<Fairness>,
    #[command(flatten)]
    reset: Reset,
    #[command(flatten)]
    output: Output,
}

impl ConfigurePool {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let mut settings = self.reset.settings().fold(PoolSettings::new(), PoolSettings::reset);
        given!(settings, self: unhealthy_after, evict_after, stop_timeout, reserve_after, busy_above);
        given!(settings, self: min_workers, max_workers, fairness);
        client.configure_pool(&self.name, settings).await?;
        let pool = client.pools().await?.into_iter().find(|pool| pool.name == self.name);
        self.output.show(&pool.context("the pool was configured, but is not listed")?, pool_settings)
    }
}

fn pool_settings(pool: &Pool) -> String {
    fields([
        ("pool", pool.name.clone()),
        ("unhealthy-after", text::duration(pool.unhealthy_after)),
        ("evict-after", text::duration(pool.evict_after)),
        ("stop-timeout", text::duration(pool.stop_timeout)),
        ("reserve-after", text::duration(pool.reserve_after)),
        ("busy-above", pool.busy_above.to_string()),
        ("min-workers", pool.min_workers.to_string()),
        ("max-workers", pool.max_workers.to_string()),
        ("fairness", pool.fairness.to_string()),
    ])
}

#[derive(Args)]
struct Reset {
    /// Put these settings back to their defaults
    #[arg(long, value_name = "SETTING,...", value_delimiter = ',')]
    reset: Vec<String>,
}

impl Reset {
    /// As SQL names them.
    fn settings(&self) -> impl Iterator<Item = String> {
        self.reset.iter().map(|flag| flag.replace('-', "_"))
    }
}
