//! Quantities, from JSON to the planner's thousandths, and the Rust code that reads or prints the same forms.

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;
use serde_json::json;

use super::{
    Database, Run, Verdict,
    database::{Answer, BAD_ARGUMENT},
    digits, mutated, pick,
};
use crate::{cli, numbers, placement::Resources};

/// Each with its powers of ten and of two.
const SUFFIXES: [(&str, i32, u32); 16] = [
    ("", 0, 0),
    ("n", -9, 0),
    ("u", -6, 0),
    ("m", -3, 0),
    ("k", 3, 0),
    ("M", 6, 0),
    ("G", 9, 0),
    ("T", 12, 0),
    ("P", 15, 0),
    ("E", 18, 0),
    ("Ki", 0, 10),
    ("Mi", 0, 20),
    ("Gi", 0, 30),
    ("Ti", 0, 40),
    ("Pi", 0, 50),
    ("Ei", 0, 60),
];

const WORDS: &[&str] =
    &["0", "0", "9", ".", "e", "E", "+", "-", "i", "K", "m", "Gi", "B", ",", "_", "0x", "NaN", "Infinity"];

#[tokio::test]
async fn quantities_are_exact_or_refused() {
    let parser = "slotwise._parse_resources('resources', jsonb_build_object('memory', input::jsonb))";
    let database = Database::with_parser(parser).await;
    let mut run = Run::new("quantities", 10_000);
    while run.goes_on() {
        let (inputs, texts): (Vec<_>, Vec<_>) = (0..1000).map(|_| quantity(&mut run.rng)).unzip();
        for (text, answer) in texts.iter().zip(database.parse(&mut run, &inputs).await) {
            run.record(text, judge(text, &answer));
        }
    }
    run.finish();
}

fn judge(text: &str, answer: &Answer) -> Result<Verdict> {
    let Some(thousandths) = read(text) else { return answer.refused(&[BAD_ARGUMENT], &["resources gives \"memory\""]) };
    let parsed: Resources = serde_json::from_str(answer.accepted()?).context("the planner cannot read it")?;
    let amount = parsed["memory"];
    ensure!(amount.0 == thousandths, "misread: as {} thousandths, not {thousandths}", amount.0);

    if let Ok(bytes) = cli::values::bytes(text) {
        ensure!(i128::from(bytes) * 1000 == thousandths, "a flag reads it otherwise: {bytes}");
    }
    // Up to a million it is printed exactly, and from there on with one decimal.
    let printed = numbers::quantity(amount.approximate());
    let tolerance = if thousandths < 1_000_000_000 { 0 } else { thousandths / 20 };
    let error = read(&printed).map(|again| (again - thousandths).abs());
    ensure!(error.map_or(thousandths > 9_999 * 10_i128.pow(18), |error| error <= tolerance), "misprinted: {printed}");
    Ok(Verdict::Accepted)
}

/// As JSON, and as the text that the parser takes from that.
fn quantity(rng: &mut Rng) -> (String, String) {
    let (whole, fraction) = (digits(rng), digits(rng));
    let number = match rng.u8(..40) {
        0 => {
            let other = pick(rng, &["null", "true", "[1]", "{}", "-1", "-0.001"]);
            return (other.into(), other.into());
        }
        1..6 => {
            let zeros = "0".repeat(pick(rng, &[0, 0, 2, 20, 395, 500]));
            let number = format!("{}.{zeros}{fraction}", whole.parse::<u128>().unwrap_or(0));
            return (number.clone(), number);
        }
        6 => pick(rng, &["10", "10000", "9.999999999999999999999", "10.000000000000000000001", "8.673617379884035"])
            .into(),
        7..10 => format!(".{fraction}"),
        10..12 => format!("+{whole}."),
        12..24 => format!("{whole}.{fraction}"),
        _ => whole,
    };
    let exponent = format!("{}{}", pick(rng, &["e", "E", "e+", "e-", "E-"]), rng.u8(..25));
    let text = [number.as_str(), pick(rng, &["", "", "", exponent.as_str()]), pick(rng, &SUFFIXES).0].concat();
    let text = mutated(rng, &text, WORDS, 4000);
    (json!(text).to_string(), text)
}

/// The model: the thousandths, rounded up, by long multiplication.
fn read(text: &str) -> Option<i128> {
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let (number, tens, twos) =
        SUFFIXES.iter().rev().find_map(|&(suffix, tens, twos)| Some((text.strip_suffix(suffix)?, tens, twos)))?;
    let (number, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let number = number.strip_prefix('+').unwrap_or(number);
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = [whole, fraction].concat();
    if text.len() > 400 || digits.is_empty() || !is_digits(&digits) || exponent.trim_start_matches(['+', '-']).len() > 2
    {
        return None;
    }
    let lowest_power = exponent.parse::<i32>().ok()? + tens + 3 - fraction.len() as i32;

    let (mut thousandths, mut has_rest, mut carry) = (0_i128, false, 0_i128);
    let from_the_right = digits.bytes().rev().map(|digit| i128::from(digit - b'0')).chain([0; 20]);
    for (digit, power) in from_the_right.zip(lowest_power..) {
        carry += digit << twos;
        match (carry % 10, u32::try_from(power)) {
            (0, _) => {}
            (_, Err(_)) => has_rest = true,
            (digit, Ok(power @ ..=22)) => thousandths += digit * 10_i128.pow(power),
            _ => return None,
        }
        carry /= 10;
    }
    Some(thousandths + i128::from(has_rest)).filter(|&thousandths| thousandths <= 10_i128.pow(22))
}
