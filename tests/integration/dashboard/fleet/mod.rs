//! The dashboard's pages about the fleet, over plain HTTP.

mod daemons;
mod overview;
mod queues;
mod teams;
mod workers;

use crate::{
    dashboard::Dashboard,
    support::{http::get, *},
};

/// What a reader sees of some HTML, with a single space for each run of tags.
fn words(html: &str) -> String {
    let texts = html.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    texts.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

/// From `start` to the next `end`.
fn part<'a>(html: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = html.split_once(start).unwrap_or_else(|| panic!("no {start:?} in {html}"));
    rest.split(end).next().unwrap()
}

fn section<'a>(html: &'a str, title: &str) -> &'a str {
    part(html, &format!("<h2>{title}</h2>"), "</section>")
}

/// What follows `prefix` in each attribute that starts with it.
fn attributes<'a>(html: &'a str, prefix: &str) -> Vec<&'a str> {
    html.split(&format!("=\"{prefix}")).skip(1).map(|rest| rest.split('"').next().unwrap()).collect()
}

fn jobs_in(html: &str) -> Vec<i64> {
    attributes(html, "job?id=").into_iter().map(|id| id.parse().unwrap()).collect()
}

#[track_caller]
fn assert_reads(html: &str, texts: &[&str]) {
    let words = words(html);
    for text in texts {
        assert!(words.contains(text), "no {text:?} in {words}");
    }
}

fn with_search(page: &str, search: &str) -> String {
    let encoded = percent_encoding::utf8_percent_encode(search, percent_encoding::NON_ALPHANUMERIC);
    format!("{page}?search={encoded}")
}
