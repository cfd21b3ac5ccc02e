//! Jobs that each show one thing about placement, and where they went.

use std::{iter::repeat_n, time::Duration};

use anyhow::Result;

use crate::{
    Client, JobFilter, JobState, NewDaemon, NewJob,
    cli::{
        demo::{
            progress::{Progress, tally},
            simulation::Simulation,
            stage::{say, show_table, until_some},
        },
        output::{Column, Tabular},
    },
    text::{joined, pairs},
    views,
};

pub(in crate::cli::demo) async fn show(client: &Client) -> Result<()> {
    enqueue(client).await?;
    let progress = Progress::new();
    let jobs = until_some(async || {
        let jobs = client.jobs(JobFilter::all().limit(1000)).await?;
        progress.update(client, &jobs).await?;
        let (copies, others): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job.daemon.is_some());
        Ok((!copies.is_empty() && others.iter().all(|job| job.state.is_final())).then_some(jobs))
    })
    .await?;
    drop(progress);
    report(client, jobs).await
}

async fn enqueue(client: &Client) -> Result<()> {
    let job = |kind, seconds| NewJob::new(kind, Simulation::Work { seconds });

    client.enqueue(job("train", 3.0).requires("vram>=40").resource("gpu", 2).gang(2).gang_spread(true)).await?;
    client.enqueue_many(repeat_n(job("embed", 2.0).requires("model=h100").resource("gpu", 1), 2)).await?;
    client.enqueue(job("transcribe", 4.0).prefers("model=l4", 100).resource("gpu", 1)).await?;

    let for_arm = client.enqueue(job("build", 3.0).requires("arch=arm64").resource("cpu", 2)).await?;
    let large = client.enqueue(job("build", 3.0).resource("cpu", 12).resource("memory", "32Gi")).await?;
    let flaky = NewJob::new("test", Simulation::FailOnce { seconds: 1.0 }).retry_delay(Duration::from_secs(1));
    let flaky = client.enqueue(flaky).await?;
    client.enqueue(job("deploy", 1.5).depends_on([for_arm, large, flaky])).await?;

    client.enqueue_many(repeat_n(job("checkout", 1.5).sticky_key("cart-42"), 5)).await?;
    client.enqueue_many(repeat_n(job("invoice", 2.0).prefers("zone=b", 100).prefers("spot", -50), 3)).await?;
    client.enqueue_many((0..120).map(|number| job("thumbnail", 0.3 + f64::from(number % 7) * 0.15))).await?;

    let warm_cache = NewJob::new("warm-cache", Simulation::RunForever).requires("vram");
    Ok(client.put_daemon(NewDaemon::new("cache", warm_cache)).await?)
}

async fn report(client: &Client, mut jobs: Vec<views::Job>) -> Result<()> {
    jobs.retain(|job| job.attempt > 0);
    jobs.sort_by_key(|job| job.id);
    let mut placements = Vec::new();
    for alike in jobs.chunk_by(|one, next| one.kind == next.kind && wishes(one) == wishes(next)) {
        let mut attempts = Vec::new();
        for job in alike {
            attempts.extend(client.attempts(job.id).await?);
        }
        placements.push(Placement { jobs: alike.to_vec(), attempts });
    }

    let completed = jobs.iter().filter(|job| job.state == JobState::Completed).count();
    let daemons = jobs.iter().filter(|job| job.daemon.is_some() && job.state == JobState::Running).count();
    let replicas = client.schedulers().await?.len();
    let placed = jobs.len();
    say(format!("{replicas} replicas placed {placed} jobs: {completed} completed, and {daemons} run on as daemons."))?;
    show_table(&placements)
}

/// Jobs that asked for the same, and their attempts.
struct Placement {
    jobs: Vec<views::Job>,
    attempts: Vec<views::Attempt>,
}

impl Tabular for Placement {
    const NONE: &str = "No jobs.";

    fn columns() -> Vec<Column<Self>> {
        vec![
            Column::word("JOBS", Self::ids),
            Column::word("KIND", |placement| placement.jobs[0].kind.clone()),
            Column::word("WENT TO [GPUS]", Self::workers),
            Column::prose("WHY", Self::why),
        ]
    }
}

impl Placement {
    fn ids(&self) -> String {
        match self.jobs.as_slice() {
            [first, .., last] => format!("{}-{}", first.id, last.id),
            only => joined(only.iter().map(|job| job.id)),
        }
    }

    fn workers(&self) -> String {
        tally(self.attempts.iter().map(|attempt| match attempt.devices.get("gpu") {
            Some(gpus) => format!("{} [{}]", attempt.worker, gpus.join(",")),
            None => attempt.worker.clone(),
        }))
    }

    fn why(&self) -> String {
        let mut reasons = wishes(&self.jobs[0]);
        let failure = |attempt: &views::Attempt| Some(format!("retried after \"{}\"", attempt.error.as_ref()?));
        reasons.extend(self.attempts.iter().filter_map(failure));
        if reasons.is_empty() { "unconstrained: wherever most slots were free".to_owned() } else { reasons.join("; ") }
    }
}

/// What the job asked of placement.
fn wishes(job: &views::Job) -> Vec<String> {
    let weighted = |(selector, weight): (&String, &i32)| format!("{selector} ({weight:+})");
    let wishes = [
        job.daemon.as_ref().map(|_| "a daemon, one a worker".to_owned()),
        job.gang.map(|members| format!("a gang of {members}")),
        job.requires.as_ref().map(|selector| format!("requires {selector}")),
        job.prefers.as_ref().map(|prefers| format!("prefers {}", joined(prefers.iter().rev().map(weighted)))),
        job.resources.as_ref().filter(|held| !held.is_empty()).map(|held| format!("needs {}", pairs(held))),
        job.sticky_key.as_ref().map(|key| format!("sticky key {key} keeps them together")),
        job.depends_on.as_ref().map(|parents| format!("waited for jobs {}", joined(parents))),
    ];
    wishes.into_iter().flatten().collect()
}
