//! `slotwise enqueue --file`: several lists in one transaction.

use std::path::Path;

use anyhow::{Result, anyhow};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::value::RawValue;
use sqlx::PgPool;

use super::job_file;
use crate::{
    Enqueued, Error,
    cli::{
        Context,
        output::{Output, note},
        text_file::TextFile,
    },
    client::raw,
    store::statement::BEGIN,
    text::count,
};

/// Small enough for the progress bar to move, and to stay far below the 256 MiB that a jsonb value can hold.
const LIST_JOBS: usize = 10_000;
const LIST_BYTES: usize = 8 << 20;

pub(super) async fn enqueue(context: &Context, path: &Path, output: Output) -> Result<()> {
    let pool = context.pool().await?;
    let file = job_file::read(path)?;
    let jobs = job_file::jobs_in(&file)?;
    let enqueued = store(&pool, &file, &jobs).await?;

    let created = enqueued.iter().filter(|job| job.created).count();
    note(&match jobs.len() - created {
        0 => format!("Enqueued {}.", count(created as u64, "job")),
        joined => format!("Enqueued {}; {joined} more had a unique key that was held.", count(created as u64, "job")),
    });
    if enqueued.is_empty() && !output.json {
        return Ok(());
    }
    output.show(&enqueued, |jobs| jobs.iter().map(|job| job.id.to_string()).collect::<Vec<_>>().join("\n"))
}

async fn store(pool: &PgPool, file: &TextFile, jobs: &[&RawValue]) -> Result<Vec<Enqueued>> {
    let style = ProgressStyle::with_template("{wide_bar} {human_pos}/{human_len} jobs, {eta} left")?;
    let progress = ProgressBar::new(jobs.len() as u64).with_style(style).with_finish(ProgressFinish::AndClear);
    progress.tick();
    let mut transaction = pool.begin_with(BEGIN).await.map_err(Error::from)?;
    let mut enqueued = Vec::with_capacity(jobs.len());
    while enqueued.len() < jobs.len() {
        let list = next_list(&jobs[enqueued.len()..]);
        match raw::enqueue(&mut transaction, list).await {
            Ok(rows) => enqueued.extend(rows),
            Err(error) => {
                drop(transaction);
                return Err(anyhow!("{}; nothing was enqueued", locate(pool, file, list, error).await));
            }
        }
        progress.set_position(enqueued.len() as u64);
    }
    transaction.commit().await.map_err(|error| {
        anyhow!("{}; the commit was cut off, so look at `slotwise jobs` before you try again", Error::from(error))
    })?;
    Ok(enqueued)
}

fn next_list<'a>(jobs: &'a [&'a RawValue]) -> &'a [&'a RawValue] {
    let mut bytes = 0;
    let fitting = jobs.iter().take(LIST_JOBS).take_while(|job| {
        bytes += job.get().len();
        bytes <= LIST_BYTES
    });
    &jobs[..fitting.count().max(1)]
}

async fn locate(pool: &PgPool, file: &TextFile, list: &[&RawValue], error: Error) -> anyhow::Error {
    let (mut index, cause) = raw::index_and_cause(&error);
    if index.is_none() && matches!(error, Error::InvalidArgument(_) | Error::LimitExceeded(_)) {
        index = raw::first_unstorable(pool, list).await;
    }
    match index.and_then(|index| list.get(index)) {
        Some(job) => file.error_at(job.get(), &cause),
        None => error.into(),
    }
}
