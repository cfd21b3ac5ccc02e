//! Records why each class waits, for `explain` and `demand` to read.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use tokio::time::Instant;

use super::{mirror::Mirror, periodic::Periodic};
use crate::{
    Result,
    ids::ClassId,
    placement::Verdict,
    store::{link::Link, scheduler::replicas},
};

pub(super) struct Verdicts {
    /// What this replica last wrote, so that it need write only the difference.
    recorded: HashMap<ClassId, Verdict>,
    daemon_targets: BTreeMap<String, usize>,
    pace: Periodic,
    /// Now and then all are written, in case a single pass or another replica has written in between.
    complete_pace: Periodic,
}

impl Verdicts {
    pub(super) fn new() -> Self {
        Self {
            recorded: HashMap::new(),
            daemon_targets: BTreeMap::new(),
            pace: Periodic::every(Duration::from_millis(250)),
            complete_pace: Periodic::every(Duration::from_secs(30)),
        }
    }

    pub(super) fn are_due(&self) -> bool {
        self.pace.is_due()
    }

    pub(super) async fn record(&mut self, link: &mut Link, mirror: &mut Mirror) -> Result<()> {
        let (started, now) = (Instant::now(), mirror.position.now);
        let pools = &mut mirror.pools.0;
        if pools.values().all(|pool| pool.is_explained) {
            return Ok(());
        }
        let verdicts: HashMap<_, _> =
            pools.values_mut().flat_map(|pool| pool.explainer.verdicts(&mut pool.state, now)).collect();
        let daemon_targets: BTreeMap<_, _> = pools.values().flat_map(|pool| pool.state.daemon_targets()).collect();

        let complete = self.complete_pace.is_due();
        let new = verdicts.iter().filter(|(class, verdict)| complete || self.recorded.get(class) != Some(verdict));
        let gone = self.recorded.keys().filter(|class| !verdicts.contains_key(class));
        let difference: HashMap<_, _> =
            new.map(|(class, verdict)| (*class, Some(verdict))).chain(gone.map(|class| (*class, None))).collect();

        let unchanged = !complete && difference.is_empty() && daemon_targets == self.daemon_targets;
        if unchanged || replicas::record_verdicts(link, &difference, complete, &daemon_targets).await? {
            (self.recorded, self.daemon_targets) = (verdicts, daemon_targets);
            pools.values_mut().for_each(|pool| pool.is_explained = true);
            if complete {
                self.complete_pace.done();
            }
        }
        self.pace.done_since(started);
        Ok(())
    }
}
