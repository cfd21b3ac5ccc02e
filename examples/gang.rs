//! One job on three workers, whose members find each other through `peers`: `cargo run --example gang`
//!
//! Each member sums a share of the numbers and sends its sum to all the others, as an all-reduce does.

mod support;

use std::sync::Arc;

use anyhow::Context as _;
use serde::{Deserialize, Serialize};
use slotwise::{CancellationToken, Client, Context, Job, Scheduler, Worker};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

#[derive(Serialize, Deserialize)]
struct Sum {
    up_to: u64,
}

impl Job for Sum {
    const KIND: &str = "sum";
}

#[derive(Serialize, Deserialize)]
struct Share {
    /// Tells a message of this generation of the gang from one that an earlier generation left.
    generation: (slotwise::JobId, u32),
    sum: u64,
}

async fn sum(job: Sum, context: Context, listener: Arc<TcpListener>) -> anyhow::Result<u64> {
    let member = context.member().context("this job needs a gang")?;
    let (peers, generation) = (context.peers(), (context.job_id(), context.attempt()));
    let share = Share { generation, sum: (1..=job.up_to).skip(member).step_by(peers.len()).sum() };

    for (_, peer) in peers.iter().enumerate().filter(|(other, _)| *other != member) {
        let address = peer.address.as_deref().context("a peer has no address")?;
        TcpStream::connect(address).await?.write_all(&serde_json::to_vec(&share)?).await?;
    }

    let mut sums = vec![share.sum];
    while sums.len() < peers.len() {
        // When another member fails, this one is told to stop instead of waiting for ever.
        let accepted = context.cancellation_token().run_until_cancelled_owned(listener.accept()).await;
        let mut message = Vec::new();
        accepted.context("the gang was stopped")??.0.read_to_end(&mut message).await?;
        let theirs: Share = serde_json::from_slice(&message)?;
        sums.extend((theirs.generation == generation).then_some(theirs.sum));
    }
    println!("member {member} on {} heard from {} peers", context.worker(), sums.len() - 1);
    Ok(sums.iter().sum())
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let (pool, _postgres) = support::database().await?;
    let shutdown = CancellationToken::new();
    let mut fleet = JoinSet::new();
    fleet.spawn(Scheduler::new(pool.clone()).run(shutdown.clone()));
    for name in ["node-a", "node-b", "node-c"] {
        let listener = Arc::new(TcpListener::bind("127.0.0.1:0").await?);
        let worker = Worker::builder(name).address(listener.local_addr()?.to_string());
        let worker = worker.handle(move |job, context| sum(job, context, listener.clone()));
        fleet.spawn(worker.run(pool.clone(), shutdown.clone()));
    }

    let client = Client::new(pool);
    let id = client.enqueue(Sum { up_to: 1000 }.gang(3).gang_spread(true)).await?;
    println!("the sum is {}", client.wait::<u64>(id).await?);

    shutdown.cancel();
    Ok(fleet.join_all().await.into_iter().collect::<Result<(), _>>()?)
}
