//! One page of a long list.

use maud::{Markup, html};

use super::{links::address, widgets::number};

pub struct Pager<'a, T> {
    pub shown: &'a [T],
    /// From 1.
    page: usize,
    size: usize,
    total: usize,
}

impl<'a, T> Pager<'a, T> {
    /// A list may shrink while it is being watched, so a page past its end is its last.
    pub fn new(rows: &'a [T], size: usize, page: usize) -> Self {
        let page = page.min(rows.len().div_ceil(size)).max(1);
        Self { shown: rows.chunks(size).nth(page - 1).unwrap_or_default(), page, size, total: rows.len() }
    }

    /// Links to the neighbouring pages of `list`, with the same `filters`.
    pub fn links(&self, list: &str, filters: &[(&str, &str)]) -> Markup {
        let to = |page: usize| address(list, filters.iter().copied().chain([("page", &*page.to_string())]));
        let skipped = (self.page - 1) * self.size;
        let last = skipped + self.shown.len();
        html! {
            @if self.total > self.size {
                nav.pager aria-label="Pages" {
                    span { (number(skipped + 1)) "–" (number(last)) " of " (number(self.total)) }
                    @if self.page > 1 { a rel="prev" href=(to(self.page - 1)) { "Previous" } }
                    @if last < self.total { a rel="next" href=(to(self.page + 1)) { "Next" } }
                }
            }
        }
    }
}
