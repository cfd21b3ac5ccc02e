//! Addresses of pages. Names go in the query, where any text is safe, even `..`.

use maud::{Markup, html};

use crate::JobId;

/// Leaves out the empty parameters.
pub fn address<'a>(page: &str, parameters: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let given = parameters.into_iter().filter(|(_, value)| !value.is_empty());
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { page.to_owned() } else { format!("{page}?{query}") }
}

pub fn job(id: JobId) -> Markup {
    html! { a href={ "job?id=" (id) } { "#" (id) } }
}

pub fn worker(name: &str) -> Markup {
    html! { a href=(worker_address(name)) { (name) } }
}

pub fn worker_address(name: &str) -> String {
    address("worker", [("name", name)])
}

/// `value`, leading to the jobs that have it as their `field`.
pub fn jobs_with(field: &str, value: &str) -> Markup {
    html! { a href=(address("jobs", [(field, value)])) { (value) } }
}
