//! Fires the schedules that are due.

use chrono_tz::Tz;
use tokio::time::Instant;

use crate::{
    Error, Result,
    cron::Cron,
    store::{
        link::Link,
        scheduler::sweeps::{self, Advance, DueSchedule, Position},
    },
};

/// Returns whether it advanced any. `position` moves first, so that a schedule whose call fails hides no other.
pub(super) async fn pass(link: &mut Link, position: &mut Option<Position>) -> Result<bool> {
    let started = Instant::now();
    let mut advanced = false;
    for schedule in sweeps::due_schedules(link, position.take().as_ref()).await? {
        *position = Some(schedule.position());
        // A bad schedule shows its error in the view, and stops no other.
        let advance =
            advance(&schedule).unwrap_or_else(|error| Advance { error: Some(error.to_string()), ..Advance::default() });
        advanced |= sweeps::advance_schedule(link, &schedule, advance).await?;
        if started.elapsed() >= schedule.pass_time.0 {
            break;
        }
    }
    Ok(advanced)
}

fn advance(schedule: &DueSchedule) -> Result<Advance> {
    let DueSchedule { cron, timezone, covered_until, now, .. } = schedule;
    let cron = Cron::parse(cron)?;
    let zone: Tz = timezone.parse().map_err(|_| Error::InvalidArgument(format!("timezone {timezone:?} is unknown")))?;

    let fire_at = cron.latest_between(*covered_until, *now, zone);
    let next_at = cron.next_after(fire_at.unwrap_or(*covered_until), zone);
    Ok(Advance { fire_at, next_at, error: next_at.is_none().then(|| "it will not fire again".to_owned()) })
}
