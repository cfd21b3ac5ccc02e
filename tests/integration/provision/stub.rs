//! A back end that starts nothing, and a reconciler that drives it.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use async_trait::async_trait;
use slotwise::{
    CancellationToken, Worker, WorkerBuilder,
    provision::{Failure, Instance, Provisioner, Reach, Reconciler, Stop},
};
use tokio::task::JoinHandle;

use crate::support::{Db, KIND, SqlWorker, eventually, json, soon};

#[derive(Clone, Default)]
pub struct Stub(Arc<Mutex<State>>);

#[derive(Default)]
pub struct State {
    pub started: Vec<String>,
    pub stops: Vec<(String, Stop)>,
    pub instances: BTreeMap<String, Instance>,
    /// What every start answers.
    pub refusal: Option<Failure>,
    /// What every listing answers.
    pub outage: Option<Failure>,
    pub ignores_graceful_stops: bool,
    passes: usize,
}

pub struct Running {
    shutdown: CancellationToken,
    pub task: JoinHandle<slotwise::Result<()>>,
}

/// The workers of most tests.
pub fn two_slots() -> WorkerBuilder {
    Worker::builder("fleet").slots(2)
}

impl Stub {
    /// Runs a fleet of up to 20 `two_slots` workers, with the settings that `adjust` makes.
    pub fn run(&self, db: &Db, adjust: impl FnOnce(Reconciler) -> Reconciler) -> Running {
        Running::new(adjust(self.reconciler(db, two_slots())))
    }

    pub fn reconciler(&self, db: &Db, worker: WorkerBuilder) -> Reconciler {
        let reconciler = Reconciler::new(db.pool.clone(), worker, self.clone()).kind(KIND).max_workers(20);
        reconciler.poll_interval(Duration::from_millis(10)).idle_after(Duration::from_secs(3600))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap()
    }

    /// Waits until the reconciler has had time to act on the present, and says how many workers it ever started.
    pub async fn settled(&self) -> usize {
        let passes = self.state().passes;
        eventually(async || self.state().passes >= passes + 5).await;
        self.state().started.len()
    }

    /// Waits for the start with this number, from 0, and returns the worker's name.
    pub async fn started(&self, number: usize) -> String {
        eventually(async || self.state().started.len() > number).await;
        self.state().started[number].clone()
    }

    pub async fn register(&self, db: &Db, number: usize) -> SqlWorker {
        db.worker(&self.started(number).await, json!({"slots": 2})).await
    }

    pub fn end(&self, name: &str, why: Failure) {
        self.state().instances.insert(name.to_owned(), Instance::ended(name, why));
    }
}

#[async_trait]
impl Provisioner for Stub {
    fn reach(&self) -> Reach {
        Reach::Fleet
    }

    async fn start(&mut self, _fleet: &str, name: &str) -> Result<(), Failure> {
        let mut state = self.state();
        state.started.push(name.to_owned());
        state.refusal.clone().map_or(Ok(()), Err)?;
        state.instances.insert(name.to_owned(), Instance::alive(name));
        Ok(())
    }

    async fn list(&mut self, _fleet: &str) -> Result<Vec<Instance>, Failure> {
        let mut state = self.state();
        state.passes += 1;
        state.outage.clone().map_or(Ok(()), Err)?;
        Ok(state.instances.values().cloned().collect())
    }

    async fn stop(&mut self, name: &str, how: Stop) -> Result<(), Failure> {
        let mut state = self.state();
        state.stops.push((name.to_owned(), how));
        if how == Stop::Forced || !state.ignores_graceful_stops {
            state.instances.remove(name);
        }
        Ok(())
    }
}

impl Running {
    pub fn new(reconciler: Reconciler) -> Self {
        let shutdown = CancellationToken::new();
        Self { task: tokio::spawn(reconciler.run(shutdown.clone())), shutdown }
    }

    pub async fn stop(self) {
        self.shutdown.cancel();
        soon(self.task).await.unwrap().unwrap();
    }

    pub async fn error(self) -> String {
        soon(self.task).await.unwrap().unwrap_err().to_string()
    }
}
