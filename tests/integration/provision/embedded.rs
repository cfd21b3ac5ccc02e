//! Workers as tasks.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use slotwise::{
    CancellationToken, Job, Worker,
    provision::{Embedded, Reconciler},
};

use super::{back_to_zero, stub::Running, ten_jobs, workers_ever};
use crate::support::{Db, KIND, eventually_eq};

#[derive(Serialize, Deserialize)]
struct Task {}

impl Job for Task {
    const KIND: &str = KIND;
}

/// Its jobs run until `may_finish` is cancelled.
fn fleet(db: &Db, may_finish: CancellationToken) -> Running {
    let worker =
        Worker::builder("tasks").slots(3).grace_period(Duration::from_millis(100)).handle(move |_: Task, _| {
            let finishing = may_finish.clone().cancelled_owned();
            async move {
                finishing.await;
                Ok(())
            }
        });
    let reconciler = Reconciler::new(db.pool.clone(), worker.clone(), Embedded::new(db.pool.clone(), worker));
    Running::new(reconciler.max_workers(20).idle_after(Duration::ZERO).poll_interval(Duration::from_millis(10)))
}

#[tokio::test]
async fn ten_jobs_start_the_tasks_they_need_and_the_fleet_returns_to_zero() {
    let (db, may_finish) = (Db::new().await, CancellationToken::new());
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let _fleet = fleet(&db, may_finish.clone());
    eventually_eq(async || db.count("running").await, 10).await;
    may_finish.cancel();
    back_to_zero(&db).await;
    assert_eq!(db.column("select outcome from slotwise.attempts").await, ["completed"; 10]);
    assert_eq!(workers_ever(&db).await, 4);
}

#[tokio::test]
async fn tasks_end_with_the_reconciler_and_hand_back_their_jobs() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    ten_jobs(&db).await;
    let fleet = fleet(&db, CancellationToken::new());
    eventually_eq(async || db.count("running").await, 10).await;
    fleet.stop().await;
    back_to_zero(&db).await;
    eventually_eq(async || db.column("select outcome from slotwise.attempts").await, ["released"; 10]).await;
}
