//! How many of the waiting jobs lack nothing but a worker, by the rules that a round applies.

use std::{borrow::Cow, cmp::Reverse, collections::BTreeMap, slice, sync::Arc};

use indexmap::IndexMap;
use serde::Deserialize;

use crate::{
    ids::JobId,
    placement::{
        Anchor, ClassSpec, Micros, Name, PoolState, Shape, Stickiness,
        fleet::Size,
        rules::{Home, unit_sizes},
        running::Terms,
    },
};

/// A class with jobs that are ready to run.
#[derive(Clone, Debug, Deserialize)]
pub struct WaitingClass {
    pub spec: ClassSpec,
    /// The worker names that its sticky key is bound to.
    #[serde(default)]
    pub homes: Vec<Name>,
    pub jobs: u32,
    pub first_job: JobId,
    /// When the oldest of its jobs became ready.
    pub since: Micros,
    /// A scheduler has recorded that the room which these jobs could use is kept for another job.
    pub reserved: bool,
}

/// Jobs of one shape that would start on any worker with room.
pub struct Demand<'a> {
    pub shape: Cow<'a, Shape>,
    pub reserved: bool,
    pub jobs: u64,
}

/// Shares out the headroom of limits among `classes`, the most urgent first, and sums it up by shape.
pub fn startable<'a>(
    mut classes: Vec<&'a WaitingClass>,
    new_worker: &Size,
    pool: &mut PoolState,
    now: Micros,
) -> Vec<Demand<'a>> {
    classes.sort_by_key(|class| (Reverse(class.spec.priority), class.first_job));
    // It counts the jobs that are taken to start against rate limits and quotas.
    pool.running.keep_ledger(&pool.settings);
    let mut homes_to_come = BTreeMap::<Name, u32>::new();
    let mut by_shape = IndexMap::new();
    for class in classes {
        let WaitingClass { spec, reserved, .. } = class;
        let (terms, queue) = (Arc::new(Terms::of_class(spec)), pool.settings.queue(&spec.shape.queue));
        let members = spec.shape.members();
        let (terms, shape) = on_allowed_units(terms, &spec.shape, new_worker, pool);
        let headroom = pool.limits.headroom(&terms, members, spec.concurrency_limit, &queue, &pool.running, now);
        let allowed = class.jobs.min(headroom.jobs().try_into().unwrap_or(u32::MAX));
        let jobs = match spread(class, &terms, pool, now) {
            Spread::Anywhere => allowed,
            Spread::OnlyHomes => 0,
            Spread::NewHomes(key, most) => {
                let counted = homes_to_come.entry(key).or_default();
                let jobs = allowed.min(most.saturating_sub(*counted));
                *counted += jobs;
                jobs
            }
        };
        if jobs == 0 {
            continue;
        }
        pool.running.anticipate(class.first_job, &terms, members, jobs.into());
        let (id, empty) = (shape.id, Demand { shape, reserved: *reserved, jobs: 0 });
        by_shape.entry((id, *reserved)).or_insert(empty).jobs += u64::from(jobs);
    }
    by_shape.into_values().collect()
}

/// Counts a share by memory by the smallest units on which quotas allow it, and keeps it from smaller ones.
fn on_allowed_units<'a>(
    terms: Arc<Terms>,
    shape: &'a Shape,
    new_worker: &Size,
    pool: &PoolState,
) -> (Arc<Terms>, Cow<'a, Shape>) {
    let (catalog, queue) = (pool.fleet.catalog(), pool.settings.queue(&shape.queue));
    if !unit_sizes::matter_to(&terms.need, &queue) {
        return (terms, Cow::Borrowed(shape));
    }
    let matching = catalog.matching(shape);
    let ways =
        unit_sizes::ways_among(&terms.need, &queue, &Vec::from_iter(catalog.sizes(&matching).chain([new_worker])));
    match ways.get(unit_sizes::widest_allowed(&ways, &terms, shape.members(), &pool.running).unwrap_or(0)) {
        Some(way) => (terms.on_units_of(way.clone()), Cow::Owned(shape.on_units_of(way))),
        None => (terms, Cow::Borrowed(shape)),
    }
}

/// How far stickiness lets the jobs of a class spread over new workers.
enum Spread {
    Anywhere,
    OnlyHomes,
    /// So many jobs with this sticky key choose a home each, and the rest wait for those.
    NewHomes(Name, u32),
}

fn spread(class: &WaitingClass, terms: &Terms, pool: &PoolState, now: Micros) -> Spread {
    let sticky = Stickiness::of(&class.spec).filter(|sticky| sticky.waits_for_room(class.since, now));
    let Some(sticky) = sticky else { return Spread::Anywhere };
    let names = match &sticky.anchor {
        Anchor::Key(_) => class.homes.as_slice(),
        Anchor::Worker(name) => slice::from_ref(name),
    };
    let homes = names.iter().map(|name| Home::named(name, &class.spec.shape, &terms.need, &pool.fleet));
    // Homes with room count too: a new worker could only help the jobs that find them full.
    match (sticky.homes.saturating_sub(homes.filter(|home| home.is_kept(&sticky)).count()), sticky.key()) {
        (0, _) => Spread::OnlyHomes,
        (more, Some(key)) => Spread::NewHomes(key.clone(), more as u32),
        (_, None) => Spread::Anywhere,
    }
}
