//! The Rust worker of a storm.

use std::{env, process::Command, sync::LazyLock, time::Duration};

use anyhow::{anyhow, bail, ensure};
use slotwise::{CancellationToken, Context, Job, StopReason, Worker};
use sqlx::PgPool;
use tokio::signal::unix::{SignalKind, signal};

use super::{Spec, WORKERS};
use crate::{
    faults::storm::{
        journal::Journal,
        script::Script,
        setup::{CPUS, GPU_MEMORY, GPUS},
    },
    support::{KIND, Program},
};

static JOURNAL: LazyLock<Journal> = LazyLock::new(|| Journal::open(env::var("JOURNAL").unwrap()));
static PROCESS: LazyLock<String> = LazyLock::new(|| env::var("PROCESS").unwrap());

impl Job for Script {
    const KIND: &str = KIND;
}

/// This test binary again, running nothing but [`work`].
pub fn program(spec: &Spec, take_over: bool) -> Program {
    let only_work = ["--exact", "faults::storm::workers::rust::work", "--ignored", "--nocapture"];
    let worker = Program::from(Command::new(env::current_exe().unwrap())).args(only_work);
    worker.env("WORKER", spec.name).env("TAKE_OVER", take_over.to_string())
}

#[tokio::test]
#[ignore = "not a test: the storm runs this as a worker process"]
async fn work() {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).with_env_filter("slotwise=info").init();
    let name = env::var("WORKER").expect("only the storm runs this");
    let slots = WORKERS.iter().find(|spec| spec.name == name).unwrap().slots;
    let pool = slotwise::connect(&env::var("DATABASE_URL").unwrap()).await.unwrap();
    let shutdown = CancellationToken::new();
    let (mut terminate, on_signal) = (signal(SignalKind::terminate()).unwrap(), shutdown.clone());
    tokio::spawn(async move { terminate.recv().await.map(|()| on_signal.cancel()) });

    let worker = Worker::builder(&name).slots(slots).label("sdk", "rust").resource("cpu", CPUS);
    let worker = worker.devices("gpu", GPUS).device_memory("gpu", GPU_MEMORY);
    let worker = worker.poll_only(name.ends_with("polling")).grace_period(Duration::from_millis(300));
    let worker = worker.take_over(env::var("TAKE_OVER").unwrap().parse().unwrap());
    let ledger = pool.clone();
    worker.handle(move |script, context| handle(script, context, ledger.clone())).run(pool, shutdown).await.unwrap();
}

async fn handle(script: Script, context: Context, ledger: PgPool) -> anyhow::Result<String> {
    note("start", script.serial, &context);
    let acted = act(&script, &context).await;
    note(if acted.is_ok() { "succeed" } else { "fail" }, 0, &context);
    if script.millis > 0 {
        record(&context).await;
    }
    acted?;

    let result = format!("{}/{}", context.attempt(), *PROCESS);
    if script.in_transaction {
        let mut transaction = ledger.begin().await?;
        sqlx::query("select enter_in_ledger($1)").bind(context.job_id()).execute(&mut *transaction).await?;
        context.complete_in(&mut transaction, &result).await?;
        transaction.commit().await?;
    }
    Ok(result)
}

async fn act(script: &Script, context: &Context) -> anyhow::Result<()> {
    let is_to_fail = context.attempt() <= script.failures && context.member().unwrap_or(0) == 0;
    if script.steps > 0 {
        take_steps(script, context, is_to_fail).await?;
    } else if script.millis > 0 {
        pause(script, context).await?;
    }
    if script.serves {
        serve(context).await?;
    }
    if script.doomed {
        return Err(context.give_up(anyhow!("doomed")));
    }
    ensure!(!is_to_fail, "not yet");
    Ok(())
}

async fn pause(script: &Script, context: &Context) -> anyhow::Result<()> {
    let stopped = tokio::time::timeout(Duration::from_millis(script.millis), context.cancelled()).await.is_ok();
    ensure!(!stopped, "stopped");
    Ok(())
}

async fn take_steps(script: &Script, context: &Context, only_one: bool) -> anyhow::Result<()> {
    let saved: Option<String> = context.checkpoint("step").await?;
    let done = saved.map_or(0, |saved| saved.rsplit('/').next().unwrap().parse().unwrap());
    note("resume", done, context);
    for step in done + 1..=script.steps {
        pause(script, context).await?;
        context.save_checkpoint("step", format!("{}/{step}", author(context))).await?;
        note("save", step, context);
        if only_one {
            break;
        }
    }
    Ok(())
}

async fn serve(context: &Context) -> anyhow::Result<()> {
    note("ready", 0, context);
    context.set_ready(true, Some(&format!("{}/{}", context.job_id(), *PROCESS))).await?;
    context.cancelled().await;
    if context.stop_reason() != Some(StopReason::ShuttingDown) {
        note("dismiss", 0, context);
    }
    bail!("stopped")
}

/// Also after a stop or an eviction, when the database must refuse it.
async fn record(context: &Context) {
    let author = author(context);
    context.log(&format!("by {author}"));
    context.set_progress(&author).unwrap();
    let _ = context.save_checkpoint("author", &author).await;
}

fn author(context: &Context) -> String {
    format!("{}/{}", context.attempt(), context.member().unwrap_or(0))
}

fn note(event: &str, number: usize, context: &Context) {
    let (job, attempt, member) = (context.job_id(), context.attempt(), context.member().unwrap_or(0));
    let (worker, process, gpus) = (context.worker(), &*PROCESS, context.devices("gpu").join(","));
    JOURNAL.append(&format!("{event} {number} {job} {attempt} {member} {worker} Rust {process} {gpus}\n"));
}
