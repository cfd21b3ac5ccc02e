//! The fleet at work, redrawn in place. It shows only on a terminal.

use std::{collections::BTreeMap, fmt::Display};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{Client, JobState, text::joined, views};

const TEMPLATE: &str = "{msg}\n\n{bar:40.green/dim} {pos}/{len} jobs finished";

pub(super) struct Progress(ProgressBar);

impl Progress {
    pub(super) fn new() -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid").progress_chars("━╸─");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub(super) async fn update(&self, client: &Client, jobs: &[views::Job]) -> Result<()> {
        let (workers, running) = (client.workers().await?, open_attempts(client, jobs).await?);
        let lines = workers.iter().map(|worker| {
            let kinds: Vec<_> = running.iter().filter(|(_, on)| *on == worker.name).map(|(kind, _)| kind).collect();
            let slots = "● ".repeat(kinds.len()) + &"· ".repeat((worker.slots as usize).saturating_sub(kinds.len()));
            format!("{:<7} {slots:<17} {}", worker.name, tally(kinds))
        });
        self.0.set_message(lines.collect::<Vec<_>>().join("\n"));
        self.0.update(|state| {
            state.set_len(jobs.iter().filter(|job| job.daemon.is_none()).count() as u64);
            state.set_pos(jobs.iter().filter(|job| job.state.is_final()).count() as u64);
        });
        Ok(())
    }
}

/// The kind and the worker of all that runs.
async fn open_attempts<'a>(client: &Client, jobs: &'a [views::Job]) -> Result<Vec<(&'a str, String)>> {
    let mut open = Vec::new();
    for job in jobs.iter().filter(|job| job.state == JobState::Running) {
        let workers = match job.gang {
            None => Vec::from_iter(job.worker.clone()),
            // The view `jobs` names only one worker of a gang.
            Some(_) => {
                let members = client.attempts(job.id).await?.into_iter();
                members.filter(|member| member.outcome.is_none()).map(|member| member.worker).collect()
            }
        };
        open.extend(workers.into_iter().map(|worker| (job.kind.as_str(), worker)));
    }
    Ok(open)
}

/// Such as `ci-1, web-1 ×3`.
pub(super) fn tally(items: impl IntoIterator<Item: Display>) -> String {
    let mut counts = BTreeMap::<String, u32>::new();
    for item in items {
        *counts.entry(item.to_string()).or_default() += 1;
    }
    joined(counts.into_iter().map(|(item, count)| if count == 1 { item } else { format!("{item} ×{count}") }))
}
