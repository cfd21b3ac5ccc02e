//! What can happen to a pool in a history.

use proptest::sample::Index;
use serde_json::Value;

use super::services;
use crate::placement::{Condition, Fairness, Labels, Restart, RunEnd, SECOND, tests::harness::pool::Pool};

/// The shapes that its jobs and daemons have, and its events.
pub type History = (Vec<Value>, Vec<Event>);

#[derive(Clone, Debug)]
pub enum Event {
    Register(&'static str, Value),
    TakeOver(&'static str, Value),
    /// One of the lives goes offline, also one that was taken over.
    Evict(Index),
    Relabel(&'static str, Labels),
    Prefetch(&'static str, u32),
    Become(&'static str, Condition, bool),
    /// So many jobs of one of the history's shapes.
    Enqueue(usize, Index, Value),
    Cancel(Index),
    Finish(Index),
    Fail(Index),
    TellToStop(Index),
    /// All that were told to stop end.
    GiveWay,
    /// One of the jobs that have held room gets another priority.
    UpdateHolder(Index, i32),
    LockHolders(bool),
    Pool(Fairness, i64),
    Unbind,
    Queue(&'static str, Value),
    Daemon(&'static str, Option<(Restart, Value)>),
    Service(services::Change),
    Sweep(RunEnd),
    Pass(i64),
    /// A plan that the database refuses.
    Refused,
    Explain,
    Remember,
    Round,
}

/// Takes a new pool through a history. `round` runs and checks each round.
pub fn replay((shapes, events): History, mut round: impl FnMut(&mut Pool)) -> Pool {
    let mut pool = Pool::default();
    pool.configure(|settings| settings.reserve_after = 2 * SECOND);
    for (revision, event) in (0..).zip(events) {
        let (now, queued, holdings) = (pool.database.now, &pool.database.queued, &pool.database.holdings);
        match event {
            Event::Relabel(name, _) | Event::Prefetch(name, _) | Event::Become(name, ..)
                if pool.database.live(name).is_none() => {}
            Event::Cancel(_) if queued.is_empty() => {}
            Event::Finish(_) | Event::Fail(_) | Event::TellToStop(_) if holdings.is_empty() => {}
            Event::Register(name, spec) => pool.worker(name, spec),
            Event::TakeOver(name, spec) => pool.take_over(name, spec),
            Event::Evict(index) => pool.end_life(index.get(&pool.database.workers).id),
            Event::Relabel(name, labels) => pool.change(name, |worker| worker.labels = labels),
            Event::Prefetch(name, slots) => pool.change(name, |worker| worker.prefetch = slots),
            Event::Become(name, to, busy) => pool.change(name, |it| (it.condition, it.overloaded) = (to, busy)),
            Event::Enqueue(count, shape, mut class) => {
                class.as_object_mut().unwrap().extend(shape.get(&shapes).as_object().unwrap().clone());
                pool.enqueue_many(count, class);
            }
            Event::Cancel(index) => pool.cancel(*queued.keys().nth(index.index(queued.len())).unwrap()),
            Event::Finish(index) => pool.release(index.get(holdings).assignment),
            Event::Fail(index) => pool.fail(index.get(holdings).assignment),
            Event::TellToStop(index) => pool.tell_to_stop(index.get(holdings).job),
            Event::GiveWay => pool.give_way(),
            Event::UpdateHolder(index, priority) => {
                let holders =
                    Vec::from_iter(pool.database.held_rooms().into_keys().filter(|job| queued.contains_key(job)));
                if !holders.is_empty() {
                    pool.set_priority(*index.get(&holders), priority);
                }
            }
            Event::LockHolders(locks) => pool.lock_holders(locks),
            Event::Pool(fairness, after) => {
                pool.configure(|pool| (pool.fairness, pool.reserve_after) = (fairness, after))
            }
            Event::Unbind => pool.unbind("a"),
            Event::Queue(name, settings) => pool.queue(name, settings),
            Event::Daemon(name, Some((restart, shape))) => pool.daemon(name, revision, restart, shape),
            Event::Daemon(name, None) => pool.configure(|pool| pool.daemons.retain(|daemon| daemon.name != name)),
            Event::Service(change) => change.apply(&shapes, &mut pool),
            Event::Sweep(end) => pool.sweep(end),
            Event::Pass(time) => pool.pass(time),
            Event::Refused => _ = pool.state.plan(now, 1),
            Event::Explain => _ = pool.verdicts(),
            Event::Remember => pool.state.remember(pool.database.memory()),
            Event::Round => round(&mut pool),
        }
    }
    pool
}
