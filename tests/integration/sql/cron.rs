//! When cron expressions fire.

use chrono::{DateTime, TimeDelta, Utc};
use croner::parser::{CronParser, Seconds, Year};

use super::*;

/// The first firings after a time, as "2027-03-14 07:00:00" in UTC.
async fn firings(db: &Db, cron: &str, zone: &str, after: &str, count: usize) -> Vec<Value> {
    db.column(format!(
        "with recursive firing (n, at, cron) as (
             select 0, timestamptz '{after}', slotwise._parse_cron('{cron}', false)
             union all
             select n + 1, slotwise._next_firing(cron, '{zone}', at), cron from firing where n < {count}
         )
         select to_char(at at time zone 'UTC', 'YYYY-MM-DD HH24:MI:SS') from firing where n > 0 order by n"
    ))
    .await
}

#[tokio::test]
async fn every_form_fires_when_an_independent_library_says() {
    let db = Db::new().await;
    let parser = CronParser::builder().seconds(Seconds::Optional).year(Year::Disallowed).sloppy_ranges(true).build();
    let nicknames = "@yearly|@annually|@monthly|@weekly|@daily|@Midnight|@hourly";
    let times = "* * * * *|*/7 * * * * *|5,1-3,50/4 /25 3-20/6 * * *|*/60 */24 * * *|59 59 23 31 12 *|00 07 * * *";
    let days = "0 0 29 2 *|0 0 31 * *|0 0 */10 jan-mar,Oct/2 ?|0 0 13 * fri|0 0 13 * +FRI|0 0 29 2 +1|0 0 1-31/2 * MON";
    let weekdays = "0 0 * * 7|0 0 ? * SAT-SUN|0 0 * * SUN-SUN|0 0 * * */2|0 0 * * 1/2|0 0 * * 5-7|0 0 *,1 * 3";
    let special = "0 0 L * *|0 0 LW * *|0 0 1W * *|0 0 15W,L * *|0 0 31W * *|0 0 30W * *|0 0 2W * *|0 0 28W 2 *|\
                   0 0 * * 5L|0 0 * * FRIL|0 0 * * 7#L|0 0 * * MON#5|0 0 * * 1-5#2|0 0 3 * 7#1";
    for cron in [nicknames, times, days, weekdays, special].into_iter().flat_map(|forms| forms.split('|')) {
        let start: DateTime<Utc> = "2027-01-30T22:58:30Z".parse().unwrap();
        let expected = parser.parse(cron).unwrap().iter_after(start).take(60);
        let expected: Vec<_> = expected.map(|time| time.format("%F %T").to_string()).collect();
        assert_eq!(firings(&db, cron, "UTC", &start.to_rfc3339(), 60).await, expected, "{cron}");
    }
}

#[tokio::test]
async fn a_day_field_that_starts_with_a_star_narrows_the_other() {
    let db = Db::new().await;
    for (cron, days) in [
        ("0 0 */1 * MON", ["03-08", "03-15", "03-22"]),
        ("0 0 */2 * MON", ["03-15", "03-29", "04-05"]),
        ("0 0 1-7 * */7", ["03-07", "04-04", "05-02"]),
        ("0 0 1-31/2 * MON", ["03-03", "03-05", "03-07"]),
    ] {
        let expected = days.map(|day| format!("2027-{day} 00:00:00"));
        assert_eq!(firings(&db, cron, "UTC", "2027-03-01 12:00Z", 3).await, expected, "{cron}");
    }
}

#[tokio::test]
async fn a_range_from_sunday_to_sunday_is_one_day() {
    let db = Db::new().await;
    for cron in ["0 0 * * 0-SUN", "0 0 * * 00-sun", "0 0 * * 7-SUN", "0 0 * * SUN-0"] {
        let sundays = ["2027-03-07 00:00:00", "2027-03-14 00:00:00"];
        assert_eq!(firings(&db, cron, "UTC", "2027-03-01 12:00Z", 2).await, sundays, "{cron}");
    }
}

#[tokio::test]
async fn a_fixed_time_fires_once_on_a_day_when_the_clocks_change() {
    let db = Db::new().await;
    for (cron, zone, after, expected) in [
        ("30 2 * * *", "America/New_York", "2021-03-13 12:00Z", ["2021-03-14 07:00", "2021-03-15 06:30"]),
        ("30 2 * * *", "America/New_York", "2021-03-14 06:59:59.5Z", ["2021-03-14 07:00", "2021-03-15 06:30"]),
        ("0,30 2,3 * * *", "America/New_York", "2021-03-13 12:00Z", ["2021-03-14 07:00", "2021-03-14 07:30"]),
        ("30 1 * * *", "America/New_York", "2021-11-06 12:00Z", ["2021-11-07 05:30", "2021-11-08 06:30"]),
        ("30 1 * * *", "America/New_York", "2021-11-07 06:10Z", ["2021-11-08 06:30", "2021-11-09 06:30"]),
        ("30 2 31 10 *", "Europe/Berlin", "2021-01-01 00:00Z", ["2021-10-31 00:30", "2022-10-31 01:30"]),
        ("30 2 28 3 *", "Europe/Berlin", "2020-07-01 00:00Z", ["2021-03-28 01:00", "2022-03-28 00:30"]),
        ("30 2 * * *", "CET", "2021-03-27 12:00Z", ["2021-03-28 01:00", "2021-03-29 00:30"]),
        ("15 2 * * *", "Australia/Lord_Howe", "2021-10-02 00:00Z", ["2021-10-02 15:30", "2021-10-03 15:15"]),
        ("45 1 * * *", "Australia/Lord_Howe", "2021-04-03 00:00Z", ["2021-04-03 14:45", "2021-04-04 15:15"]),
        ("@daily", "America/Santiago", "2021-09-04 12:00Z", ["2021-09-05 04:00", "2021-09-06 03:00"]),
        ("0 12 * * *", "Pacific/Apia", "2011-12-30 00:00Z", ["2011-12-30 10:00", "2011-12-30 22:00"]),
    ] {
        let expected = expected.map(|time| format!("{time}:00"));
        assert_eq!(firings(&db, cron, zone, after, 2).await, expected, "{cron} in {zone} after {after}");
    }
}

#[tokio::test]
async fn a_step_keeps_its_pace_when_the_clocks_change() {
    let db = Db::new().await;
    for (zone, start) in [
        ("America/New_York", "2021-03-14T00:00:00Z"),
        ("America/New_York", "2021-11-07T00:00:00Z"),
        ("Australia/Lord_Howe", "2021-04-03T12:00:00Z"),
        ("Australia/Lord_Howe", "2021-10-02T12:00:00Z"),
    ] {
        let time = |n: i64| start.parse::<DateTime<Utc>>().unwrap() + TimeDelta::minutes(15 * n);
        let expected: Vec<_> = (1..=48).map(|n| time(n).format("%F %T").to_string()).collect();
        assert_eq!(firings(&db, "*/15 * * * *", zone, start, 48).await, expected, "in {zone} from {start}");
    }
}

#[tokio::test]
async fn noon_is_when_the_databases_clock_says_so_in_every_zone() {
    let db = Db::new().await;
    let differing = "select name from pg_timezone_names, generate_series(0, 9, 3) months,
            timezone(name, current_date + make_interval(months => months, hours => 12)) noon
        where name ~ '/' and name !~ '^(posix|right)/'
            and slotwise._next_firing((select slotwise._parse_cron('0 12 * * *', false)), name, noon - interval '5 hours') <> noon";
    assert_eq!(db.column(differing).await, [""; 0]);
}

#[tokio::test]
async fn of_the_missed_firings_the_latest_is_found() {
    let db = Db::new().await;
    for (cron, latest, next) in [
        ("* * * * * *", "2021-06-01T12:34:56+00:00", "2021-06-01T12:34:57+00:00"),
        ("* * 9 * * *", "2021-06-01T07:59:59+00:00", "2021-06-02T07:00:00+00:00"),
        ("0 0 29 2 *", "", "2024-02-28T23:00:00+00:00"),
    ] {
        let around = format!(
            "select * from slotwise._firings_around(slotwise._parse_cron('{cron}', false), 'Europe/Berlin',
                 '2020-03-01 00:00:00.5Z', '2021-06-01 12:34:56.7Z')"
        );
        assert_eq!(
            db.row(around).await,
            json!({"latest": db.moment(latest).await, "next": db.moment(next).await}),
            "{cron}"
        );
    }
}
