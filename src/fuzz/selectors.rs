//! Selectors, from their text to the planner's judgement of a worker.

use std::cmp::Ordering;

use anyhow::{Context as _, Result, ensure};
use fastrand::Rng;

use super::{
    Database, Run, Verdict,
    database::{Answer, BAD_ARGUMENT, PAST_LIMIT},
    digits, mutated, pick,
};
use crate::placement::{Labels, Operator, Selector, Term};

const WORDS: &[&str] =
    &[",", "(", ")", "=", "==", "!=", "!", "<", ">=", " in ", " notin ", " ", "k", ",a", ".", "-", "0"];

#[tokio::test]
async fn selectors_are_read_and_judged_as_the_manual_says() {
    let database = Database::with_parser("slotwise._parse_selector('requires', input)").await;
    let mut run = Run::new("selectors", 4000);
    let mut printed = Vec::new();
    while run.goes_on() {
        let mut inputs: Vec<String> = (0..500).map(|_| selector(&mut run.rng)).collect();
        // As `explain` prints them.
        inputs.extend(printed.drain(..).step_by(4));
        for (input, answer) in inputs.iter().zip(database.parse(&mut run, &inputs).await) {
            let verdict = judge(&mut run.rng, input, &answer, &mut printed);
            run.record(input, verdict);
        }
    }
    run.finish();
}

fn judge(rng: &mut Rng, input: &str, answer: &Answer, printed: &mut Vec<String>) -> Result<Verdict> {
    let refused = |sqlstates| answer.refused(sqlstates, &["requires ", "a key in requires "]);
    let characters = input.chars().count();
    let terms = match read(input) {
        _ if characters > 65_536 => return refused(&[PAST_LIMIT]),
        Some(terms) if terms.len() > 64 || terms.iter().any(|term| term.key.chars().count() > 255) => {
            return refused(&[PAST_LIMIT]);
        }
        Some(terms) => terms,
        // It may pass a limit before its mistake.
        None if characters > 128 => return refused(&[BAD_ARGUMENT, PAST_LIMIT]),
        None => return refused(&[BAD_ARGUMENT]),
    };
    let selector: Selector = serde_json::from_str(answer.accepted()?).context("the planner cannot read it")?;
    ensure!(selector.0 == terms, "misread: {selector:?}");
    for _ in 0..4 {
        let labels: Labels = terms.iter().filter_map(|term| label_near(rng, term)).collect();
        let expected = terms.iter().all(|term| holds(term, labels.get(&term.key)));
        ensure!(selector.holds(&labels) == expected, "misjudged: {labels:?}");
    }
    let text = Vec::from_iter(terms.iter().map(Term::to_string)).join(", ");
    ensure!(read(&text) == Some(terms), "printed as another selector: {text}");
    printed.push(text);
    Ok(Verdict::Accepted)
}

fn selector(rng: &mut Rng) -> String {
    let count = if rng.u8(..) == 0 { rng.usize(63..66) } else { pick(rng, &[1, 1, 1, 2, 2, 3]) };
    let text = Vec::from_iter((0..count).map(|_| term(rng))).join(",");
    mutated(rng, &text, WORDS, 66_000)
}

fn term(rng: &mut Rng) -> String {
    let key = if rng.u8(..) == 0 { "é".repeat(rng.usize(254..257)) } else { word(rng) };
    let parts = match rng.u8(..8) {
        0 => vec![key],
        1 => vec!["!".into(), key],
        2 | 3 => vec![key, pick(rng, &["=", "==", "!="]).into(), value(rng)],
        4 | 5 => vec![key, pick(rng, &["<", "<=", ">", ">="]).into(), number(rng)],
        _ => {
            let values = Vec::from_iter((0..rng.usize(1..5)).map(|_| value(rng))).join(pick(rng, &[",", ", ", " , "]));
            vec![key, pick(rng, &[" in", " notin", " IN", " NotIn"]).into(), "(".into(), values, ")".into()]
        }
    };
    parts.into_iter().map(|part| part + pick(rng, &["", "", "", "", " ", "\n\t"])).collect()
}

fn word(rng: &mut Rng) -> String {
    pick(rng, &["k", "gpu", "zone", "in", "notin", "nvidia.com/gpu", "größe", "null", "NULL", "a\"b", "{x}", "4"])
        .into()
}

fn value(rng: &mut Rng) -> String {
    match rng.u8(..6) {
        0 => String::new(),
        1 | 2 => number(rng),
        _ => word(rng),
    }
}

fn number(rng: &mut Rng) -> String {
    let (sign, whole, fraction) = (pick(rng, &["", "", "-", "+"]), digits(rng), digits(rng));
    match rng.u8(..6) {
        0 => format!("{sign}.{fraction}"),
        1 => format!("{sign}{whole}."),
        2 | 3 => format!("{sign}{whole}.{fraction}"),
        _ => format!("{sign}{whole}"),
    }
}

fn label_near(rng: &mut Rng, term: &Term) -> Option<(String, String)> {
    let text = match (rng.u8(..6), rng.choice(&term.values)) {
        (0, _) => return None,
        (1, _) | (_, None) => value(rng),
        (_, Some(listed)) => mutated(rng, listed, &["0", ".", "-", "+", "1", "e1"], 100),
    };
    Some((term.key.clone(), text))
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Sign(&'a str),
    Comma,
    Open,
    Close,
}

fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let is_space = |letter| " \t\n\r\x0b\x0c".contains(letter);
    let is_sign = |letter| "=!<>".contains(letter);
    let mut tokens = Vec::new();
    loop {
        text = text.trim_start_matches(is_space);
        let after_signs = text.trim_start_matches(is_sign);
        let after_word =
            text.trim_start_matches(|letter| !is_space(letter) && !is_sign(letter) && !",()".contains(letter));
        let (token, rest) = match text.chars().next() {
            None => return tokens,
            Some(',') => (Token::Comma, &text[1..]),
            Some('(') => (Token::Open, &text[1..]),
            Some(')') => (Token::Close, &text[1..]),
            Some(first) if is_sign(first) => (Token::Sign(&text[..text.len() - after_signs.len()]), after_signs),
            Some(_) => (Token::Word(&text[..text.len() - after_word.len()]), after_word),
        };
        tokens.push(token);
        text = rest;
    }
}

/// The model of the parser.
fn read(text: &str) -> Option<Vec<Term>> {
    let tokens = tokens(text);
    if tokens.is_empty() {
        return Some(Vec::new());
    }
    let mut is_in_list = false;
    let terms = tokens.split(|&token| {
        is_in_list = token == Token::Open || is_in_list && token != Token::Close;
        token == Token::Comma && !is_in_list
    });
    terms.map(read_term).collect()
}

fn read_term(tokens: &[Token]) -> Option<Term> {
    use Token::*;
    let value = |tokens: &[Token]| match tokens {
        [] => Some(String::new()),
        [Word(value)] => Some(value.to_string()),
        _ => None,
    };
    let (key, op, values) = match *tokens {
        [Word(key)] => (key, Operator::Exists, Vec::new()),
        [Sign("!"), Word(key)] => (key, Operator::Absent, Vec::new()),
        [Word(key), Sign("=" | "=="), ref rest @ ..] => (key, Operator::In, vec![value(rest)?]),
        [Word(key), Sign("!="), ref rest @ ..] => (key, Operator::NotIn, vec![value(rest)?]),
        [Word(key), Sign(sign), Word(number)] if aligned(number, number.len()).is_some() => {
            let signs = [(">", Operator::Gt), (">=", Operator::Ge), ("<", Operator::Lt), ("<=", Operator::Le)];
            (key, signs.into_iter().find(|known| known.0 == sign)?.1, vec![number.to_owned()])
        }
        [Word(key), Word(verb), Open, ref list @ .., Close] if !list.is_empty() => {
            let verbs = [("in", Operator::In), ("notin", Operator::NotIn)];
            let op = verbs.into_iter().find(|known| known.0.eq_ignore_ascii_case(verb))?.1;
            (key, op, list.split(|&token| token == Comma).map(value).collect::<Option<_>>()?)
        }
        _ => return None,
    };
    Some(Term { key: key.to_owned(), op, values })
}

/// The model of the planner's judgement.
fn holds(term: &Term, label: Option<&String>) -> bool {
    let Some(label) = label else { return matches!(term.op, Operator::NotIn | Operator::Absent) };
    let compares = |orders: &[Ordering]| {
        let width = label.len().max(term.values[0].len());
        aligned(label, width).is_some_and(|label| orders.contains(&Some(label).cmp(&aligned(&term.values[0], width))))
    };
    match term.op {
        Operator::Exists => true,
        Operator::Absent => false,
        Operator::In => term.values.contains(label),
        Operator::NotIn => !term.values.contains(label),
        Operator::Gt => compares(&[Ordering::Greater]),
        Operator::Ge => compares(&[Ordering::Greater, Ordering::Equal]),
        Operator::Lt => compares(&[Ordering::Less]),
        Operator::Le => compares(&[Ordering::Less, Ordering::Equal]),
    }
}

/// A decimal number as `width` signed digits on each side of its point, which sort as the numbers do.
fn aligned(number: &str, width: usize) -> Option<Vec<i8>> {
    let sign = if number.starts_with('-') { -1 } else { 1 };
    let unsigned = number.strip_prefix(['+', '-']).unwrap_or(number);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let padded =
        ["0".repeat(width - whole.len()).as_str(), whole, fraction, &"0".repeat(width - fraction.len())].concat();
    let digits = padded.chars().map(|digit| Some(sign * digit.to_digit(10)? as i8));
    digits.collect::<Option<_>>().filter(|_| whole.len() + fraction.len() > 0)
}
