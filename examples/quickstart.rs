//! A scheduler, a worker and one job, in one process: `cargo run --example quickstart`

mod support;

use serde::{Deserialize, Serialize};
use slotwise::{CancellationToken, Client, Job, Scheduler, Worker};

#[derive(Serialize, Deserialize)]
struct Embed {
    document: i64,
}

impl Job for Embed {
    const KIND: &str = "embed";
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (pool, _postgres) = support::database().await?;
    let shutdown = CancellationToken::new();

    let scheduler = Scheduler::new(pool.clone()).run(shutdown.clone());
    let worker = Worker::builder("gpu-1")
        .label("vram", 80)
        .devices("gpu", ["0"])
        .handle(|job: Embed, context| async move {
            Ok(format!("embedded document {} on GPU {}", job.document, context.devices("gpu")[0]))
        })
        .run(pool.clone(), shutdown.clone());

    let application = async {
        let client = Client::new(pool.clone());
        let id = client.enqueue(Embed { document: 7 }.requires("vram>=40").resource("gpu", 1)).await?;
        println!("{}", client.wait::<String>(id).await?);
        shutdown.cancel();
        Ok(())
    };

    tokio::try_join!(scheduler, worker, application)?;
    Ok(())
}
