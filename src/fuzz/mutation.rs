//! Damages well-formed text, as a slip of the hand or a faulty program would.

use fastrand::Rng;

/// Spaces of every kind, what patterns and quoting give a meaning, and letters and digits that only look usual.
const ODD: &str =
    " \t\n\r\x0b\x0c\u{85}\u{a0}\u{2003}\u{2028}\u{feff}\x01\x1b\x7f\\'\"%$^*+?.|[]{}()_-ßıİſ\u{212a}é٣３😀";

pub(crate) fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Mostly short. The rest are at the edges of the integer types, or far beyond them.
pub(crate) fn digits(rng: &mut Rng) -> String {
    match rng.u8(..20) {
        0 => ((1_u128 << pick(rng, &[15, 16, 31, 32, 53, 63, 64, 127])) - 1 + rng.u128(..3)).to_string(),
        1 => (0..rng.usize(1..45)).map(|_| pick(rng, &['0', '0', '9', '1'])).collect(),
        2 => format!("0{}", rng.u8(..)),
        3..8 => rng.u16(..2000).to_string(),
        _ => rng.u8(..12).to_string(),
    }
}

/// Leaves half of all texts whole. `words` are the grammar's own. Now and then a piece is repeated up to `longest` characters.
pub(crate) fn mutated(rng: &mut Rng, text: &str, words: &[&str], longest: usize) -> String {
    let mut text: Vec<char> = text.chars().collect();
    for _ in 0..pick(rng, &[0, 0, 0, 0, 1, 1, 2, 5]) {
        let start = rng.usize(..=text.len());
        let end = (start + rng.usize(..4)).min(text.len());
        let piece = String::from_iter(&text[start..end]);
        let replacement = match rng.u8(..100) {
            0..20 => String::new(),
            20..50 => pick(rng, words).to_owned() + &piece,
            50..60 => pick(rng, words).to_owned(),
            60..75 => format!("{}{piece}", pick(rng, &Vec::from_iter(ODD.chars()))),
            75..80 => rng.char('\x01'..).to_string(),
            80..85 => piece.to_uppercase(),
            85..90 => digits(rng),
            90..95 => text[rng.usize(..=start)..end].iter().collect(),
            95..99 => piece.repeat(rng.usize(2..6)),
            _ => {
                let piece = if rng.bool() { &piece } else { pick(rng, words) };
                let length = longest >> rng.u32(..=longest.ilog2());
                piece.repeat(length / piece.chars().count().max(1))
            }
        };
        text.splice(start..end, replacement.chars());
    }
    String::from_iter(text)
}
