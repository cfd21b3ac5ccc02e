//! Cron expressions, for the client that checks them and the scheduler that fires them.

use chrono::{DateTime, SubsecRound, Utc};
use chrono_tz::Tz;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};

use crate::{Error, Result};

/// Each field's name, and the values that it takes.
const FIELDS: [(&str, &str); 6] = [
    ("second", "0 to 59"),
    ("minute", "0 to 59"),
    ("hour", "0 to 23"),
    ("day of the month", "1 to 31"),
    ("month", "1 to 12 or JAN to DEC"),
    ("day of the week", "0 to 7 or SUN to SAT"),
];

pub(crate) struct Cron(croner::Cron);

impl Cron {
    /// Takes five fields, or six with seconds first, that name at least one time.
    pub(crate) fn parse(expression: &str) -> Result<Self> {
        let refuse = |cause: &dyn std::fmt::Display| Error::InvalidArgument(format!("cron {expression:?} {cause}"));
        let fields: Vec<_> = expression.split_whitespace().collect();
        if !matches!(fields.len(), 5 | 6) {
            return Err(refuse(&format_args!("has {} fields; it needs five, or six with seconds first", fields.len())));
        }
        let cron = Self(parser().parse(expression).map_err(|error| {
            refuse(&format_args!("is not valid: {}", bad_field(&fields).unwrap_or_else(|| error.to_string())))
        })?);
        match cron.next_after(DateTime::UNIX_EPOCH, Tz::UTC) {
            Some(_) => Ok(cron),
            None => Err(refuse(&"names a date that never comes")),
        }
    }

    pub(crate) fn next_after(&self, time: DateTime<Utc>, zone: Tz) -> Option<DateTime<Utc>> {
        let start = time.trunc_subsecs(0).with_timezone(&zone);
        self.0.find_next_occurrence(&start, false).ok().map(|next| next.to_utc())
    }

    /// The latest firing later than `after` and no later than `until`.
    pub(crate) fn latest_between(&self, after: DateTime<Utc>, until: DateTime<Utc>, zone: Tz) -> Option<DateTime<Utc>> {
        let first_after = |time| self.next_after(time, zone).filter(|firing| *firing <= until);
        let mut latest = first_after(after)?;
        // Halving the gap, so that a year's outage of an every-second schedule takes some 25 steps.
        let mut none_after = until;
        while let Some(next) = first_after(latest) {
            let middle = next + (none_after - next) / 2;
            latest = first_after(middle).unwrap_or_else(|| {
                none_after = middle;
                next
            });
        }
        Some(latest)
    }
}

fn parser() -> CronParser {
    CronParser::builder()
        .seconds(Seconds::Optional)
        .year(Year::Disallowed)
        .sloppy_ranges(true)
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build()
}

/// The parser does not say which field it refuses, so each is tried among wildcards.
fn bad_field(fields: &[&str]) -> Option<String> {
    (FIELDS.len() - fields.len()..).zip(fields).find_map(|(place, field)| {
        let mut alone = ["*"; FIELDS.len()];
        alone[place] = field;
        parser().parse(&alone.join(" ")).err()?;
        let (name, values) = FIELDS[place];
        Some(format!("the {name} is {field:?}; write *, a list, a range or a step, with values {values}"))
    })
}

#[cfg(test)]
mod tests {
    use chrono::{TimeDelta, Timelike};
    use chrono_tz::{America::New_York, Australia::Lord_Howe, Europe::Berlin};

    use super::*;

    /// The days around each change of the clocks in 2027, as the start of a window of three days.
    const CHANGES: [(Tz, &str); 6] = [
        (New_York, "2027-03-13T05:00:00Z"),
        (New_York, "2027-11-06T04:00:00Z"),
        (Berlin, "2027-03-26T23:00:00Z"),
        (Berlin, "2027-10-29T22:00:00Z"),
        (Lord_Howe, "2027-04-02T13:00:00Z"),
        (Lord_Howe, "2027-10-01T13:30:00Z"),
    ];

    fn time(text: &str) -> DateTime<Utc> {
        text.parse().unwrap()
    }

    /// The firings that a scheduler makes if it looks once a minute for 70 hours.
    fn firings(expression: &str, zone: Tz, start: DateTime<Utc>) -> Vec<DateTime<Utc>> {
        let cron = Cron::parse(expression).unwrap();
        let mut fired = vec![];
        for minute in 1..70 * 60 {
            let covered_until = fired.last().copied().unwrap_or(start);
            fired.extend(cron.latest_between(covered_until, start + TimeDelta::minutes(minute), zone));
        }
        fired
    }

    #[test]
    fn a_fixed_time_fires_once_a_day_across_a_change_of_the_clocks() {
        for (zone, start) in CHANGES {
            for expression in ["30 1 * * *", "30 2 * * *", "15 2 * * *", "45 1 * * *"] {
                let mut days: Vec<_> = firings(expression, zone, time(start));
                assert_eq!(days.len(), 3, "{expression} in {zone} from {start}: {days:?}");
                days.dedup_by_key(|firing| firing.with_timezone(&zone).date_naive());
                assert_eq!(days.len(), 3, "{expression} in {zone} from {start} fired twice on one day");
            }
        }
    }

    #[test]
    fn an_interval_keeps_its_pace_across_a_change_of_the_clocks() {
        for (zone, start) in CHANGES {
            let fired = firings("*/15 * * * *", zone, time(start));
            assert_eq!(fired.len(), 70 * 4 - 1, "in {zone} from {start}");
            assert!(fired.windows(2).all(|pair| pair[1] - pair[0] == TimeDelta::minutes(15)), "in {zone} from {start}");
        }
    }

    #[test]
    fn only_the_latest_missed_firing_is_made_up() {
        let (stopped, back) = (time("2026-01-01T00:00:00.5Z"), time("2027-06-01T12:34:56.7Z"));
        let latest = |expression| Cron::parse(expression).unwrap().latest_between(stopped, back, Berlin);
        assert_eq!(latest("* * * * * *"), back.with_nanosecond(0));
        assert_eq!(latest("* * 9 * * *"), Some(time("2027-06-01T07:59:59Z")));
        assert_eq!(latest("0 0 29 2 *"), None);
    }

    #[test]
    fn a_bad_expression_is_refused_with_its_cause() {
        for (expression, cause) in [
            ("* * * *", "4 fields"),
            ("61 * * * *", r#"the minute is "61""#),
            ("61 * * * * *", r#"the second is "61""#),
            ("0 24 * * *", "0 to 23"),
            ("0 0 * * 9", r#"the day of the week is "9""#),
            ("0 0 30 2 *", "never comes"),
        ] {
            let error = Cron::parse(expression).err().unwrap().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
