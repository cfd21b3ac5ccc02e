//! Lines that a command might send.

use fastrand::Rng;
use serde_json::json;

use crate::fuzz::{digits, mutated, pick};

const WORDS: &[&str] = &[
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "\"",
    "\\",
    "\\u0000",
    "\\ud800",
    "\\ud83d\\ude00",
    "\\n",
    "null",
    "e99",
    "-",
    "0",
    " ",
    "\0",
    r#""name":"a","#,
    r#""value":1,"#,
];

/// Without its line break.
pub(super) fn line(rng: &mut Rng) -> Vec<u8> {
    let request = request(rng);
    let mut line = mutated(rng, &request, WORDS, 200_000).into_bytes();
    if rng.u8(..50) == 0 {
        line.insert(rng.usize(..=line.len()), rng.u8(0x80..));
    }
    line.retain(|&byte| byte != b'\n');
    line
}

fn request(rng: &mut Rng) -> String {
    let name = match rng.u8(..30) {
        0 => json!("é".repeat(pick(rng, &[0, 255, 256]))),
        _ => json!(pick(rng, &["a", "b", "epoch", "A", "'; --", "😀"])),
    };
    let name = format!(r#""name":{name}"#);
    let (call, mut fields) = match rng.u8(..12) {
        0..4 => ("set_progress", vec![format!(r#""value":{}"#, progress(rng))]),
        4 => ("save_checkpoint", vec![name, format!(r#""value":{}"#, value(rng, 3))]),
        5 | 6 => ("checkpoint", vec![name]),
        7 => {
            let address = [json!(null), json!(":8000"), json!(""), json!("h".repeat(rng.usize(1023..1026)))];
            ("set_ready", vec![format!(r#""value":{}"#, json!({"ready": rng.bool(), "address": rng.choice(address)}))])
        }
        8 | 9 => {
            let path = json!(pick(rng, &[None, Some("/"), Some("/health?a=%20"), Some("health"), Some("/a b")]));
            ("probe", vec![format!(r#""value":{{"port":{},"path":{path}}}"#, digits(rng))])
        }
        _ => ("stop_reason", Vec::new()),
    };
    fields.push(format!(r#""call":"{call}""#));
    rng.shuffle(&mut fields);
    format!("{{{}}}{}", fields.join(pick(rng, &[",", ", ", "\t,"])), pick(rng, &["", "", "\r"]))
}

/// Some are near the limit, in a spelling that is longer or shorter than Postgres's.
fn progress(rng: &mut Rng) -> String {
    if rng.u8(..30) > 0 {
        return value(rng, 3);
    }
    let (item, printed) = pick(rng, &[("1", 1), ("1e300", 301), ("1e-99", 101), ("1.500", 5), (r#""\u00e9\/""#, 5)]);
    format!("[{}]", vec![item; 8192 / (printed + 2) + rng.usize(..2)].join(pick(rng, &[",", " ,  "])))
}

fn value(rng: &mut Rng, depth: u8) -> String {
    let count = rng.usize(..4);
    match rng.u8(..if depth == 0 { 6 } else { 10 }) {
        0 => pick(rng, &["null", "true", "false", "-0", "-0.0"]).to_owned(),
        1 => digits(rng),
        2 => format!("-{}.{}", rng.u8(..), digits(rng)),
        3 => format!("{}{}{}", rng.u8(..), pick(rng, &["e", "E+", ".25e-"]), rng.u16(..330)),
        4 | 5 => json!(text(rng)).to_string(),
        6 | 7 => format!("[{}]", Vec::from_iter((0..count).map(|_| value(rng, depth - 1))).join(",")),
        _ => {
            let entries =
                (0..count).map(|n| format!("{}:{}", json!(format!("{}{n}", text(rng))), value(rng, depth - 1)));
            format!("{{{}}}", Vec::from_iter(entries).join(","))
        }
    }
}

fn text(rng: &mut Rng) -> String {
    let letters = (0..rng.usize(..5)).map(|_| if rng.bool() { rng.char(..'\u{a0}') } else { rng.char(..) });
    String::from_iter(letters)
}
