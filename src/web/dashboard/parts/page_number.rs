//! One page of a long list.

use maud::{Markup, html};
use serde::Deserialize;

use super::{links::address, widgets::number};
use crate::client::job_pages::Window;

/// So that the rows before a page can be counted in 32 bits.
const LAST: u32 = 10_000_000;

/// Counts from 1, in pages of `ROWS` rows.
#[derive(Clone, Copy, Default, Deserialize)]
pub struct PageNumber<const ROWS: u32>(u32);

/// A page of a list that is at hand.
pub struct Shown<'a, T, const ROWS: u32> {
    pub rows: &'a [T],
    page: PageNumber<ROWS>,
    total: u64,
}

impl<T, const ROWS: u32> Shown<'_, T, ROWS> {
    /// To the other pages of `list`, with the same `filters`.
    pub fn links(&self, list: &str, filters: &[(&str, &str)]) -> Markup {
        self.page.links(list, self.total, |page| address(list, filters.iter().copied().chain([("page", page)])))
    }
}

impl<const ROWS: u32> PageNumber<ROWS> {
    /// A list may shrink while it is being watched, so a page past its end is its last.
    pub fn among<T>(self, all: &[T]) -> Shown<'_, T, ROWS> {
        let total = all.len() as u64;
        let page = Self(self.get().min(Self::last_of(total)));
        Shown { rows: all.chunks(ROWS as usize).nth(page.get() as usize - 1).unwrap_or_default(), page, total }
    }

    /// For a list of which the database gives one page at a time.
    pub fn window(self) -> Window {
        Window { skipped: ((self.get() - 1) * ROWS) as i32, rows: ROWS as i32 }
    }

    /// Empty for the first, which addresses leave out.
    pub fn parameter(self) -> String {
        if self.get() > 1 { self.get().to_string() } else { String::new() }
    }

    /// How many of `total` rows fall on it.
    pub fn rows_among(self, total: u64) -> u64 {
        total.saturating_sub(self.window().skipped as u64).min(ROWS.into())
    }

    /// `address` gets the parameter of each page that is linked.
    pub fn links(self, of_what: &str, total: u64, address: impl Fn(&str) -> String) -> Markup {
        let (page, skipped) = (self.get(), self.window().skipped as u64);
        let last = Self::last_of(total);
        let to = |page: u32| address(&Self(page).parameter());
        html! {
            @if page > 1 || last > 1 {
                nav.pager aria-label={ "Pages of " (of_what) } {
                    @if page > last {
                        span { "This page is past the last." }
                    } @else {
                        span { (number(skipped + 1)) "–" (number(skipped + self.rows_among(total))) " of " (number(total)) }
                    }
                    @if page > 2 { a href=(to(1)) { "First" } }
                    @if page > 1 { a rel="prev" href=(to(last.min(page - 1))) { "Previous" } }
                    @if page < last { a rel="next" href=(to(page + 1)) { "Next" } }
                    @if page + 1 < last { a href=(to(last)) { "Last" } }
                }
            }
        }
    }

    fn last_of(total: u64) -> u32 {
        total.div_ceil(ROWS.into()).clamp(1, LAST.into()) as u32
    }

    fn get(self) -> u32 {
        self.0.clamp(1, LAST)
    }
}
