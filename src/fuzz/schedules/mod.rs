//! Cron expressions, from their text to their next firing.

mod model;

use anyhow::{Result, ensure};
use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use fastrand::Rng;
use serde_json::json;

use self::model::{Cron, FIELDS, NEW_YORK, NICKNAMES, clock_changes};
use super::{
    Database, Run, Verdict,
    database::{Answer, BAD_ARGUMENT},
    mutated, pick,
};

/// What `put_schedule` does with an expression, but for storing it. It gives seconds since 1970.
const PARSER: &str = "date_part('epoch', slotwise._next_firing(
    slotwise._parse_cron(input::jsonb ->> 0, as_first_release => false),
    slotwise._schedule_zone(input::jsonb ->> 0, 'UTC'),
    to_timestamp((input::jsonb -> 1)::bigint)))::bigint";

const WORDS: &[&str] =
    &["*", "*,", ",", "-", "/", "#", "L", "W", "?", "+", " ", " *", "0", "7", "SUN", "jan", "@", "#L"];

#[tokio::test]
async fn schedules_fire_when_the_manual_says() {
    let database = Database::with_parser(PARSER).await;
    let mut run = Run::new("schedules", 1000);
    while run.goes_on() {
        let cases: Vec<_> = (0..250).map(|_| (expression(&mut run.rng), moment(&mut run.rng))).collect();
        let inputs = Vec::from_iter(cases.iter().map(|(text, after)| json!([text, seconds(*after)]).to_string()));
        let answers = database.parse(&mut run, &inputs).await;
        for ((text, after), answer) in cases.iter().zip(answers) {
            run.record(text, judge(text, *after, &answer));
        }
    }
    run.finish();
}

fn judge(text: &str, after: NaiveDateTime, answer: &Answer) -> Result<Verdict> {
    let Some(cron) = Cron::read(text) else { return answer.refused(&[BAD_ARGUMENT], &["cron"]) };
    let (firing, expected) = (answer.accepted()?.parse().ok(), cron.next_firing(after));
    // New York may yet change its rules.
    let is_known = |firing: Option<i64>| !cron.in_new_york || firing.is_some_and(|at| at < seconds(new_year(2025)));
    if is_known(firing) || is_known(expected.map(seconds)) {
        ensure!(firing == expected.map(seconds), "fires at another time: {firing:?}, not {expected:?}, after {after}");
    }
    Ok(Verdict::Accepted)
}

fn seconds(moment: NaiveDateTime) -> i64 {
    moment.and_utc().timestamp()
}

fn new_year(year: i32) -> NaiveDateTime {
    NaiveDate::from_yo_opt(year, 1).unwrap().into()
}

/// Half are close to a change of New York's clocks.
fn moment(rng: &mut Rng) -> NaiveDateTime {
    let year = rng.i32(2008..2024);
    if rng.bool() {
        return new_year(year) + TimeDelta::seconds(rng.i64(0..366 * 86_400));
    }
    let reach = pick(rng, &[2, 7200, 300_000]);
    pick(rng, &clock_changes(year)) + TimeDelta::seconds(rng.i64(-reach..reach))
}

fn expression(rng: &mut Rng) -> String {
    let times = if rng.u8(..30) == 0 {
        pick(rng, &NICKNAMES).0.to_lowercase()
    } else {
        Vec::from_iter((rng.usize(..2)..6).map(|place| field(rng, place))).join(pick(rng, &[" ", " ", " ", " \t"]))
    };
    // A zone's name is damaged only into what names no other zone, since the model knows none.
    let zone = match rng.u8(..100) {
        0 => format!("TZ={}/{} ", pick(rng, &["America", "posix", "Mars"]), pick(rng, &["New", "Nowhere"])),
        1..5 => "TZ=utc ".to_owned(),
        5..50 => format!("CRON_TZ={NEW_YORK} "),
        _ => String::new(),
    };
    // `put_schedule` has refused what is longer.
    (zone + &mutated(rng, &times, WORDS, 255)).chars().take(255).collect()
}

fn field(rng: &mut Rng, place: usize) -> String {
    if rng.u8(..10) < [2, 2, 2, 6, 7, 6][place] {
        return if matches!(place, 3 | 5) { pick(rng, &["*", "*", "?"]) } else { "*" }.to_owned();
    }
    let both_days = if place == 5 && rng.u8(..8) == 0 { "+" } else { "" };
    both_days.to_owned() + &Vec::from_iter((0..pick(rng, &[1, 1, 1, 2, 3])).map(|_| entry(rng, place))).join(",")
}

fn entry(rng: &mut Rng, place: usize) -> String {
    let (lowest, highest, names) = FIELDS[place];
    // The clocks change in the small hours.
    let most = if place == 2 && rng.bool() { 3 } else { highest };
    let first = rng.u32(lowest..=most);
    let (last, step) = (rng.u32(first..=highest), rng.u32(1..=highest + 1));
    let [first, last] = [first, last].map(|value| match names.get((value - lowest) as usize) {
        Some(name) if rng.bool() => name.to_string(),
        _ => value.to_string(),
    });
    match (rng.u8(..10), place) {
        (0, _) => format!("*/{step}"),
        (1, _) => format!("{first}/{step}"),
        (2, _) => format!("{first}-{last}/{step}"),
        (3 | 4, _) => format!("{first}-{last}"),
        (5, 3) => pick(rng, &["L", "LW", "1W", "30W", "31W"]).to_owned(),
        (6, 3) => format!("{first}W"),
        (5 | 6, 5) => first + pick(rng, &["#1", "#2", "#5", "#L", "L"]),
        _ => first,
    }
}
