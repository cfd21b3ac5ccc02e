//! The same histories, on workers whose GPUs are shared.

use proptest::{collection::vec, option::weighted, prelude::*, sample::select};
use serde_json::{Value, json};

use super::{
    QUEUES, TEAMS, agrees_with_the_reference, config, contended_history,
    events::{Event, History},
    history, leaves_no_job_without_a_reason, preemption_ends, replay,
};

/// What a worker has, in place of its resources and devices.
fn equipment() -> impl Strategy<Value = Value> {
    let units = (vec(select(&[8_u32, 12, 24, 24]), 1..4), select(&[0_usize, 0, 0, 0, 1, 7]));
    (units, 0..10, 2..9, 1..7).prop_map(|((sizes, first), kind, slots, cpu)| {
        let devices = json!({"gpu": Vec::from_iter((first..first + sizes.len()).map(|unit| unit.to_string()))});
        let (devices, memory, resources) = match kind {
            0 => (json!(null), json!(null), json!({"cpu": cpu, "gpu": sizes.len(), "gpu.memory": 24})),
            1 => (devices, json!(null), json!({"cpu": cpu, "gpu.memory": 24})),
            2 => (devices, json!(null), json!({"cpu": cpu})),
            _ => (devices, json!({"gpu": sizes}), json!({"cpu": cpu})),
        };
        json!({"slots": slots, "devices": devices, "device_memory": memory, "resources": resources})
    })
}

fn resources() -> impl Strategy<Value = Value> {
    let amounts = prop_oneof![
        4 => select(&[0.25, 0.3, 0.5, 0.75, 1.0, 1.0, 1.5, 2.0]).prop_map(|gpu| json!({"gpu": gpu})),
        4 => select(&[2, 4, 8, 10, 16]).prop_map(|memory| json!({"gpu.memory": memory})),
        1 => (select(&[0.25, 0.5, 1.0, 2.0]), select(&[4, 10])).prop_map(|(gpu, memory)| json!({"gpu": gpu, "gpu.memory": memory})),
    ];
    (amounts, weighted(0.2, Just(1))).prop_map(|(mut amounts, cpu)| {
        amounts.as_object_mut().unwrap().extend(cpu.map(|cpu| ("cpu".to_owned(), cpu.into())));
        amounts
    })
}

/// Gives the workers, jobs, daemons and quotas of a history other amounts.
pub fn with_shares(history: impl Strategy<Value = History>) -> impl Strategy<Value = History> {
    let quotas = vec(weighted(0.7, select(&[0.4, 0.5, 1.0, 1.25, 2.0])), 7);
    let others = (vec(equipment(), 1..6), vec(weighted(0.9, resources()), 7), quotas);
    (history, others).prop_map(|((mut shapes, mut events), (equipment, resources, quotas))| {
        let (mut equipment, mut resources) = (equipment.iter().cycle(), resources.iter().cycle());
        let mut quotas = quotas.iter().cycle();
        shapes.iter_mut().for_each(|shape| shape["resources"] = json!(resources.next()));
        for event in &mut events {
            match event {
                Event::Register(_, worker) | Event::TakeOver(_, worker) => {
                    worker.as_object_mut().unwrap().extend(equipment.next().unwrap().as_object().unwrap().clone());
                }
                Event::Daemon(_, Some((_, shape))) => shape["resources"] = json!(resources.next()),
                Event::Queue(_, settings) => {
                    for name in ["max_resources", "tenant_max_resources", "guarantee"] {
                        if let (true, Some(Some(gpu))) = (settings[name].is_object(), quotas.next()) {
                            settings[name] = json!({"gpu": gpu});
                        }
                    }
                }
                _ => {}
            }
        }
        (shapes, events)
    })
}

/// Has every queue pack, mostly by `least_fragmenting`.
fn packing(history: impl Strategy<Value = History>) -> impl Strategy<Value = History> {
    history.prop_map(|(shapes, mut events)| {
        events.splice(..0, QUEUES.iter().map(|queue| Event::Queue(queue, json!({}))));
        for event in &mut events {
            if let Event::Queue(_, settings) = event
                && settings["strategy"] != "best_fit"
            {
                settings["strategy"] = "least_fragmenting".into();
            }
        }
        (shapes, events)
    })
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn units_are_packed_as_the_reference_packs_them(history in packing(with_shares(history(QUEUES, &["t"], false)))) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn contended_units_are_packed_as_the_reference_packs_them(
        history in packing(with_shares(contended_history(TEAMS, &["t"], false)))
    ) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn units_are_shared_as_the_reference_shares_them(history in with_shares(history(QUEUES, &["t"], false))) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn queues_contend_for_units_as_the_reference_has_them(history in with_shares(contended_history(TEAMS, &["t"], false))) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn tenants_contend_for_units_as_the_reference_has_them(
        history in with_shares(contended_history(&["default"], &["t", "u", "v"], false))
    ) {
        replay(history, agrees_with_the_reference());
    }

    #[test]
    fn a_new_scheduler_shares_units_beside_daemons_as_a_long_lived_one_does(
        history in with_shares(contended_history(TEAMS, &["t"], true))
    ) {
        replay(history, |pool| _ = pool.round());
    }

    #[test]
    fn on_shared_units_every_job_has_a_reason_and_preemption_ends(
        history in with_shares(contended_history(TEAMS, &["t", "u"], true)), at_once in any::<bool>()
    ) {
        preemption_ends(replay(history, leaves_no_job_without_a_reason), at_once);
    }
}
