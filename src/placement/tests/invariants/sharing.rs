//! What must be true of any plan's use of quotas, and of its victims. It shares no code with the planner.

use std::collections::{BTreeMap, BTreeSet};

use super::{may_run, share_a_rack};
use crate::{
    ids::JobId,
    placement::{
        tests::{
            harness::database::{Database, Queued},
            plain_rules::{quotas::Whole, units},
        },
        *,
    },
};

pub fn check(before: &Database, after: &Database, plan: &Plan) {
    let running = Whole::running(after);
    for job in running.iter().filter(|job| before.queued.contains_key(&job.id)) {
        assert!(!job.passes_a_quota(&running, after), "{} passes a quota", job.id);
    }
    let victims = victims_by_job(before, plan);
    let rooms = after.held_rooms();
    for (job, victims) in &victims {
        assert_eq!(&BTreeSet::from_iter(rooms[job].victims.iter().copied()), victims, "no room is held for {job}");
    }
    check_held_room(after, &rooms);
    // Otherwise the plan does not show what a decision counted on. The reference planner covers those.
    if let [(&job, victims)] = Vec::from_iter(&victims)[..]
        && before.holdings.iter().all(|held| !held.stopping)
        && before.held_rooms().is_empty()
    {
        check_grounds(job, victims, before, plan);
        check_need(job, victims, after);
    }
}

fn victims_by_job(before: &Database, plan: &Plan) -> BTreeMap<JobId, BTreeSet<JobId>> {
    let (running, mut victims) = (Whole::running(before), BTreeMap::<_, BTreeSet<_>>::new());
    for stop in &plan.stops {
        let Some(job) = stop.preempted_by else { continue };
        let held =
            before.holdings.iter().find(|it| (it.worker, it.assignment) == (stop.worker, stop.assignment)).unwrap();
        let victim = running.iter().find(|victim| victim.id == held.job).expect("a daemon is no victim");
        assert!(victim.may_be_stopped(before), "{} may not be stopped", victim.id);
        for member in before.holdings.iter().filter(|member| member.job == held.job) {
            let stops = plan.stops.iter().filter(|it| it.assignment == member.assignment);
            assert_eq!(Vec::from_iter(stops.map(|it| it.preempted_by)), [Some(job)], "a gang is one victim");
        }
        victims.entry(job).or_default().insert(victim.id);
    }
    victims
}

/// Once all that are stopping have ended, the jobs with held room can start together.
fn check_held_room(after: &Database, rooms: &BTreeMap<JobId, HeldRoom>) {
    let mut later = after.clone();
    later.holdings.retain(|held| !held.stopping);
    let may_lose_units =
        after.workers.iter().any(|worker| !worker.daemons.is_empty()) || !after.settings.daemons.is_empty();
    for (&job, room) in rooms {
        let spec = after.queued[&job].spec.clone();
        assert_eq!(room.workers.len() as u32, spec.shape.members());
        for (member, &worker) in room.workers.iter().enumerate() {
            let (load, named) =
                (later.load_on(later.worker(worker)), room.devices.get(member).cloned().unwrap_or_default());
            assert!(share_a_rack(load.worker, later.worker(room.workers[0]), &spec.shape), "{job} is in several racks");
            assert!(seats(load.worker, &spec.shape, &later) > 0, "{job} lacks its room");
            // Only a daemon may get in the way of the units that were named.
            let has_units = load.has_room_on(&spec.shape, &named);
            assert!(has_units || may_lose_units, "{job} lacks its units");
            let (class, queue) = (room.class, spec.shape.queue.as_str().into());
            let devices = if has_units { named } else { load.pick(&spec.shape) };
            later.queued.insert(job, after.queued[&job].clone());
            let placement = Placement { job, class, queue, ready_at: 0, worker, member: None, devices };
            later.commit(&Plan { placements: vec![placement], ..Plan::default() });
        }
        let running = Whole::running(&later);
        assert!(!running.iter().any(|it| it.id == job && it.passes_a_quota(&running, &later)), "{job} lacks quota");
    }
}

/// No queue is pushed out of its guarantee. The plan's placements may have come before the decision or after it.
fn check_grounds(job: JobId, victims: &BTreeSet<JobId>, before: &Database, plan: &Plan) {
    let spec = &before.queued[&job].spec;
    let has_grounds = |placed: usize| {
        let mut then = before.clone();
        then.commit(&Plan { placements: plan.placements[..placed].to_vec(), ..Plan::default() });
        let running = Whole::running(&then);
        let is_within = Whole::is_within_anywhere(job, spec, &running, &then);
        Whole::in_all_ways(job, spec, before).iter().any(|contender| {
            let mut stopped = running.iter().filter(|victim| victims.contains(&victim.id));
            stopped.all(|victim| contender.has_grounds(is_within, victim, &running, &then))
        })
    };
    assert!((0..=plan.placements.len()).any(has_grounds), "{job} has no grounds to stop {victims:?}");
}

/// Nobody is stopped needlessly. Only the workers count of which no reservation or waiting daemon can have a part.
fn check_need(job: JobId, victims: &BTreeSet<JobId>, after: &Database) {
    let spec = &after.queued[&job].spec;
    let may_reserve = |(other, queued): (&JobId, &Queued)| {
        *other != job && after.now - queued.ready_at >= after.settings.reserve_after
    };
    if spec.sticky_key.is_some() || spec.sticky_worker.is_some() || after.queued.iter().any(may_reserve) {
        return;
    }
    let has_its_daemons = |worker: &&WorkerSpec| {
        let runs = |daemon: &Daemon| {
            after.holdings.iter().any(|held| held.worker == worker.id && held.daemon.as_ref() == Some(&daemon.name))
        };
        after.settings.daemons.iter().all(|daemon| runs(daemon) || !may_run(worker, &daemon.shape))
    };
    for (spared, shape) in
        victims.iter().flat_map(|job| units::ways(&spec.shape, after).into_iter().map(move |way| (job, way)))
    {
        let spec = &ClassSpec { shape, ..spec.clone() };
        let mut later = after.clone();
        later.holdings.retain(|held| !held.stopping || held.job == *spared);
        let workers = || after.workers.iter().filter(|it| !it.overloaded).filter(has_its_daemons);
        let seats_around = |first| {
            workers().filter(|it| share_a_rack(first, it, &spec.shape)).map(|it| seats(it, &spec.shape, &later)).sum()
        };
        let seats: usize = workers().map(seats_around).max().unwrap_or(0);
        let lacks_quota = Whole::waiting(job, spec, &later).passes_a_quota(&Whole::running(&later), &later);
        assert!(lacks_quota || seats < spec.shape.members() as usize, "{job} would fit beside {spared}");
    }
}

fn seats(worker: &WorkerSpec, shape: &Shape, database: &Database) -> usize {
    let held: Vec<_> = database.charged_to(worker).collect();
    if !may_run(worker, shape) {
        return 0;
    }
    let amount = units::amount;
    let by_slots = worker.slots.saturating_sub(held.iter().map(|it| it.slots).sum()) / shape.slots;
    let by_resources =
        shape.resources.iter().filter(|(name, need)| !units::is_share(name, need.0, worker)).map(|(name, need)| {
            let left =
                amount(&worker.resources, name) - held.iter().map(|it| amount(&it.resources, name)).sum::<i128>();
            (left.max(0) / need.0) as u32
        });
    let seats = by_resources.fold(by_slots, u32::min).min(if shape.gang_spread { 1 } else { u32::MAX }) as usize;
    seats.min(database.load_on(worker).seats(shape))
}
