//! Records why each class waits, for `explain` and `demand` to read, and how each daemon stands.

use std::{
    collections::{BTreeMap, HashMap},
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    Result,
    ids::ClassId,
    placement::{DaemonReason, DaemonStatus, Verdict},
    scheduler::{mirror::Mirror, periodic::Periodic},
    store::{link::Link, scheduler::replicas},
};

/// The most verdicts in one statement, so that writing them holds up no round for long.
const WRITTEN_AT_ONCE: usize = 5_000;

pub(super) struct Verdicts {
    /// What this replica has written, so that it need write only the difference.
    recorded: HashMap<ClassId, Verdict>,
    daemons: BTreeMap<String, DaemonStatus>,
    pace: Periodic,
    /// Now and then all are written, in case a single pass or another replica has written in between.
    complete_pace: Periodic,
    limited_classes_pace: Periodic,
}

impl Verdicts {
    pub(super) fn new() -> Self {
        Self {
            recorded: HashMap::new(),
            daemons: BTreeMap::new(),
            pace: Periodic::every(Duration::from_millis(250)),
            complete_pace: Periodic::every(Duration::from_secs(30)),
            limited_classes_pace: Periodic::every(Duration::from_secs(1)),
        }
    }

    pub(super) fn are_due(&self) -> bool {
        self.pace.is_due()
    }

    /// Writes a part of what has changed, and returns whether more is left.
    pub(super) async fn record(&mut self, link: &mut Link, mirror: &mut Mirror) -> Result<bool> {
        let (started, now) = (Instant::now(), mirror.position.now);
        if self.limited_classes_pace.is_due() {
            mirror.find_limited_classes(link).await?;
            self.limited_classes_pace.done_since(started);
        }
        let pools = &mut mirror.pools.0;
        // Time alone settles a new copy, and a replica that stands by makes no round to notice.
        let awaits_copy = self.daemons.values().any(|daemon| daemon.reason == Some(DaemonReason::Starting));
        if !awaits_copy && pools.values().all(|pool| pool.is_explained) {
            return Ok(false);
        }
        let verdicts: HashMap<_, _> =
            pools.values_mut().flat_map(|pool| pool.explainer.verdicts(&mut pool.state, now)).collect();
        let daemons: BTreeMap<_, _> = pools.values().flat_map(|pool| pool.state.daemon_statuses()).collect();

        let only_kept = self.complete_pace.is_due().then(|| Vec::from_iter(verdicts.keys().copied()));
        let is_complete = only_kept.is_some();
        if is_complete {
            self.recorded.clear();
        }
        let new = verdicts.iter().filter(|(class, verdict)| self.recorded.get(class) != Some(verdict));
        let gone = self.recorded.keys().filter(|class| !verdicts.contains_key(class));
        let changes = gone.map(|class| (*class, None)).chain(new.map(|(class, verdict)| (*class, Some(verdict))));
        let part: HashMap<_, _> = changes.take(WRITTEN_AT_ONCE).collect();

        let new_daemons = (is_complete || daemons != self.daemons).then_some(&daemons);
        let unchanged = part.is_empty() && new_daemons.is_none();
        let is_written = unchanged || replicas::record_verdicts(link, &part, only_kept, new_daemons).await?;
        let is_more_left = is_written && part.len() == WRITTEN_AT_ONCE;
        if is_written {
            self.daemons = daemons;
            for (class, verdict) in part {
                match verdict {
                    Some(verdict) => self.recorded.insert(class, verdict.clone()),
                    None => self.recorded.remove(&class),
                };
            }
            pools.values_mut().for_each(|pool| pool.is_explained = !is_more_left);
            if is_complete {
                self.complete_pace.done();
            }
        }
        self.pace.done_since(started);
        Ok(is_more_left)
    }
}
