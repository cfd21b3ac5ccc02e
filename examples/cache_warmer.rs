//! A daemon that keeps a model warm on every GPU worker, present or future: `cargo run --example cache_warmer`

mod support;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use slotwise::{CancellationToken, Client, Context, Job, NewDaemon, Scheduler, Worker};
use tokio::{sync::mpsc, task::JoinSet};

#[derive(Serialize, Deserialize)]
struct Warm {
    model: String,
}

impl Job for Warm {
    const KIND: &str = "warm";
}

async fn warm(job: Warm, context: Context, news: mpsc::Sender<String>) -> anyhow::Result<()> {
    news.send(format!("{} is warm on {}", job.model, context.worker())).await?;
    // A real one would refresh its cache here until it is told to stop.
    tokio::select! {
        () = context.cancelled() => {}
        () = context.shutting_down() => return Err(context.snooze(Duration::ZERO)),
    }
    news.send(format!("{} is dropped from {}", job.model, context.worker())).await?;
    anyhow::bail!("stopped")
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (pool, _postgres) = support::database().await?;
    let (client, shutdown) = (Client::new(pool.clone()), CancellationToken::new());
    let (news, mut heard) = mpsc::channel(8);
    let mut print_news = async |lines| {
        for _ in 0..lines {
            println!("{}", heard.recv().await.unwrap_or_default());
        }
    };

    let cpu_worker = Worker::builder("cpu-1").slots(4).handle(move |job, context| warm(job, context, news.clone()));
    let gpu_worker = |name| cpu_worker.clone().name(name).label("gpu", "h100").run(pool.clone(), shutdown.clone());
    let mut fleet = JoinSet::new();
    fleet.spawn(Scheduler::new(pool.clone()).run(shutdown.clone()));
    fleet.spawn(cpu_worker.clone().run(pool.clone(), shutdown.clone()));
    fleet.spawn(gpu_worker("gpu-1"));
    fleet.spawn(gpu_worker("gpu-2"));

    client.put_daemon(NewDaemon::new("warmer", Warm { model: "model-a".into() }.requires("gpu"))).await?;
    print_news(2).await;

    println!("gpu-3 joins");
    fleet.spawn(gpu_worker("gpu-3"));
    print_news(1).await;

    println!("the daemon is stopped");
    client.stop_daemon("warmer").await?;
    print_news(3).await;

    shutdown.cancel();
    Ok(fleet.join_all().await.into_iter().collect::<Result<(), _>>()?)
}
