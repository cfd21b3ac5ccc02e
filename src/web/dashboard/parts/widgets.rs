//! Small pieces that several pages use.

use std::fmt::Display;

use chrono::{DateTime, SecondsFormat, Utc};
use maud::{Markup, Render, html};

use crate::text::{controls::harmless, relative, shortened};

/// The characters shown of one fact.
const FACT: usize = 5000;

/// A whole number with its thousands apart.
pub fn number(whole: impl Display) -> String {
    let mut digits = whole.to_string();
    for position in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(position, ',');
    }
    digits
}

/// Such as `1,200 jobs`.
pub fn counted(whole: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(whole), if whole == 1 { "" } else { "s" })
}

/// Users' text on one line. It cannot change the direction of what is beside it.
pub fn text(text: &str) -> Markup {
    html! { bdi { (harmless(text)) } }
}

/// Users' text for a `pre`, with its line breaks and tabs.
pub fn lines(text: &str) -> Markup {
    html! {
        @for piece in text.split_inclusive(['\n', '\t']) {
            @let words = piece.strip_suffix("\r\n").or_else(|| piece.strip_suffix(['\n', '\t'])).unwrap_or(piece);
            (harmless(words)) (piece[words.len()..])
        }
    }
}

/// An `id` by which an update finds an item's element again.
pub fn key(kind: &str, name: impl Display) -> String {
    format!("{kind}-{}", form_urlencoded::byte_serialize(name.to_string().as_bytes()).collect::<String>())
}

/// A state, status, outcome or reason, in a colour that says whether it needs attention.
pub fn badge(word: &str) -> Markup {
    let tone = match word {
        "completed" => "good",
        "running" | "active" | "busy" => "working",
        "paused" | "draining" | "drained" | "stopping" | "released" | "reserved" | "sticky" => "warning",
        "concurrency_limit" | "rate_limit" | "quota" | "preempting" | "preempted" => "warning",
        "failed" | "expired" | "timed_out" | "lost" | "unhealthy" => "bad",
        "no_scheduler" | "no_worker" | "labels" | "too_large" => "bad",
        "up" | "settled" => "good",
        "starting" | "changing" => "working",
        "unready" | "leaving" | "outdated" => "warning",
        "unreachable" | "stalled" => "bad",
        _ => "plain",
    };
    html! { span.badge.(tone) { (word) } }
}

pub fn when(time: DateTime<Utc>) -> Markup {
    let exact = time.to_rfc3339_opts(SecondsFormat::Secs, true);
    html! { time datetime=(exact) title=(exact) { (relative(time)) } }
}

/// `part` of `whole` as a percentage, for an SVG length: the content security policy allows no inline style.
pub fn percent(part: f64, whole: f64) -> String {
    format!("{:.1}%", if whole > 0.0 { (100.0 * part / whole).clamp(0.0, 100.0) } else { 0.0 })
}

/// A bar of what is `held`, with a mark at what was `measured`.
pub fn meter(held: f64, total: f64, measured: Option<f64>) -> Markup {
    html! {
        svg.meter aria-hidden="true" {
            rect.held width=(percent(held, total)) height="100%" {}
            @if let Some(measured) = measured { rect.measured x=(percent(measured, total)) width="2" height="100%" {} }
        }
    }
}

/// What a page starts with.
pub fn heading(title: impl Render, aside: impl Render) -> Markup {
    html! { div.heading { h1 { (title) } div.aside { (aside) } } }
}

pub fn section(title: &str, aside: impl Render, content: Markup) -> Markup {
    html! { section { header { h2 { (title) } div.aside { (aside) } } (content) } }
}

pub fn nothing(sentence: &str) -> Markup {
    html! { p.nothing { (sentence) } }
}

/// In place of a list that has nothing yet. The hint says how to get something.
pub fn empty(title: &str, hint: impl Render) -> Markup {
    html! { div.empty { strong { (title) } div { (hint) } } }
}

pub fn tile(name: &str, figure: impl Render, note: impl Render) -> Markup {
    html! { div.panel.tile { p { (name) } div.figure { (figure) } div.aside { (note) } } }
}

/// Links to the forms of one view: each with its text, its address, and whether it is the one shown.
pub fn switch(label: &str, options: impl IntoIterator<Item = (impl Render, String, bool)>) -> Markup {
    html! {
        nav.switch aria-label=(label) {
            @for (text, address, is_current) in options {
                a href=(address) aria-current=[is_current.then_some("true")] { (text) }
            }
        }
    }
}

/// A heading that starts with `#` is that of a column of numbers, and an empty one that of buttons. On a narrow screen
/// the rows wrap and the headings go, so a cell that needs one has a `data-label`.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.panel.table tabindex="0" {
            table {
                thead { tr {
                    @for heading in headings {
                        th.number[heading.starts_with('#')] scope="col" {
                            (heading.trim_start_matches('#'))
                            @if heading.is_empty() { span.unseen { "Actions" } }
                        }
                    }
                } }
                tbody { (rows) }
            }
        }
    }
}

/// Leaves out the empty values.
pub fn facts(facts: impl IntoIterator<Item = (impl Render, impl Render)>) -> Markup {
    let rendered = facts.into_iter().map(|(name, value)| (name, value.render()));
    html! {
        dl.panel.facts {
            @for (name, value) in rendered.filter(|(_, value)| !value.0.is_empty()) { dt { (name) } dd { (value) } }
        }
    }
}

/// Users' text as a value of `facts`.
pub fn fact(value: impl AsRef<str>) -> Markup {
    html! { @if !value.as_ref().is_empty() { (text(&shortened(value.as_ref(), FACT))) } }
}

pub fn text_field(name: &str, label: &str, value: &str) -> Markup {
    html! { label { (label) input name=(name) value=(value) autocomplete="off" spellcheck="false"; } }
}

pub fn choice(name: &str, label: &str, words: &[&str], chosen: &str) -> Markup {
    html! {
        label {
            (label)
            select name=(name) autocomplete="off" {
                option value="" { "any" }
                @for &word in words { option selected[word == chosen] { (word) } }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_have_their_thousands_apart() {
        assert_eq!([0, 999, 1000, 123_456, 1_234_567].map(number), ["0", "999", "1,000", "123,456", "1,234,567"]);
    }

    #[test]
    fn lines_keep_their_breaks_and_tabs_and_show_other_controls() {
        assert_eq!(lines("a\tb\r\n\u{202e}<\x1b\n\nc\r").0, "a\tb\r\n\\u{202e}&lt;\\u{1b}\n\nc\\r");
    }
}
