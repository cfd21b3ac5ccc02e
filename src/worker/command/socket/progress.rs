//! Writes a command's progress as Postgres will print it, since the limit is on that and the command does not wait
//! for Postgres. So spacing and escapes do not count, an exponent does, and no number is rounded.

use std::collections::BTreeMap;

use anyhow::{Context as _, Result, ensure};
use serde_json::value::RawValue;

use crate::worker::context::log_and_progress::MAX_PROGRESS_BYTES;

/// No spelling of a progress within the limit needs more, and JSON takes many times its length once it is parsed.
const MAX_SENT_BYTES: usize = 128 << 10;

const MAX_LEVELS: usize = 100;

const TOO_LARGE: &str = "the progress is too large; the limit is 8 KiB, with its numbers written out in full";

pub(super) fn as_stored(json: &RawValue) -> Result<Box<RawValue>> {
    ensure!(json.get().len() <= MAX_SENT_BYTES, TOO_LARGE);
    let mut printed = String::new();
    print(json.get(), 0, &mut printed)?;
    Ok(RawValue::from_string(printed)?)
}

fn print(json: &str, level: usize, printed: &mut String) -> Result<()> {
    let is_nested = json.starts_with(['[', '{']);
    ensure!(!is_nested || level < MAX_LEVELS, "the progress is nested too deeply; the limit is {MAX_LEVELS} levels");
    match json.as_bytes()[0] {
        b'[' => {
            printed.push('[');
            for (index, item) in read::<Vec<&RawValue>>(json)?.into_iter().enumerate() {
                printed.push_str(if index == 0 { "" } else { ", " });
                print(item.get(), level + 1, printed)?;
            }
            printed.push(']');
        }
        b'{' => {
            printed.push('{');
            for (index, (key, value)) in read::<BTreeMap<String, &RawValue>>(json)?.into_iter().enumerate() {
                printed.extend([if index == 0 { "" } else { ", " }, &quoted(&key)?, ": "]);
                print(value.get(), level + 1, printed)?;
            }
            printed.push('}');
        }
        b'"' => printed.push_str(&quoted(&read::<String>(json)?)?),
        b'-' | b'0'..=b'9' => printed.push_str(&in_full(json).context(TOO_LARGE)?),
        _ => printed.push_str(json),
    }
    ensure!(printed.len() <= MAX_PROGRESS_BYTES, TOO_LARGE);
    Ok(())
}

fn read<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).context("the progress cannot be read")
}

fn quoted(text: &str) -> Result<String> {
    ensure!(!text.contains('\0'), r"the progress has \u0000, which Postgres cannot store in JSON");
    Ok(serde_json::to_string(text)?)
}

/// A number without its exponent, or `None` if that alone would pass the limit.
fn in_full(number: &str) -> Option<String> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = [whole, fraction].concat();
    let digits = digits.trim_start_matches(['-', '0']);
    let decimals = fraction.len() as i64 - i64::from(exponent.parse::<i32>().ok()?);
    if digits.is_empty() && decimals <= 0 {
        return Some("0".to_owned());
    }
    let sign = if number.starts_with('-') && !digits.is_empty() { "-" } else { "" };
    let places = usize::try_from(decimals.abs()).ok().filter(|&places| places <= MAX_PROGRESS_BYTES)?;
    if decimals <= 0 {
        return Some([sign, digits, &"0".repeat(places)].concat());
    }
    let padded = format!("{digits:0>width$}", width = places + 1);
    let (whole, fraction) = padded.split_at(padded.len() - places);
    Some(format!("{sign}{whole}.{fraction}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(json: &str) -> Result<String> {
        Ok(as_stored(serde_json::from_str(json)?)?.to_string())
    }

    #[test]
    fn a_number_in_a_progress_keeps_every_digit() {
        let numbers = "[18446744073709551617,0.10000000000000000001,1.50,-0.0,-25e-3,1.5E+3,0e99999]";
        let printed = "[18446744073709551617, 0.10000000000000000001, 1.50, 0.0, -0.025, 1500, 0]";
        assert_eq!(stored(numbers).unwrap(), printed);
        assert_eq!(stored("1e400").unwrap().len(), 401);
    }

    #[test]
    fn a_progress_that_postgres_would_refuse_is_refused_at_once() {
        let exponents = format!("[{}1]", "1e300,".repeat(30));
        for (json, naming) in [(r#""\u0000""#, "u0000"), (r#"{"\u0000": 1}"#, "u0000"), (&exponents, "8 KiB")] {
            assert!(stored(json).unwrap_err().to_string().contains(naming), "{json}");
        }
    }
}
