//! What an expression means, worked out day by day. It knows two zones: UTC and New York.

use std::collections::BTreeSet;

use chrono::{Datelike, NaiveDate, NaiveDateTime, TimeDelta, Weekday};

pub(super) const NEW_YORK: &str = "America/New_York";

pub(super) const NICKNAMES: [(&str, &str); 7] = [
    ("@YEARLY", "0 0 1 1 *"),
    ("@ANNUALLY", "0 0 1 1 *"),
    ("@MONTHLY", "0 0 1 * *"),
    ("@WEEKLY", "0 0 * * 0"),
    ("@DAILY", "0 0 * * *"),
    ("@MIDNIGHT", "0 0 * * *"),
    ("@HOURLY", "0 * * * *"),
];

/// The lowest value, the highest and their names, from the seconds to the day of the week.
pub(super) const FIELDS: [(u32, u32, &[&str]); 6] = [
    (0, 59, &[]),
    (0, 59, &[]),
    (0, 23, &[]),
    (1, 31, &[]),
    (1, 12, &["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]),
    (0, 7, &["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]),
];

const SECOND: TimeDelta = TimeDelta::seconds(1);
const HOUR: TimeDelta = TimeDelta::hours(1);

pub(super) struct Cron {
    pub in_new_york: bool,
    seconds: BTreeSet<u32>,
    minutes: BTreeSet<u32>,
    hours: BTreeSet<u32>,
    months: BTreeSet<u32>,
    days: Vec<Day>,
    weekdays: Vec<Day>,
    needs_both_days: bool,
    is_fixed_time: bool,
}

enum Day {
    Numbered(Vec<u32>),
    Last,
    WeekdayNearest(u32),
    LastWeekday,
    OfWeek(Vec<u32>, Week),
}

enum Week {
    Any,
    Nth(u32),
    Last,
}

impl Cron {
    pub(super) fn read(text: &str) -> Option<Self> {
        let mut words: Vec<&str> = text.split([' ', '\t', '\n', '\r', '\x0b', '\x0c']).collect();
        words.retain(|word| !word.is_empty());
        let zone = words.first()?.strip_prefix("TZ=").or(words[0].strip_prefix("CRON_TZ="));
        if zone.is_some_and(|zone| zone != "utc" && zone != NEW_YORK) {
            return None;
        }
        let times = words[usize::from(zone.is_some())..].join(" ").to_ascii_uppercase();
        let times = NICKNAMES.iter().find(|nickname| nickname.0 == times).map_or(times.as_str(), |nickname| nickname.1);
        let mut fields: Vec<&str> = times.split(' ').collect();
        if fields.len() == 5 {
            fields.insert(0, "0");
        }
        let [seconds, minutes, hours, days, months, weekdays] = fields.try_into().ok()?;
        let (days, weekdays) = (days.replace('?', "*"), weekdays.replace('?', "*"));
        let list = |field: &str, place| {
            let entries: Option<Vec<_>> = field.split(',').map(|entry| values(entry, place)).collect();
            Some(BTreeSet::from_iter(entries?.concat()))
        };
        Some(Self {
            in_new_york: zone == Some(NEW_YORK),
            seconds: list(seconds, 0)?,
            minutes: list(minutes, 1)?,
            hours: list(hours, 2)?,
            months: list(months, 4)?,
            days: days.split(',').map(day_of_month).collect::<Option<_>>()?,
            weekdays: weekdays
                .strip_prefix('+')
                .unwrap_or(&weekdays)
                .split(',')
                .map(day_of_week)
                .collect::<Option<_>>()?,
            needs_both_days: days.starts_with('*') || weekdays.starts_with(['*', '+']),
            is_fixed_time: ![seconds, minutes, hours].concat().contains(['*', '/']),
        })
    }

    /// Both times are in UTC.
    pub(super) fn next_firing(&self, after: NaiveDateTime) -> Option<NaiveDateTime> {
        let years = after.year() - 1..after.year() + 43;
        if !self.in_new_york {
            return self.first_reading(after + SECOND, NaiveDate::from_yo_opt(years.end, 1)?.into());
        }
        let changes = Vec::from_iter(years.flat_map(clock_changes));
        changes.windows(2).enumerate().find_map(|(index, stretch)| {
            let (start, end, is_summer) = (stretch[0], stretch[1], index % 2 == 0);
            let behind = if is_summer { HOUR * 4 } else { HOUR * 5 };
            let from = match (self.is_fixed_time, is_summer) {
                // What the clocks skip fires as they jump, and what they repeat has fired already.
                (true, true) if after < start => start - HOUR,
                (true, false) => (start + HOUR).max(after + SECOND),
                _ => start.max(after + SECOND),
            };
            Some((self.first_reading(from - behind, end - behind)? + behind).max(start))
        })
    }

    fn first_reading(&self, from: NaiveDateTime, until: NaiveDateTime) -> Option<NaiveDateTime> {
        for date in from.date().iter_days().take_while(|&date| date <= until.date()).filter(|&date| self.fires_on(date))
        {
            for &hour in self.hours.iter().filter(|&&hour| date.and_hms_opt(hour, 59, 59) >= Some(from)) {
                for &minute in self.minutes.iter().filter(|&&minute| date.and_hms_opt(hour, minute, 59) >= Some(from)) {
                    let mut readings = self.seconds.iter().filter_map(|&second| date.and_hms_opt(hour, minute, second));
                    if let Some(reading) = readings.find(|&reading| reading >= from) {
                        return (reading < until).then_some(reading);
                    }
                }
            }
        }
        None
    }

    fn fires_on(&self, date: NaiveDate) -> bool {
        let matching = || [&self.days, &self.weekdays].into_iter().filter(|days| days.iter().any(|day| day.is(date)));
        self.months.contains(&date.month()) && matching().count() > usize::from(self.needs_both_days)
    }
}

impl Day {
    fn is(&self, date: NaiveDate) -> bool {
        let (day, last) = (date.day(), u32::from(date.num_days_in_month()));
        let is_weekday = |day: &u32| date.with_day(*day).is_some_and(|date| date.weekday().number_from_monday() <= 5);
        match self {
            Self::Numbered(days) => days.contains(&day),
            Self::Last => day == last,
            Self::WeekdayNearest(wanted) => {
                let near = (wanted.saturating_sub(2)..=wanted + 2).filter(is_weekday);
                *wanted <= last && near.min_by_key(|day| day.abs_diff(*wanted)) == Some(day)
            }
            Self::LastWeekday => (1..=last).rfind(is_weekday) == Some(day),
            Self::OfWeek(weekdays, week) => {
                weekdays.iter().any(|weekday| weekday % 7 == date.weekday().num_days_from_sunday())
                    && match week {
                        Week::Any => true,
                        Week::Nth(nth) => day.div_ceil(7) == *nth,
                        Week::Last => last - day < 7,
                    }
            }
        }
    }
}

/// When summer time begins and ends, in UTC, by the rules since 2007.
pub(super) fn clock_changes(year: i32) -> [NaiveDateTime; 2] {
    [(3, 2, 7), (11, 1, 6)].map(|(month, nth, hour)| {
        NaiveDate::from_weekday_of_month_opt(year, month, Weekday::Sun, nth).unwrap().and_hms_opt(hour, 0, 0).unwrap()
    })
}

fn day_of_month(entry: &str) -> Option<Day> {
    Some(match (entry, entry.strip_suffix('W')) {
        ("L", _) => Day::Last,
        ("LW", _) => Day::LastWeekday,
        (_, Some(day)) => Day::WeekdayNearest(number(day, 1, 31)?),
        (_, None) => Day::Numbered(values(entry, 3)?),
    })
}

fn day_of_week(entry: &str) -> Option<Day> {
    let (days, week) = match (entry.strip_suffix("#L").or(entry.strip_suffix('L')), entry.split_once('#')) {
        (Some(days), _) => (days, Week::Last),
        (None, Some((days, nth))) => (days, Week::Nth(number(nth, 1, 5)?)),
        (None, None) => (entry, Week::Any),
    };
    Some(Day::OfWeek(values(days, 5)?, week))
}

fn values(entry: &str, place: usize) -> Option<Vec<u32>> {
    let (lowest, highest, names) = FIELDS[place];
    let value =
        |word| number(word, lowest, highest).or_else(|| Some((lowest..).zip(names).find(|name| *name.1 == word)?.0));
    let (range, step) = match entry.split_once('/') {
        Some((range, step)) => (range, Some(number(step, 1, if place == 5 { 7 } else { highest - lowest + 1 })?)),
        None => (entry, None),
    };
    let (first, last) = match range.split_once('-') {
        Some((first, "SUN")) if place == 5 && value(first)? > 0 => (value(first)?, 7),
        Some((first, last)) => (value(first)?, value(last)?),
        None if range == "*" || range.is_empty() && step.is_some() => (lowest, highest),
        None => (value(range)?, if step.is_some() { highest } else { value(range)? }),
    };
    (first <= last).then(|| (first..=last).step_by(step.unwrap_or(1) as usize).collect())
}

fn number(word: &str, lowest: u32, highest: u32) -> Option<u32> {
    word.parse().ok().filter(|number| !word.starts_with('+') && (lowest..=highest).contains(number))
}
