//! Fires the schedules that are due.

use chrono_tz::Tz;

use crate::{
    Error, Result,
    cron::Cron,
    store::{
        link::Link,
        scheduler::sweeps::{self, Advance, DueSchedule},
    },
};

pub(super) async fn sweep(link: &mut Link) -> Result<i64> {
    let mut advanced = 0;
    for schedule in sweeps::due_schedules(link).await? {
        // A bad schedule shows its error in the view, and stops no other.
        let advance =
            advance(&schedule).unwrap_or_else(|error| Advance { error: Some(error.to_string()), ..Advance::default() });
        advanced += i64::from(sweeps::advance_schedule(link, &schedule, advance).await?);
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
