//! Why a class waits. The rules decide, as they do in a round; this module only puts their answers into words.

mod daemons;
mod homes;
mod limits;
mod mismatch;
mod no_room;
mod rack;
mod sharing;
mod words;

use serde_json::json;
use uuid::Uuid;

use self::{sharing::WaitingJob, words::verdict};
use super::{
    FamilyId, Map, Micros, PoolState, Reason, Verdict,
    backlog::{Class, Rest, ShapeKey, ShapeState, Shapes},
    fleet::{Room, WorkerStateManager},
    round::Round,
    rules::{Homes, Limit, Limits, unit_sizes},
    running::{Running, Terms},
};
use crate::ids::ClassId;

/// Remembers what was found about each shape for as long as the fleet stays as it was.
#[derive(Debug, Default)]
pub struct Explainer {
    mismatches: VerdictCache,
    lacks_of_room: VerdictCache,
}

#[derive(Debug, Default)]
struct VerdictCache {
    by_shape: Map<Uuid, Option<Verdict>>,
    /// The state of the fleet that they are about.
    version: u64,
}

impl VerdictCache {
    fn expire(&mut self, version: u64, shapes: &Shapes) {
        if std::mem::replace(&mut self.version, version) != version || self.by_shape.len() > 2 * shapes.count() {
            self.by_shape.clear();
        }
    }

    fn get_or(&mut self, shape: Uuid, find: impl FnOnce() -> Option<Verdict>) -> Option<Verdict> {
        self.by_shape.entry(shape).or_insert_with(find).clone()
    }
}

impl Explainer {
    /// Why each class waits that would have jobs left after a round now.
    ///
    /// A family with unread jobs has a verdict under its start, which counts for each class that has none of its own. If
    /// amounts vary, that one is for the least, and one under its end is for the most.
    pub fn verdicts(&mut self, pool: &mut PoolState, now: Micros) -> Vec<(ClassId, Verdict)> {
        let round = Round::run(pool, now, 0);
        // Before the round ends, so that its reservations stand.
        let mut verdicts = self.of_classes_left(round.pool, now);
        verdicts.extend(of_classes_held(&round));
        round.finish();
        verdicts
    }

    fn of_classes_left(&mut self, pool: &mut PoolState, now: Micros) -> Vec<(ClassId, Verdict)> {
        self.mismatches.expire(pool.fleet.catalog_version(), &pool.shapes);
        self.lacks_of_room.expire(pool.fleet.changes().end(), &pool.shapes);
        let PoolState { backlog, shapes, fleet, running, limits, homes, .. } = pool;
        let mut judge = Judge { explainer: self, shapes, fleet, running, limits, homes, now };

        let mut of_families = Map::default();
        for rest in backlog.families.rests() {
            of_families.extend(judge.unread_jobs(rest, &backlog[rest.stand_in]));
        }
        let waiting = backlog.classes().filter(|class| class.first_id().is_some() && !class.is_stand_in);
        let mut verdicts: Vec<_> = waiting
            .filter_map(|class| Some((class.id, judge.first_reason(class, class.shape, false)?)))
            .filter(|(class, verdict)| of_families.get(&FamilyId::of(*class).start()) != Some(verdict))
            .collect();
        verdicts.extend(of_families);
        verdicts
    }
}

/// The parts of a pool that verdicts are found from.
struct Judge<'a> {
    explainer: &'a mut Explainer,
    shapes: &'a mut Shapes,
    fleet: &'a WorkerStateManager,
    running: &'a Running,
    limits: &'a mut Limits,
    homes: &'a Homes,
    now: Micros,
}

impl Judge<'_> {
    /// Why a job of the class waits if it has this shape. Only the largest of a family has another than its class's.
    fn first_reason(&mut self, class: &Class, shape: ShapeKey, amounts_vary: bool) -> Option<Verdict> {
        let Self { fleet, running, homes, now, .. } = *self;
        let state = &self.shapes[shape];
        let (id, members) = (state.shape.id, state.shape.members());
        let largest = (shape != class.shape).then(|| Terms { need: state.need.clone(), ..Terms::clone(&class.terms) });
        let terms = largest.as_ref().unwrap_or(&class.terms);
        let (counted, on_smaller_units) = by_unit_sizes(terms, state, fleet, running);
        let terms = counted.as_ref().unwrap_or(terms);
        let headroom = self.limits.headroom(terms, members, class.concurrency_limit, &state.queue, running, now);
        let limit = headroom.reached().next();
        let job = WaitingJob { terms, members, amounts_vary };
        // What no job's end could mend comes first, so that such a job is not taken as demand for more workers.
        let lasting = match limit {
            Some(Limit::Paused) => None,
            _ => sharing::above_quota(job, running)
                .or_else(|| self.explainer.mismatches.get_or(id, || mismatch::find(state, fleet))),
        };
        lasting
            .or_else(|| Some(limits::at_limit(limit?, job, state, running)))
            .or_else(|| homes::away_from_home(class, self.shapes, homes, fleet, now))
            .or_else(|| self.explainer.lacks_of_room.get_or(id, || without_room(shape, self.shapes, fleet)))
            .or_else(|| sharing::only_on_small_units(WaitingJob { terms: on_smaller_units.as_ref()?, ..job }, running))
    }

    /// The verdict under a family's start and, if it helps to judge the jobs in between, the one under its end.
    fn unread_jobs(&mut self, rest: Rest, stand_in: &Class) -> Vec<(ClassId, Verdict)> {
        let (family, amounts_vary) = (rest.from.family(), rest.largest.is_some());
        let mut verdict_on = |shape: ShapeKey| {
            let found = self.first_reason(stand_in, shape, amounts_vary).unwrap_or_else(behind_others);
            let amounts = amounts_vary.then(|| words::numbers(&Room { slots: 0, ..self.shapes[shape].need.clone() }));
            Verdict { amounts, ..found }
        };
        let least = verdict_on(stand_in.shape);
        let most = rest.largest.map(|shape| (shape, verdict_on(shape))).filter(|(shape, most)| match most.reason {
            Reason::TooLarge => {
                mismatch::has_one_limit(&self.shapes[*shape], &self.shapes[stand_in.shape].need, self.fleet)
            }
            // If the least is too large, the most fits only as a whole number of units, which no job of the family asks for.
            _ => least.reason != Reason::TooLarge,
        });
        [(family.start(), least)].into_iter().chain(most.map(|(_, most)| (family.end(), most))).collect()
    }
}

/// How quotas count a share by memory: on the smallest units that they allow, and on the largest that they do not.
fn by_unit_sizes(
    terms: &Terms,
    state: &ShapeState,
    fleet: &WorkerStateManager,
    running: &Running,
) -> (Option<Terms>, Option<Terms>) {
    let ways = unit_sizes::ways(state, fleet);
    let allowed = unit_sizes::widest_allowed(&ways, terms, state.shape.members(), running);
    // If none is, the largest come closest.
    let allowed = allowed.unwrap_or(ways.len().saturating_sub(1));
    let counted = |way: usize| Some(terms.counted_by(ways.get(way)?.clone()));
    (counted(allowed), allowed.checked_sub(1).and_then(counted))
}

/// The verdicts on the classes of which every job has held room.
fn of_classes_held(round: &Round<'_>) -> Map<ClassId, Verdict> {
    let mut verdicts = Map::default();
    for hold in round.holds.iter().filter(|hold| round.pool.backlog[hold.class].first_id().is_none()) {
        let class = round.pool.backlog[hold.class].id;
        if hold.is_stored {
            verdicts.entry(class).or_insert_with(|| sharing::preempting(round.awaited_by(hold.item.job)));
        } else {
            verdicts.insert(class, sharing::being_freed());
        }
    }
    verdicts
}

fn behind_others() -> Verdict {
    verdict(Reason::Pending, "no round has come to it yet".into(), json!({}))
}

fn without_room(shape: ShapeKey, shapes: &mut Shapes, fleet: &WorkerStateManager) -> Option<Verdict> {
    shapes.with_room(shape, fleet).is_none().then(|| no_room::describe(&shapes[shape], shapes.count(), fleet))
}
