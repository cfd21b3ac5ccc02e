//! The fuzzer of `--array`. [`crate::fuzz`] has the others.

use std::{collections::BTreeSet, iter::StepBy, ops::Range, panic::catch_unwind};

use anyhow::{Result, anyhow, bail, ensure};
use fastrand::Rng;

use super::indexes::{Array, written};
use crate::fuzz::{Run, Verdict, digits, mutated, pick};

const WORDS: &[&str] = &[",", "-", ":", "%", "0", "1", ",1", "+", " ", "..", "[", "100000"];
const CAUSES: &[&str] = &["must be digits", "at most", "at least 1", "backwards", "no range"];

#[test]
fn arrays_have_the_indexes_that_the_manual_says() {
    let mut run = Run::new("arrays", 10_000);
    while run.goes_on() {
        let text = array(&mut run.rng);
        // One large array takes as long as thousands of small ones.
        let is_large = ranges(&text).is_some_and(|ranges| (1000..=100_000).contains(&count(&ranges)));
        if !is_large || run.rng.u16(..500) == 0 {
            run.record(&text, judge(&text));
        }
    }
    run.finish();
}

fn judge(text: &str) -> Result<Verdict> {
    let parsed = catch_unwind(|| text.parse::<Array>()).map_err(|_| anyhow!("panicked"))?;
    match (parsed, read(text)) {
        (Ok(array), Some(expected)) => {
            ensure!(array == expected, "misread: {array:?}");
            let printed = written(&Vec::from_iter(array.indexes));
            let again = printed.parse::<Array>().map(|again| again.indexes);
            ensure!(again == Ok(expected.indexes), "printed as another array: {printed}");
            Ok(Verdict::Accepted)
        }
        (Err(message), None) => {
            ensure!(CAUSES.iter().any(|cause| message.contains(cause)), "names no cause: {message}");
            ensure!(!message.contains(char::is_control), "not one plain line: {message:?}");
            Ok(Verdict::Refused)
        }
        (Ok(array), None) => bail!("wrongly accepted: {array:?}"),
        (Err(message), Some(_)) => bail!("wrongly refused: {message}"),
    }
}

fn array(rng: &mut Rng) -> String {
    let parts = Vec::from_iter((0..pick(rng, &[1, 1, 2, 4])).map(|_| part(rng)));
    let limit = if rng.u8(..4) == 0 { format!("%{}", digits(rng)) } else { String::new() };
    mutated(rng, &(parts.join(",") + &limit), WORDS, 2000)
}

fn part(rng: &mut Rng) -> String {
    let first = digits(rng);
    let span = if rng.u16(..100) == 0 { pick(rng, &[49_999, 99_999, 100_000]) } else { rng.u64(..30) };
    let last = first.parse::<u64>().map_or_else(|_| digits(rng), |first| first.saturating_add(span).to_string());
    match rng.u8(..20) {
        0 => format!("{first}-2147483647:{}", rng.u32(1 << 26..)),
        1..6 => format!("{first}-{last}:{}", digits(rng)),
        6..12 => format!("{first}-{last}"),
        _ => first,
    }
}

/// The model.
fn read(text: &str) -> Option<Array> {
    let max_running = match text.split_once('%') {
        Some((_, limit)) => match numbers(limit)?[..] {
            [limit @ (1..)] => Some(limit),
            _ => return None,
        },
        None => None,
    };
    let ranges = ranges(text).filter(|ranges| count(ranges) <= 100_000)?;
    Some(Array { indexes: BTreeSet::from_iter(ranges.into_iter().flatten()), max_running })
}

/// Takes the numbers out of each part, and looks at the signs that are left.
fn ranges(text: &str) -> Option<Vec<StepBy<Range<u32>>>> {
    let parts = text.split('%').next()?.split(',').map(|part| {
        let signs = part.replace(|letter: char| letter.is_ascii_digit(), "");
        match (signs.as_str(), &numbers(part)?[..]) {
            ("", &[index]) => Some((index..index + 1).step_by(1)),
            ("-", &[first, last]) if first <= last => Some((first..last + 1).step_by(1)),
            ("-:", &[first, last, step @ (1..)]) if first <= last => Some((first..last + 1).step_by(step as usize)),
            _ => None,
        }
    });
    parts.collect()
}

fn numbers(text: &str) -> Option<Vec<u32>> {
    let numbers = text.split(|letter: char| !letter.is_ascii_digit());
    numbers.map(|digits| digits.parse().ok().filter(|&number| number < 1 << 31)).collect()
}

fn count(ranges: &[StepBy<Range<u32>>]) -> usize {
    ranges.iter().map(ExactSizeIterator::len).sum()
}
