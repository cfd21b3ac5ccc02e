//! The indexes of an array, written as for Slurm: `0-99`, `1,3,5-9:2`, `0-99%8`.

use std::{collections::BTreeSet, str::FromStr};

use crate::job::MAX_LIST_JOBS;

#[derive(Clone, Debug, PartialEq)]
pub(in crate::cli) struct Array {
    /// Never empty.
    pub(super) indexes: BTreeSet<u32>,
    pub(super) max_running: Option<u32>,
}

impl FromStr for Array {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (list, max_running) = split(text, '%');
        let max_running = max_running.map(|limit| positive("the limit after %", limit)).transpose()?;
        let (mut indexes, mut listed) = (BTreeSet::new(), 0);
        for part in list.split(',') {
            let (range, step) = split(part, ':');
            let (first, last) = split(range, '-');
            if step.is_some() && last.is_none() {
                return Err(format!("{part:?} has a step and no range; write it as in 5-9:2"));
            }
            let (first, last) = (number("an index", first)?, number("an index", last.unwrap_or(first))?);
            let step = step.map_or(Ok(1), |step| positive("a step", step))?;
            let span = last.checked_sub(first).ok_or_else(|| format!("the range {range} runs backwards"))?;
            listed += u64::from(span / step) + 1;
            if listed > MAX_LIST_JOBS as u64 {
                return Err(format!(
                    "an array has at most {MAX_LIST_JOBS} jobs, counting repeats; send several with one --batch"
                ));
            }
            indexes.extend((first..=last).step_by(step as usize));
        }
        Ok(Self { indexes, max_running })
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn number(what: &str, text: &str) -> Result<u32, String> {
    if text.is_empty() || !text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(format!("{what} must be digits, not {text:?}; write an array as in 0-99, 0-99%8 or 1,3,5-9:2"));
    }
    text.parse().map(i32::unsigned_abs).map_err(|_| format!("{what} may be at most {}", i32::MAX))
}

fn positive(what: &str, text: &str) -> Result<u32, String> {
    Some(number(what, text)?).filter(|&number| number > 0).ok_or_else(|| format!("{what} must be at least 1"))
}

/// Ascending indexes as `--array` reads them, such as `1,4-6`.
pub(super) fn written(indexes: &[u32]) -> String {
    let runs = indexes.chunk_by(|index, next| index + 1 == *next).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    Vec::from_iter(runs).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_ranges_steps_and_a_limit_are_read() {
        for (text, indexes, max_running) in [
            ("7", "7", None),
            ("0-99%8", "0-99", Some(8)),
            ("1,3,5-9:2", "1,3,5,7,9", None),
            ("0-10:4%1", "0,4,8", Some(1)),
            ("3,1-4,02", "1-4", None),
            ("1-100000", "1-100000", None),
            ("0-2147483647:2147483647", "0,2147483647", None),
        ] {
            let array: Array = text.parse().unwrap();
            assert_eq!((written(&Vec::from_iter(array.indexes)).as_str(), array.max_running), (indexes, max_running));
        }
    }

    #[test]
    fn what_cannot_be_meant_is_refused_with_its_cause() {
        for (texts, cause) in [
            (&["", "%2", "1,,2", "1,", "-1", "1-", "1-2-3", "a", "+1", "1 2", "1.5"][..], "an index must be digits"),
            (&["9-1"], "backwards"),
            (&["1:2"], "no range"),
            (&["1-9:0", "1-9:", "1-9:2:2"], "a step must"),
            (&["1-9%0", "1-9%", "1%2,3", "1%2%3"], "the limit after % must"),
            (&["0-100000", "0-2147483647", "1-60000,70000-130000"], "at most 100000 jobs"),
            (&["2147483648", "0-99999999999999999999999", "1%2147483648"], "at most 2147483647"),
        ] {
            for text in texts {
                let error = text.parse::<Array>().unwrap_err();
                assert!(error.contains(cause), "{text}: {error}");
            }
        }
    }
}
