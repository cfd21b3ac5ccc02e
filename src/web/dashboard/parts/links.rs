//! Addresses of pages. Names go in the query, where any text is safe, even `..`.

use maud::{Markup, html};

use crate::{JobId, text::controls::harmless};

/// A table may cut a longer name, which a tooltip then gives whole.
const LONGEST_UNCUT: usize = 16;

/// Leaves out the empty parameters.
pub fn address<'a>(page: &str, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = parameters.into_iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { page.to_owned() } else { format!("{page}?{query}") }
}

pub fn job(id: JobId) -> Markup {
    html! { a href={ "job?id=" (id) } { "#" (id) } }
}

/// A link is isolated from its neighbours as `widgets::text` is, so `text` may be a user's.
pub fn to(address: impl AsRef<str>, text: &str) -> Markup {
    let text = harmless(text);
    html! { a href=(address.as_ref()) title=[(text.len() > LONGEST_UNCUT).then_some(&text)] { (text) } }
}

pub fn named(page: &str, name: &str) -> Markup {
    to(address(page, [("name", name)]), name)
}

pub fn queue(name: &str) -> Markup {
    named("queue", name)
}

pub fn batch(name: &str) -> Markup {
    named("batch", name)
}

pub fn daemon(name: &str) -> Markup {
    named("daemon", name)
}

pub fn kind(name: &str) -> Markup {
    jobs_with("kind", name)
}

pub fn tenant(name: &str) -> Markup {
    jobs_with("tenant", name)
}

pub fn worker(name: &str) -> Markup {
    named("worker", name)
}

pub fn worker_address(name: &str) -> String {
    address("worker", [("name", name)])
}

/// `value`, leading to the jobs that have it as their `field`.
pub fn jobs_with(field: &str, value: &str) -> Markup {
    to(address("jobs", [(field, value)]), value)
}

pub fn pool(name: &str) -> Markup {
    to(address("workers", [("pool", name)]), name)
}
