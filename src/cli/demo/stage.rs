//! What every scene needs: a heading, a way to print, and a way to wait.

use std::{
    io::{IsTerminal, Write, stdout},
    time::Duration,
};

use anyhow::{Context as _, Result};
use tokio::time::{sleep, timeout};

use crate::{
    Client, JobId, JobState,
    cli::output::{Tabular, table},
    views::{Explanation, Reason},
};

const REFRESH: Duration = Duration::from_millis(100);
const TIME_TO_READ: Duration = Duration::from_secs(3);
const SCENE_TIME_LIMIT: Duration = Duration::from_secs(60);

pub(super) struct Stage {
    scenes_played: u32,
}

impl Stage {
    pub(super) fn new() -> Self {
        Self { scenes_played: 0 }
    }

    pub(super) async fn play(&mut self, title: &str, scene: impl Future<Output = Result<()>>) -> Result<()> {
        if self.scenes_played > 0 && stdout().is_terminal() {
            sleep(TIME_TO_READ).await;
        }
        self.scenes_played += 1;
        let heading = format!("{}. {title}", self.scenes_played);
        say(format!("\n{heading}\n{}", "─".repeat(heading.len())))?;
        let played = timeout(SCENE_TIME_LIMIT, scene).await;
        played.context("the demo did not finish; --log-level info shows what it does")?
    }
}

pub(super) fn say(text: impl AsRef<str>) -> Result<()> {
    Ok(writeln!(stdout(), "{}", text.as_ref())?)
}

pub(super) fn show_table(rows: &[impl Tabular]) -> Result<()> {
    say(format!("\n{}", table(rows)))
}

/// Asks again until there is an answer.
pub(super) async fn until_some<T>(mut ask: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    loop {
        if let Some(answer) = ask().await? {
            return Ok(answer);
        }
        sleep(REFRESH).await;
    }
}

pub(super) async fn until(mut holds: impl AsyncFnMut() -> Result<bool>) -> Result<()> {
    until_some(async || Ok(holds().await?.then_some(()))).await
}

pub(super) async fn until_in_state(client: &Client, job: JobId, state: JobState) -> Result<()> {
    until(async || Ok(client.job(job).await?.state == state)).await
}

/// Leaves the fleet free for the next scene.
pub(super) async fn cancel_all(client: &Client, jobs: &[JobId]) -> Result<()> {
    for &job in jobs {
        client.cancel(job).await?;
    }
    for &job in jobs {
        until(async || Ok(client.job(job).await?.state.is_final())).await?;
    }
    Ok(())
}

/// Prints why a job waits, once a round has judged it.
pub(super) async fn show_explanation(client: &Client, job: JobId) -> Result<()> {
    let is_verdict = |explanation: &Explanation| explanation.reason != Reason::Pending;
    let Explanation { reason, detail, .. } =
        until_some(async || Ok(Some(client.explain(job).await?).filter(is_verdict))).await?;
    say(format!("\n`slotwise explain {job}` says:\n  {reason}: {detail}"))
}
