//! Verdicts on a sticky job that waits for its home.

use serde_json::json;

use super::words::{self, verdict};
use crate::placement::{
    Micros, Obstacle, Reason, Verdict,
    backlog::{Class, Shapes},
    fleet::{Horizon, WorkerStateManager},
    rules::{Home, Homes, Unfit},
};

pub fn away_from_home(
    class: &Class,
    shapes: &Shapes,
    homes: &Homes,
    fleet: &WorkerStateManager,
    now: Micros,
) -> Option<Verdict> {
    let (sticky, state) = (class.stickiness.as_ref()?, &shapes[class.shape]);
    let home = homes.home(sticky, state, fleet);
    if !home.is_awaited(sticky, class.head().map_or(now, |item| item.ready_at), now) {
        return None;
    }
    let names = homes.names(sticky);
    let name = home.worker().map(|worker| &fleet[worker].name).or(names.first())?;
    let (fault, obstacle): (_, fn(_) -> _) = match home {
        Home::Anywhere | Home::Eligible(_) => return None,
        Home::Full(worker)
            if sticky.hard && !fleet[worker].fits(&state.need, Horizon::OnceJobsEndIfNothingWithheld) =>
        {
            ("has no room beside its daemons", Obstacle::Daemons)
        }
        Home::Full(worker) if fleet[worker].fits(&state.need, Horizon::Now) => {
            ("has no room for the other members in its rack", Obstacle::HomeFull)
        }
        Home::Full(worker) if fleet[worker].has_only_split_room(&state.need) => {
            ("has room, but split over units", Obstacle::HomeFull)
        }
        Home::Full(_) => ("has no room", Obstacle::HomeFull),
        Home::Unfit(Unfit::Offline) => ("is not online", Obstacle::HomeOffline),
        Home::Unfit(Unfit::Mismatched) => ("does not match the job's kind, queue or requirements", Obstacle::HomeUnfit),
        Home::Unfit(Unfit::TooSmall) => ("is too small for the job", Obstacle::HomeUnfit),
        Home::Unfit(Unfit::NotReady) => ("is draining, unhealthy or paused", Obstacle::NotReady),
        Home::Unfit(Unfit::RackTooSmall) => {
            ("is in a rack whose ready workers could not hold the gang", Obstacle::HomeUnfit)
        }
    };
    let shortfall = match home {
        Home::Full(worker) => words::numbers(&fleet[worker].shortfall(&state.need, Horizon::Now)),
        _ => json!({}),
    };
    let waits = if sticky.hard { "waits" } else { "waits out sticky_wait" };
    let detail = match names {
        [_] => format!("{waits} for worker {name}, which {fault}"),
        _ => format!("{waits} for one of the workers {}; {name} {fault}", words::list(names)),
    };
    Some(verdict(Reason::Sticky, detail, shortfall).because_of(Some(obstacle(name.clone()))))
}
