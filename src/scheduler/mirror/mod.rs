//! A replica's picture of the database: loaded once, and then kept current from the feed.
//!
//! Events only say what to load again, and loads read the present, so applying something twice does no harm. After
//! an error the picture may have holes, and is dropped.

pub(super) mod changes;
mod classes;
mod families;
mod shapes;
mod workers;

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use self::{
    changes::{ChangedClasses, Changes},
    shapes::RecentShapes,
};
use super::{observer::observe_ends, periodic::Periodic, replica::Replica, rounds::turns::Turn};
use crate::{
    Result,
    ids::{JobId, ReplicaId, WorkerId},
    placement::{Explainer, Micros, PoolSettings, PoolState},
    store::{
        link::Link,
        scheduler::{
            feed::{self, Position},
            load::{self, Impairment},
            sweeps,
        },
    },
};

/// How often to look for workers that time has changed, which no event announces. A commit checks its own workers.
const LOOK_AT_WORKERS: Duration = Duration::from_millis(500);
/// How often to look for the end of a lock on a queue item, which no event announces either.
const LOOK_AT_LOCKS: Duration = Duration::from_millis(250);

pub(super) struct Mirror {
    pub(super) position: Position,
    pub(super) pools: Pools,
    /// When the latest round of any replica committed, and whose it was.
    pub(super) latest_round: Option<(Micros, ReplicaId)>,
    /// Jobs that may have finished without their dependants knowing.
    pub(super) unsettled_parents: Vec<JobId>,
    pub(super) impairments_pace: Periodic,
    /// Set after a commit that may have met locked queue items.
    pub(super) expect_locks: bool,
    /// Only for queues outside the default pool.
    pool_of_queue: HashMap<String, String>,
    impairments: HashMap<WorkerId, Impairment>,
    undescribed: ChangedClasses,
    recent_shapes: RecentShapes,
    passed_over: ChangedClasses,
    passed_over_pace: Periodic,
}

#[derive(Default)]
pub(super) struct Pools(pub(super) BTreeMap<String, Pool>);

#[derive(Default)]
pub(super) struct Pool {
    pub(super) state: PoolState,
    pub(super) explainer: Explainer,
    /// Nothing has changed since a plan came out empty.
    pub(super) is_planned: bool,
    pub(super) turn: Turn,
    /// When time alone could lead to another plan.
    pub(super) revisit_at: Option<Micros>,
    /// Nothing has changed since its verdicts were recorded.
    pub(super) is_explained: bool,
    /// No other replica's round has added to the planner's memory since it was loaded.
    has_current_memory: bool,
}

impl Pool {
    /// Calls for a new plan and new verdicts.
    pub(super) fn mark_changed(&mut self) {
        (self.is_planned, self.is_explained) = (false, false);
    }

    pub(super) fn change(&mut self) -> &mut PoolState {
        self.mark_changed();
        &mut self.state
    }
}

impl Pools {
    fn named(&mut self, name: &str) -> &mut Pool {
        self.0.entry(name.to_owned()).or_default()
    }
}

impl Mirror {
    pub(super) async fn load(link: &mut Link) -> Result<Self> {
        let mut mirror = Self {
            position: feed::open(link).await?,
            pools: Pools::default(),
            latest_round: None,
            unsettled_parents: sweeps::unsettled_parents(link).await?,
            impairments_pace: Periodic::every(LOOK_AT_WORKERS),
            expect_locks: false,
            pool_of_queue: HashMap::new(),
            impairments: HashMap::new(),
            undescribed: ChangedClasses::default(),
            recent_shapes: RecentShapes::default(),
            passed_over: ChangedClasses::default(),
            passed_over_pace: Periodic::every(LOOK_AT_LOCKS),
        };
        let settings = load::settings(link).await?;
        mirror.pool_of_queue = pool_of_queue(&settings);
        mirror.configure(settings);
        mirror.load_all_workers(link).await?;
        mirror.list_families(link).await?;
        Ok(mirror)
    }

    /// Applies what has happened since the last call. False if that is not possible, and everything must be loaded anew.
    pub(super) async fn catch_up(&mut self, link: &mut Link, replica: &Replica) -> Result<bool> {
        let Some(events) = feed::read(link, &mut self.position).await? else { return Ok(false) };
        let changes = Changes::from_iter(events);
        if changes.sweep_wanted {
            replica.sweep_wanted.notify_one();
        }
        if changes.settings {
            let settings = load::settings(link).await?;
            if pool_of_queue(&settings) != self.pool_of_queue {
                return Ok(false);
            }
            self.configure(settings);
        }

        self.load_holdings(link, changes.assigned).await?;
        self.reload_workers(link, changes.workers).await?;
        if let Some(observer) = &replica.observer {
            observe_ends(&**observer, link, &changes.ended).await?;
        }
        for stopping in changes.stopping {
            self.pools.named(&stopping.pool).change().mark_stopping(stopping.worker, &stopping.assignments);
        }
        for ended in changes.ended {
            self.pools.named(&ended.pool).change().release(ended.worker, &ended.assignments);
        }
        if !changes.bindings.is_empty() {
            for homes in load::homes(link, changes.bindings).await? {
                self.pools.named(&homes.pool).change().bind(&homes.sticky_key, homes.workers);
            }
        }
        for pool in changes.pools_with_rounds {
            self.pools.named(&pool).has_current_memory = false;
        }
        for (name, pool) in self.pools.0.iter_mut().filter(|(_, pool)| !pool.has_current_memory) {
            pool.change().remember(load::memory(link, name).await?);
            pool.has_current_memory = true;
        }
        self.refresh_classes(link, changes.classes).await?;

        self.latest_round = self.latest_round.max(changes.latest_round);
        self.unsettled_parents.extend(changes.parents);
        Ok(true)
    }

    fn pool_serving(&mut self, queue: &str) -> &mut Pool {
        self.pools.named(self.pool_of_queue.get(queue).map_or(DEFAULT_POOL, String::as_str))
    }

    fn configure(&mut self, settings: HashMap<String, PoolSettings>) {
        for (name, settings) in settings {
            let pool = self.pools.named(&name);
            pool.change().configure(settings);
            // A longer rate period brings older grants into play.
            pool.has_current_memory = false;
        }
    }
}

const DEFAULT_POOL: &str = "default";

fn pool_of_queue(settings: &HashMap<String, PoolSettings>) -> HashMap<String, String> {
    let others = settings.iter().filter(|(pool, _)| *pool != DEFAULT_POOL);
    others.flat_map(|(pool, settings)| settings.queues.keys().map(|queue| (queue.clone(), pool.clone()))).collect()
}
