//! What queues hold, beside what they are guaranteed.

use maud::{Markup, html};

use super::{
    chart::{Scale, swatch},
    widgets::{self, key, percent},
};
use crate::client::fleet::TeamAmount;

/// `name` fills the first column, and `scale` is the amount that fills a row's bar.
pub fn table(
    first_heading: &str,
    amounts: &[&TeamAmount],
    name: impl Fn(&TeamAmount) -> Markup,
    scale: impl Fn(&TeamAmount) -> f64,
) -> Markup {
    let rows = html! {
        @for &amount in amounts {
            @let show = |value: Option<f64>| value.map_or_else(|| "–".to_owned(), |value| Scale::of(&amount.resource).show(value));
            tr id=(key("team", format!("{} {}", amount.queue, amount.resource))) {
                td.name { (name(amount)) }
                td.number data-label="held" { b { (show(Some(amount.held))) } }
                td.number data-label="guaranteed" { (show(amount.guaranteed)) }
                td.number.borrowed[amount.borrowed > Some(0.0)] data-label="borrowed" { (show(amount.borrowed)) }
                td.number data-label="maximum" { (show(amount.maximum)) }
                td.holding { (bar(amount, scale(amount))) }
            }
        }
    };
    html! {
        (widgets::table(&[first_heading, "#Held", "#Guaranteed", "#Borrowed", "#Maximum", "Held and guaranteed"], rows))
        @if amounts.iter().any(|amount| amount.borrowed.is_some()) {
            div.legend {
                (swatch("series-1", html! { "within the guarantee" }))
                (swatch("lent", html! { "borrowed" }))
                (swatch("unused", html! { "guaranteed and unused" }))
                @if amounts.iter().any(|amount| amount.borrowed.is_none()) {
                    (swatch("others", html! { "held without a guarantee" }))
                }
            }
        }
    }
}

/// How long a bar has to be for this row.
pub fn extent(amount: &TeamAmount) -> f64 {
    amount.held.max(amount.guaranteed.unwrap_or_default())
}

fn bar(amount: &TeamAmount, scale: f64) -> Markup {
    let parts = match amount.borrowed {
        Some(borrowed) => vec![("unused", extent(amount)), ("lent", amount.held), ("series-1", amount.held - borrowed)],
        None => vec![("others", amount.held)],
    };
    html! {
        svg aria-hidden="true" {
            @for (colour, end) in parts { rect class=(colour) width=(percent(end, scale)) height="100%" {} }
        }
    }
}
