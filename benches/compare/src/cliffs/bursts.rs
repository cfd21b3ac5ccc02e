//! How long one job waits while the scheduler has much else to do.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use slotwise::{CancellationToken, LocalPostgres, Scheduler};
use sqlx::PgPool;
use tokio::{task::JoinSet, time::sleep};

use super::{
    other_work::OneSlot,
    report::{in_turns, print_line},
};
use crate::{
    contender::{Contender, SLOTWISE, Tuning},
    measures::{latency_of_one, median},
    testbed::{Testbed, lists},
};

const PUT_SCHEDULES: &str = r#"
    select count(slotwise.put_schedule('s' || n, '*/10 * * * * *', '{"kind": "other"}')) from generate_series(1, $1) n"#;

/// Enqueues a job that is due just after the next firings, and gives the seconds until then.
const ENQUEUE_DELAYED: &str = r#"
    select slotwise.enqueue('noop', '{"n": 0, "print": true}', run_at => due), extract(epoch from due - clock_timestamp())::float8
    from date_bin('10 s', clock_timestamp() + '11 s', '2000-01-01T00:00:00.05Z') due"#;

pub async fn print_schedules(postgres: &LocalPostgres, schedules: i64, turns: u8) -> Result<()> {
    let lateness = in_turns(turns, [0, schedules], async |schedules| {
        let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
        sqlx::query(PUT_SCHEDULES).bind(schedules).execute(&testbed.pool).await?;
        testbed.start(Tuning::Latency).await?;
        let (_, seconds): (i64, f64) = sqlx::query_as(ENQUEUE_DELAYED).fetch_one(&testbed.pool).await?;
        let due = Instant::now() + Duration::from_secs_f64(seconds);
        Ok([(testbed.next_printed().await?.1 - due).as_secs_f64() * 1e3])
    });
    let [[alone], [beside]] = lateness.await?;
    print_line(&format!("A delayed job's lateness, {schedules} schedules due with it"), "ms", beside, ("none", alone));
    Ok(())
}

const ENQUEUE_CHILDREN: &str = "
    select count(*) from slotwise.enqueue_many((
        select jsonb_agg(jsonb_build_object('kind', 'other', 'depends_on', array[$3])) from generate_series($1, $2)))";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Restriction {
    None,
    StatementTimeout,
    PollOnly,
}

pub async fn print_failed_parent(postgres: &LocalPostgres, children: i64, turns: u8) -> Result<()> {
    let cases = [Restriction::None, Restriction::StatementTimeout, Restriction::PollOnly];
    let results =
        in_turns(turns, cases, async |restriction| fail_parent(postgres, children, restriction).await).await?;
    let names = ["", ", `statement_timeout` 300 ms", ", `--poll-only`"];
    for (name, [seconds, usual, usual_longest, middle, longest]) in names.into_iter().zip(results) {
        println!("| A parent of {children} fails{name}, until all are cancelled | {seconds:.1} s | | |");
        print_line("Enqueue to start meanwhile, p50", "ms", middle, ("before", usual));
        print_line("Enqueue to start meanwhile, longest", "ms", longest, ("before", usual_longest));
    }
    Ok(())
}

/// The seconds until every child is cancelled. Then another job's median and longest latency before, and meanwhile.
async fn fail_parent(postgres: &LocalPostgres, children: i64, restriction: Restriction) -> Result<[f64; 5]> {
    let mut testbed = Testbed::new(postgres, Contender::Slotwise { replicas: 0 }).await?;
    let parent = r#"select slotwise.enqueue('other', '{"fail": true}', max_attempts => 1)"#;
    let parent: i64 = sqlx::query_scalar(parent).fetch_one(&testbed.pool).await?;
    for (first, last) in lists(children) {
        sqlx::query(ENQUEUE_CHILDREN).bind(first).bind(last).bind(parent).execute(&testbed.pool).await?;
    }
    testbed.execute("analyze").await?;
    if restriction == Restriction::StatementTimeout {
        testbed.execute("alter database testbed set statement_timeout = '300ms'").await?;
    }
    let scheduler = Scheduler::new(testbed.pool.clone()).poll_only(restriction == Restriction::PollOnly);
    let _scheduler = JoinSet::from_iter([scheduler.run(CancellationToken::new())]);
    testbed.start(Tuning::Latency).await?;
    let before = latencies(&mut testbed).await?;

    let mut worker = OneSlot::start(&testbed);
    let failed = worker.next_start().await?;
    let cancelled = tokio::spawn(until_none_is_blocked(testbed.pool.clone()));
    let (mut connection, mut during) = (testbed.connect().await?, Vec::new());
    while during.is_empty() || !cancelled.is_finished() {
        during.push(latency_of_one(&mut testbed, &mut connection, 0).await?);
    }
    let seconds = (cancelled.await?? - failed).as_secs_f64();
    Ok([seconds, median(before.clone()), longest(&before), median(during.clone()), longest(&during)])
}

async fn until_none_is_blocked(pool: PgPool) -> Result<Instant> {
    let began = Instant::now();
    let blocked = "select from slotwise.find_jobs(state => 'blocked', max_count => 1)";
    while sqlx::query(blocked).fetch_optional(&pool).await?.is_some() {
        ensure!(began.elapsed() < Duration::from_secs(300), "children are still blocked after five minutes");
        sleep(Duration::from_millis(100)).await;
    }
    Ok(Instant::now())
}

/// Each pool has one queue of 2,000 jobs, and a worker with four slots.
const FILL_POOLS: &str = "
    select array_agg(slotwise.register_worker(name, '{other}', 4, pool => name))::text
    from generate_series(1, $1) n, concat('p', n) name,
        slotwise.configure_pool(name, unhealthy_after => '1 day', evict_after => '1 day'),
        slotwise.configure_queue(name, pool => name),
        lateral (select count(*) from slotwise.enqueue_many(
            to_jsonb(array_fill(jsonb_build_object('kind', 'other', 'queue', name), array[2000])))) enqueued";

/// So many real workers would need more connections than the server has.
const COMPLETE_HELD: &str = "
    select count(*) from unnest($1::uuid[]) worker,
        slotwise.complete_many(worker, array(select assignment from slotwise.receive(worker)))";

pub async fn print_busy_pools(postgres: &LocalPostgres, pools: i64, turns: u8) -> Result<()> {
    let results = in_turns(turns, [1, pools], async |pools| {
        let mut testbed = Testbed::new(postgres, SLOTWISE).await?;
        let workers = sqlx::query_scalar(FILL_POOLS).bind(pools).fetch_one(&testbed.pool).await?;
        testbed.execute("analyze").await?;
        let began = testbed.start(Tuning::Latency).await?;
        let (pool, mut completed) = (testbed.pool.clone(), 0);
        let latencies = tokio::select! {
            latencies = latencies(&mut testbed) => latencies?,
            failure = keep_completing(&pool, workers, &mut completed) => return Err(failure),
        };
        Ok([median(latencies), completed as f64 / began.elapsed().as_secs_f64()])
    });
    let [[alone, one_rate], [beside, rate]] = results.await?;
    print_line(&format!("One job beside {pools} busy pools, p50"), "ms", beside, ("beside one", alone));
    print_line("What those pools complete meanwhile", "jobs/s", rate, ("the one", one_rate));
    Ok(())
}

async fn keep_completing(pool: &PgPool, workers: String, completed: &mut i64) -> anyhow::Error {
    loop {
        match sqlx::query_scalar::<_, i64>(COMPLETE_HELD).bind(&workers).fetch_one(pool).await {
            Ok(jobs) => *completed += jobs,
            Err(error) => return error.into(),
        }
        sleep(Duration::from_millis(50)).await;
    }
}

/// Of 100 jobs, one at a time, after a few to warm up.
async fn latencies(testbed: &mut Testbed) -> Result<Vec<f64>> {
    let (mut connection, mut latencies) = (testbed.connect().await?, Vec::new());
    for n in 0..110 {
        latencies.push(latency_of_one(testbed, &mut connection, n).await?);
    }
    Ok(latencies.split_off(10))
}

fn longest(latencies: &[f64]) -> f64 {
    latencies.iter().copied().fold(0.0, f64::max)
}
