//! What the database would hold, as plain data.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, from_value, json};

use super::specs;
use crate::{
    ids::{AssignmentId, ClassId, JobId, WorkerId},
    placement::{tests::plain_rules::units, *},
};

#[derive(Clone, Debug)]
pub struct Queued {
    pub class: ClassId,
    pub spec: ClassSpec,
    pub ready_at: Micros,
}

#[derive(Clone, Debug, Default)]
pub struct Database {
    pub now: Micros,
    pub settings: PoolSettings,
    /// Every life, offline ones too. The latest of a name has the daemons' runs of that name.
    pub workers: Vec<WorkerSpec>,
    pub holdings: Vec<Holding>,
    pub queued: BTreeMap<JobId, Queued>,
    /// The jobs that have started, as they were when they waited.
    pub started: BTreeMap<JobId, Queued>,
    /// The jobs that will wait again once they have stopped.
    pub preempted: BTreeSet<JobId>,
    /// Jobs that had held room when another transaction locked them.
    pub locked: BTreeSet<JobId>,
    /// The name of the worker that each retry last failed on.
    pub failed_on: BTreeMap<JobId, String>,
    pub bindings: BTreeMap<String, Vec<String>>,
    pub notes: BTreeMap<(String, String, String), Value>,
    pub grants: Vec<PastGrant>,
    /// Of every daemon.
    pub drain_delay: Micros,
    pub last_job: i64,
    pub last_assignment: i64,
}

impl Database {
    pub fn worker(&self, id: WorkerId) -> &WorkerSpec {
        self.workers.iter().find(|worker| worker.id == id).unwrap()
    }

    pub fn worker_mut(&mut self, id: WorkerId) -> &mut WorkerSpec {
        self.workers.iter_mut().find(|worker| worker.id == id).unwrap()
    }

    pub fn live(&self, name: &str) -> Option<&WorkerSpec> {
        self.workers.iter().find(|worker| worker.name == name && worker.holds_name())
    }

    /// A life as a scheduler loads it.
    pub fn spec(&self, id: WorkerId) -> WorkerSpec {
        let latest = self.workers.iter().rfind(|latest| latest.name == self.worker(id).name).unwrap();
        WorkerSpec { daemons: latest.daemons.clone(), ..self.worker(id).clone() }
    }

    /// What takes a life's room: its own assignments, and those of the lives that it took over.
    pub fn charged_to<'a>(&'a self, worker: &'a WorkerSpec) -> impl Iterator<Item = &'a Holding> {
        self.holdings.iter().filter(|held| {
            let holder = self.worker(held.worker);
            holder.id == worker.id || (holder.taken_over && holder.name == worker.name && worker.holds_name())
        })
    }

    /// What is held on a worker's units.
    pub fn load_on<'a>(&'a self, worker: &'a WorkerSpec) -> units::Load<'a> {
        units::Load { worker, held: self.charged_to(worker).collect(), withheld: Vec::new() }
    }

    pub fn enqueue(&mut self, spec: ClassSpec) -> JobId {
        self.last_job += 1;
        self.queued.insert(self.last_job.into(), Queued { class: specs::hash(&spec).into(), spec, ready_at: self.now });
        self.last_job.into()
    }

    pub fn items(&self, class: ClassId, from: JobId) -> impl Iterator<Item = QueueItem> {
        let of_class = self.queued.range(from..).filter(move |(_, queued)| queued.class == class);
        of_class.map(|(&job, queued)| QueueItem { job, ready_at: queued.ready_at })
    }

    pub fn memory(&self) -> Memory {
        let note = |((topic, queue, tenant), value): ((String, String, String), Value)| {
            from_value(json!({"topic": topic, "queue": queue, "tenant": tenant, "value": value})).unwrap()
        };
        Memory { notes: self.notes.clone().into_iter().map(note).collect(), grants: self.grants.clone() }
    }

    pub fn held_rooms(&self) -> BTreeMap<JobId, HeldRoom> {
        let rooms = self.notes.iter().filter_map(|((topic, ..), value)| {
            Some((topic.strip_prefix("held_room:")?.parse().unwrap(), from_value(value.clone()).unwrap()))
        });
        rooms.collect()
    }

    /// The state of a scheduler that has just started, and has read no queue items.
    pub fn load(&self) -> PoolState {
        let mut state = PoolState::default();
        state.configure(self.settings.clone());
        state.remember(self.memory());
        state.note_locks(|_, job| self.locked.contains(&job));
        self.holdings.iter().for_each(|holding| state.hold(holding.clone()));
        self.workers.iter().rev().for_each(|worker| state.put_worker(self.spec(worker.id)));
        self.queued.values().for_each(|queued| self.introduce(queued, &mut state));
        state
    }

    pub fn introduce(&self, queued: &Queued, state: &mut PoolState) {
        state.put_class(queued.class, queued.spec.clone());
        if let Some(key) = &queued.spec.sticky_key {
            state.bind(key, self.bindings.get(key).cloned().unwrap_or_default());
        }
    }

    /// Answers the wanted reads with whole classes, so that one plan is a whole round.
    pub fn read_whole(&self, state: &mut PoolState) {
        for read in state.wanted_reads() {
            self.answer(read.class, self.items(read.class, read.from).collect(), false, state);
        }
    }

    pub fn answer(&self, class: ClassId, items: Vec<QueueItem>, more: bool, state: &mut PoolState) {
        let retries = Vec::from_iter(items.iter().filter_map(|item| self.failed_on.get_key_value(&item.job)));
        state.extend(class, items, more);
        retries.into_iter().for_each(|(&job, worker)| state.note_failure(class, job, worker));
    }

    /// Answers the wanted reads as asked, and returns how many items that took if any read was wanted.
    pub fn read_wanted(&self, state: &mut PoolState) -> Option<usize> {
        let mut total = None;
        for read in state.wanted_reads() {
            let items: Vec<_> = self.items(read.class, read.from).take(read.count as usize).collect();
            let count = items.len();
            self.answer(read.class, items, count == read.count as usize, state);
            *total.get_or_insert(0) += count;
        }
        total
    }

    /// Writes a plan, and returns the number of its first assignment.
    pub fn commit(&mut self, plan: &Plan) -> AssignmentId {
        let first = self.last_assignment + 1;
        for placement in &plan.placements {
            let spec = self.queued[&placement.job].spec.clone();
            let held = self.assign(placement.worker, placement.job, &spec.shape, &placement.devices);
            (held.tenant, held.priority, held.concurrency_key) = (spec.tenant, spec.priority, spec.concurrency_key);
            held.preemptible = spec.preemptible;
        }
        self.started.extend(plan.placements.iter().filter_map(|placement| self.queued.remove_entry(&placement.job)));
        for held in &mut self.holdings {
            if plan.stops.iter().any(|stop| stop.assignment == held.assignment && stop.preempted_by.is_some()) {
                held.stopping = true;
                self.preempted.insert(held.job);
            }
        }
        plan.daemon_starts.iter().for_each(|start| self.start_daemon(start));
        for run in self.workers.iter_mut().flat_map(|worker| &mut worker.daemons) {
            if plan.stops.iter().any(|stop| Some(stop.assignment) == run.assignment) {
                run.stop_at = (!run.stopping && self.drain_delay > 0).then_some(self.now + self.drain_delay);
                run.stopping = true;
            }
        }
        self.bindings.extend(plan.bindings.iter().cloned().map(|binding| (binding.sticky_key, binding.workers)));
        for note in plan.notes.iter().map(|note| json!(note)) {
            let key = from_value(json!([note["topic"], note["queue"], note["tenant"]])).unwrap();
            self.notes.insert(key, note["value"].clone());
        }
        self.notes.retain(|_, value| !value.is_null());
        let date = |grant: &Grant| PastGrant { queue: grant.queue.clone(), at: self.now, count: grant.count };
        self.grants.extend(plan.grants.iter().map(date).collect::<Vec<_>>());
        first.into()
    }

    fn assign(&mut self, worker: WorkerId, job: JobId, shape: &Shape, devices: &Devices) -> &mut Holding {
        self.last_assignment += 1;
        let assignment = self.last_assignment.into();
        self.worker_mut(worker).last_assignment = Some(assignment);
        let unit_memory = units::unit_memory(&shape.resources, self.worker(worker), devices);
        self.holdings.push_mut(Holding {
            assignment,
            worker,
            job,
            queue: shape.queue.clone(),
            kind: shape.kind.clone(),
            requires: shape.requires.clone(),
            tenant: None,
            priority: 0,
            started_at: self.now,
            concurrency_key: None,
            slots: shape.slots,
            resources: shape.resources.clone(),
            devices: devices.clone(),
            unit_memory,
            daemon: None,
            preemptible: None,
            stopping: false,
        })
    }

    fn start_daemon(&mut self, start: &DaemonStart) {
        let daemon = self.settings.daemons.iter().find(|daemon| daemon.name == start.daemon).unwrap().clone();
        self.last_job += 1;
        self.assign(start.worker, self.last_job.into(), &daemon.shape, &start.devices).daemon =
            Some(daemon.name.clone());
        let (assignment, started_at) = (Some(self.last_assignment.into()), self.now);
        let runs = &mut self.worker_mut(start.worker).daemons;
        let earlier = runs.extract_if(.., |run| run.daemon == daemon.name).next();
        runs.push(DaemonRun {
            quick_ends: earlier.filter(|run| run.revision == daemon.revision).map_or(0, |run| run.quick_ends),
            daemon: daemon.name,
            revision: daemon.revision,
            assignment,
            ready: !daemon.wait_for_ready,
            stopping: false,
            stop_at: None,
            started_at,
            ended_at: None,
            end: None,
        });
    }
}
