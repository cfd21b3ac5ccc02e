//! Generators of workers, jobs, settings and whole histories.

use proptest::{
    collection::vec,
    option::weighted,
    prelude::*,
    sample::{Index, select},
};
use serde_json::{Value, json};

use super::events::{Event, History};
use crate::placement::{Condition, Fairness, Labels, Restart, RunEnd, SECOND};

pub const NAMES: &[&str] = &["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
pub const QUEUES: &[&str] = &["default", "other"];
pub const TEAMS: &[&str] = &["default", "other", "third"];
const TERMS: &[&str] =
    &["zone in x", "zone in x y", "zone not_in x", "ram ge 16", "ram lt 16", "ram exists", "zone absent"];
const STRATEGIES: &[&str] = &[
    "most_free_slots",
    "pack",
    "least_loaded",
    "most_available",
    "round_robin",
    "least_recently_used",
    "most_recently_used",
    "random",
    "best_fit",
    "least_fragmenting",
];

fn labels() -> impl Strategy<Value = Labels> {
    (weighted(0.8, select(&["x", "y", "z"])), weighted(0.8, select(&["8", "16", "32.5", "much"]))).prop_map(
        |(zone, ram)| {
            [("zone", zone), ("ram", ram)]
                .into_iter()
                .filter_map(|(key, value)| Some((key.into(), value?.into())))
                .collect()
        },
    )
}

fn worker() -> impl Strategy<Value = Value> {
    (1..6, 0..5, 0..3_usize, labels(), weighted(0.2, select(QUEUES))).prop_map(|(slots, cpu, gpus, labels, queue)| {
        let devices = (gpus > 0).then(|| json!({"gpu": Vec::from_iter((0..gpus).map(|unit| unit.to_string()))}));
        let queues = queue.map(|queue| [queue]);
        json!({"slots": slots, "resources": {"cpu": cpu}, "devices": devices, "labels": labels, "queues": queues})
    })
}

pub fn shape() -> impl Strategy<Value = Value> {
    let resources =
        select(vec![json!({"cpu": 0.5}), json!({"cpu": 2}), json!({"gpu": 1}), json!({"gpu": 1, "cpu": 1})]);
    let gang = (2..5, any::<bool>(), weighted(0.5, Just("zone")));
    let size = (select(&[1, 1, 1, 2, 3]), weighted(0.4, resources), weighted(0.3, gang));
    let size = prop_oneof![3 => size, 1 => Just((1, None, None))];
    (size, weighted(0.3, select(TERMS)), weighted(0.3, (select(TERMS), -2..3)), prop::bool::weighted(0.2)).prop_map(
        |((slots, resources, gang), requires, prefers, has_timeout)| {
            json!({
                "slots": slots, "resources": resources, "gang": gang.map(|gang| gang.0),
                "gang_spread": gang.map(|gang| gang.1), "gang_within": gang.and_then(|gang| gang.2),
                "has_timeout": has_timeout,
                "requires": requires.map(|term| [term]), "prefers": prefers.map(|(term, weight)| json!({term: weight})),
            })
        },
    )
}

fn class(queues: &'static [&str], tenants: &'static [&str]) -> impl Strategy<Value = Value> {
    let anchor = select(&[
        ("sticky_worker", 1),
        ("sticky_worker", 1),
        ("sticky_key", 1),
        ("sticky_key", 1),
        ("sticky_key", 2),
        ("sticky_key", 3),
    ]);
    let sticky = (anchor, select(&NAMES[..2]), any::<bool>(), select(&[0, 3 * SECOND]));
    (select(queues), select(tenants), weighted(0.2, -1..2), weighted(0.35, sticky), weighted(0.2, 1..3)).prop_map(
        |(queue, tenant, priority, sticky, limit)| {
            let mut class = json!({"queue": queue, "tenant": tenant, "priority": priority});
            if let Some(((field, homes), name, hard, wait)) = sticky {
                class["sticky_homes"] = homes.into();
                (class[field], class["sticky_hard"], class["sticky_wait"]) = (name.into(), hard.into(), wait.into());
            }
            (class["concurrency_key"], class["concurrency_limit"]) = (json!(limit.map(|_| "key")), json!(limit));
            class
        },
    )
}

fn queue() -> impl Strategy<Value = Value> {
    (select(STRATEGIES), 1..4, prop::bool::weighted(0.1), weighted(0.15, 1..6), weighted(0.15, 1..4)).prop_map(
        |(strategy, weight, paused, running, rate)| {
            json!({
                "strategy": strategy, "weight": weight, "paused": paused,
                "concurrency_limit": running, "rate_limit": rate,
            })
        },
    )
}

pub fn register() -> impl Strategy<Value = Event> {
    (select(NAMES), worker()).prop_map(|(name, spec)| Event::Register(name, spec))
}

pub fn any_event(queues: &'static [&str], tenants: &'static [&str], daemons: bool) -> impl Strategy<Value = Event> {
    use Condition::*;
    let condition = select(&[Offline, Unhealthy, Draining, Ready, Ready, Ready]);
    let daemon = weighted(0.8, (select(&[Restart::Always, Restart::OnFailure, Restart::Never]), shape()));
    prop_oneof![
        2 => register(),
        2 => (select(NAMES), worker()).prop_map(|(name, spec)| Event::TakeOver(name, spec)),
        1 => any::<Index>().prop_map(Event::Evict),
        1 => (select(NAMES), labels()).prop_map(|(name, labels)| Event::Relabel(name, labels)),
        3 => (select(NAMES), select(&[0, 1, 4])).prop_map(|(name, slots)| Event::Prefetch(name, slots)),
        2 => (select(NAMES), condition, prop::bool::weighted(0.3))
            .prop_map(|(name, to, busy)| Event::Become(name, to, busy)),
        10 => (1..5_usize, any::<Index>(), class(queues, tenants))
            .prop_map(|(n, shape, class)| Event::Enqueue(n, shape, class)),
        1 => any::<Index>().prop_map(Event::Cancel),
        10 => any::<Index>().prop_map(Event::Finish),
        4 => any::<Index>().prop_map(Event::Fail),
        2 => (select(queues), queue()).prop_map(|(name, settings)| Event::Queue(name, settings)),
        2 => (select(&["d", "e"]), daemon)
            .prop_map(move |(name, daemon)| Event::Daemon(name, daemon.filter(|_| daemons))),
        3 => select(&[RunEnd::Completed, RunEnd::Failed, RunEnd::Lost]).prop_map(Event::Sweep),
        4 => (0..3 * SECOND).prop_map(Event::Pass),
        4 => select(vec![Event::Unbind, Event::Refused, Event::Explain, Event::Remember]),
        12 => Just(Event::Round),
    ]
}

pub fn history(queues: &'static [&str], tenants: &'static [&str], daemons: bool) -> impl Strategy<Value = History> {
    (vec(shape(), 1..5), vec(register(), 1..12), vec(any_event(queues, tenants, daemons), 0..120))
        .prop_map(|(shapes, fleet, events)| (shapes, [fleet, events].concat()))
}

fn amounts() -> impl Strategy<Value = Value> {
    let all = (weighted(0.5, 0..7_u32), weighted(0.3, 1..5_u32), weighted(0.4, 0..3_u32));
    all.prop_map(|(slots, cpu, gpu): (Option<u32>, Option<u32>, Option<u32>)| {
        let named = [("slots", slots), ("cpu", cpu), ("gpu", gpu)].into_iter();
        Value::Object(named.filter_map(|(name, amount)| Some((name.to_owned(), Value::from(amount?)))).collect())
    })
}

fn sharing_queue() -> impl Strategy<Value = Value> {
    let quotas = (weighted(0.25, amounts()), weighted(0.15, amounts()), weighted(0.7, amounts()));
    let settings = (queue(), quotas, prop::bool::weighted(0.8), weighted(0.25, Just(2 * SECOND)));
    settings.prop_map(|(mut queue, (most, tenant_most, guarantee), preemptible, min_runtime)| {
        (queue["max_resources"], queue["tenant_max_resources"]) = (json!(most), json!(tenant_most));
        (queue["guarantee"], queue["preemptible"]) = (json!(guarantee), json!(preemptible));
        queue["min_runtime"] = json!(min_runtime);
        queue
    })
}

/// A small fleet that is mostly full, with quotas and many priorities.
pub fn contended_history(
    queues: &'static [&str],
    tenants: &'static [&str],
    daemons: bool,
) -> impl Strategy<Value = History> {
    let class = (class(queues, tenants), -1..3, weighted(0.2, any::<bool>())).prop_map(|(mut class, priority, own)| {
        (class["priority"], class["preemptible"]) = (json!(priority), json!(own));
        class
    });
    let pool = || {
        let settings = (select(&[Fairness::Turns, Fairness::Usage]), select(&[2 * SECOND, 3_600 * SECOND]));
        settings.prop_map(|(fairness, reserve_after)| Event::Pool(fairness, reserve_after))
    };
    let event = prop_oneof![
        12 => (1..4_usize, any::<Index>(), class).prop_map(|(n, shape, class)| Event::Enqueue(n, shape, class)),
        1 => (select(queues), sharing_queue()).prop_map(|(name, settings)| Event::Queue(name, settings)),
        1 => pool(),
        1 => any::<Index>().prop_map(Event::TellToStop),
        1 => (any::<Index>(), -1..3).prop_map(|(job, priority)| Event::UpdateHolder(job, priority)),
        2 => any::<bool>().prop_map(Event::LockHolders),
        6 => Just(Event::GiveWay),
        16 => Just(Event::Round),
    ];
    let start =
        (vec(worker(), 1..5), vec(sharing_queue(), queues.len()), pool()).prop_map(move |(fleet, settings, pool)| {
            let fleet = NAMES.iter().copied().zip(fleet).map(|(name, spec)| Event::Register(name, spec));
            let queues = queues.iter().copied().zip(settings).map(|(name, settings)| Event::Queue(name, settings));
            fleet.chain(queues).chain([pool]).collect::<Vec<_>>()
        });
    let events = vec(prop_oneof![3 => event, 2 => any_event(queues, tenants, daemons)], 20..120);
    (vec(shape(), 1..5), start, events).prop_map(|(shapes, start, events)| (shapes, [start, events].concat()))
}
