//! What must be true of any plan. It works from the database alone, and shares no code with the planner.

pub mod daemons;
mod sharing;

use std::collections::{BTreeMap, BTreeSet};

use super::{harness::database::Database, plain_rules::units};
use crate::placement::*;

pub fn check(before: &Database, plan: &Plan) {
    let mut after = before.clone();
    after.commit(plan);
    assert!(plan.placements.len() <= MAX_PLACEMENTS);
    assert!(plan.revisit_at.is_none_or(|time| time > before.now), "a revisit in the past would spin");
    // A life may be smaller than what it took over, and then gets nothing.
    let given = plan.placements.iter().map(|placed| placed.worker).chain(plan.daemon_starts.iter().map(|it| it.worker));
    given.collect::<BTreeSet<_>>().into_iter().for_each(|worker| check_capacity(after.worker(worker), before, &after));
    check_jobs(before, &after, plan);
    check_homes(before, &after, plan);
    daemons::check(before, &after, plan);
    sharing::check(before, &after, plan);
}

/// The planner knows each open assignment as the database has it.
pub fn check_running(database: &Database, state: &PoolState) {
    for held in &database.holdings {
        let attempt = state.running.get(held.assignment).unwrap();
        let (terms, tenant) = (&attempt.terms, held.tenant.as_deref().unwrap_or(""));
        assert_eq!((&*terms.queue, &*terms.tenant, terms.priority), (&*held.queue, tenant, held.priority));
        assert_eq!((state.fleet[attempt.worker].spec.id, attempt.started_at), (held.worker, held.started_at));
        assert_eq!((attempt.stopping, terms.preemptible), (held.stopping, held.preemptible));
        assert_eq!((terms.need.slots, &attempt.devices), (held.slots.into(), &held.devices));
        assert_eq!(terms.need.unit_memory, held.unit_memory);
    }
}

pub fn meets(selector: &Selector, worker: &WorkerSpec) -> bool {
    selector.0.iter().all(|term| {
        let value = worker.labels.get(&term.key);
        let excess = || Some(value?.parse::<f64>().ok()? - term.values[0].parse::<f64>().ok()?);
        match term.op {
            Operator::In => value.is_some_and(|value| term.values.contains(value)),
            Operator::NotIn => value.is_none_or(|value| !term.values.contains(value)),
            Operator::Gt => excess().is_some_and(|excess| excess > 0.0),
            Operator::Ge => excess().is_some_and(|excess| excess >= 0.0),
            Operator::Lt => excess().is_some_and(|excess| excess < 0.0),
            Operator::Le => excess().is_some_and(|excess| excess <= 0.0),
            Operator::Exists => value.is_some(),
            Operator::Absent => value.is_none(),
        }
    })
}

pub fn may_run(worker: &WorkerSpec, shape: &Shape) -> bool {
    worker.condition == Condition::Ready
        && !worker.taken_over
        && worker.kinds.contains(&shape.kind)
        && worker.queues.iter().all(|queues| queues.contains(&shape.queue))
        && meets(&shape.requires, worker)
        && shape.gang_within.iter().all(|label| worker.labels.contains_key(label))
}

pub fn share_a_rack(one: &WorkerSpec, other: &WorkerSpec, shape: &Shape) -> bool {
    shape.gang_within.iter().all(|label| one.labels.get(label) == other.labels.get(label))
}

/// Whether a job may take an extra slot.
pub fn is_plain(shape: &Shape) -> bool {
    (shape.slots, shape.gang, shape.has_timeout) == (1, None, false) && shape.resources.is_empty()
}

/// Takes the new assignments in the order of decision, in which daemons come first.
fn check_slots(worker: &WorkerSpec, before: &Database, after: &Database) {
    let mut held: Vec<_> = after.charged_to(worker).collect();
    let is_new = |held: &Holding| i64::from(held.assignment) > before.last_assignment;
    held.sort_by_key(|held| (is_new(held), held.daemon.is_none(), held.assignment));
    for (position, new) in held.iter().enumerate().filter(|(_, held)| is_new(held)) {
        let so_far = &held[..=position];
        let may_wait = before.queued.get(&new.job).is_some_and(|queued| is_plain(&queued.spec.shape))
            && so_far.iter().all(|held| held.slots == 1 && held.worker == worker.id);
        let most = worker.slots + if may_wait { worker.prefetch } else { 0 };
        assert!(so_far.iter().map(|it| it.slots).sum::<u32>() <= most, "{} is over its slots", worker.name);
    }
}

fn check_capacity(worker: &WorkerSpec, before: &Database, after: &Database) {
    let held: Vec<_> = after.charged_to(worker).collect();
    check_slots(worker, before, after);
    for new in held.iter().filter(|held| i64::from(held.assignment) > before.last_assignment) {
        for name in new.resources.keys().filter(|name| !units::is_share(name, new.resources[*name].0, worker)) {
            let total: i128 = held.iter().map(|held| units::amount(&held.resources, name)).sum();
            assert!(total <= units::amount(&worker.resources, name), "{} is over its {name}", worker.name);
        }
        let counts = new.devices.iter().map(|(device, units)| (device, BTreeSet::from_iter(units).len()));
        assert!(counts.eq(units::asked(&new.resources, worker)), "{} has the units {:?}", new.job, new.devices);
        for (device, unit) in new.devices.iter().flat_map(|(device, all)| all.iter().map(move |unit| (device, unit))) {
            let position = worker.devices[device].iter().position(|own| own == unit).unwrap();
            assert!(after.load_on(worker).left(device)[position] >= 0, "the shares of {device} {unit} pass 1");
        }
    }
}

fn check_jobs(before: &Database, after: &Database, plan: &Plan) {
    let mut running: BTreeMap<_, _> = (before.holdings.iter().filter(|held| held.daemon.is_none()))
        .map(|held| (held.job, (&held.queue, &held.concurrency_key)))
        .collect();
    let mut priority = i32::MAX;
    let held_rooms = before.held_rooms();
    let has_stopping = after.holdings.iter().any(|held| held.stopping);
    for members in plan.placements.chunk_by(|left, right| left.job == right.job) {
        let (job, spec) = (members[0].job, &before.queued[&members[0].job].spec);
        let (shape, settings) = (&spec.shape, before.settings.queue(&spec.shape.queue));
        assert!(running.insert(job, (&shape.queue, &spec.concurrency_key)).is_none(), "{job} is placed twice");

        let numbers: Vec<_> = members.iter().map(|member| member.member).collect();
        assert_eq!(numbers, shape.gang.map_or(vec![None], |size| (0..size).map(Some).collect()));
        let workers: BTreeSet<_> = members.iter().map(|member| member.worker).collect();
        assert!(!shape.gang_spread || workers.len() == members.len(), "{job} is not spread");
        assert!(workers.iter().all(|&worker| may_run(before.worker(worker), shape)), "{job} is on a wrong worker");
        let first = before.worker(members[0].worker);
        assert!(workers.iter().all(|&it| share_a_rack(first, before.worker(it), shape)), "{job} is in several racks");
        if let Some(home) = spec.sticky_worker.as_ref().filter(|_| spec.sticky_hard) {
            assert_eq!(&first.name, home);
        }

        // A key that moves can let in a job that was passed over. Held room and guarantees go before priority.
        if spec.sticky_key.is_none() && !held_rooms.contains_key(&job) && settings.guarantee.is_empty() {
            assert!(spec.priority <= priority, "{job} comes after a lower priority");
            priority = spec.priority;
        }
        let is_passed = |left: QueueItem| left.job < job && !held_rooms.contains_key(&left.job);
        let may_pass = has_stopping || held_rooms.contains_key(&job);
        assert!(may_pass || !after.items(members[0].class, 0.into()).any(is_passed), "{job} is ahead of its class");
        assert!(!settings.paused);
        let of_queue = running.values().filter(|(queue, _)| **queue == shape.queue).count() as u32;
        assert!(settings.concurrency_limit.is_none_or(|limit| of_queue <= limit), "{job} passes its queue's limit");
        let of_key = running.values().filter(|(_, key)| key.is_some() && **key == spec.concurrency_key).count() as u32;
        assert!(of_key <= spec.concurrency_limit, "{job} passes its key's limit");
        let in_window = |grant: &&PastGrant| grant.queue == shape.queue && grant.at + settings.rate_period > before.now;
        let starts: u32 = after.grants.iter().filter(in_window).map(|grant| grant.count).sum();
        assert!(settings.rate_limit.is_none_or(|limit| (1..=limit).contains(&starts)), "{job} passes the rate limit");
    }
}

fn check_homes(before: &Database, after: &Database, plan: &Plan) {
    for (key, homes) in &after.bindings {
        let of_key = || before.queued.iter().filter(|(_, queued)| queued.spec.sticky_key.as_ref() == Some(key));
        let earlier = before.bindings.get(key).cloned().unwrap_or_default();
        let most = of_key().map(|(_, queued)| queued.spec.sticky_homes as usize).fold(earlier.len(), usize::max);
        assert!((1..=most).contains(&homes.len()), "{key} has {} homes", homes.len());
        assert_eq!(BTreeSet::from_iter(homes).len(), homes.len(), "{key} has a home twice");
        // Only a soft job takes a home away.
        if of_key().all(|(_, queued)| queued.spec.sticky_hard) {
            assert!(homes.starts_with(&earlier), "{key} has lost a home");
            for placed in plan.jobs().filter(|placed| of_key().any(|(job, _)| *job == placed.job)) {
                assert!(homes.contains(&before.worker(placed.worker).name), "{} is away from home", placed.job);
            }
        }
    }
}
