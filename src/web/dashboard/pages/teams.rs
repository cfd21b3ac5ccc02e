//! How the queues share one resource: now, over time, and by preemption.

use std::sync::Arc;

use axum::extract::State;
use maud::{Markup, html};
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::{
    client::fleet::TeamAmount,
    web::dashboard::{
        parts::{
            age,
            chart::Scale,
            layout::{Page, Tab},
            links,
            page_number::PageNumber,
            preemption_table, team_table, usage_chart,
            widgets::{empty, heading, nothing, section, text, tile},
        },
        source::Source,
        span::UsageSpan,
    },
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    resource: String,
    span: UsageSpan,
    page: PageNumber<25>,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { resource, span, page }): ValidQuery<Parameters>,
) -> Rendered {
    let fleet = &source.fleet;
    let (amounts, used, preemptions) =
        tokio::try_join!(fleet.team_amounts.rows(), fleet.used_resources.rows(), fleet.preemptions.rows())?;
    let mut amounts: Vec<&TeamAmount> = amounts.iter().collect();
    let resources = usage_chart::resources(&amounts, &used);
    let resource = usage_chart::chosen(&resource, &resources);
    let Some(resource) = resource.or((!preemptions.is_empty()).then_some("slots")) else {
        return Ok(Page::new(Tab::Teams, "Teams", html! { (heading("Teams", "")) (none_yet()) }));
    };
    let chart = usage_chart::chart(&source, resource, None, span).await?;
    amounts.retain(|amount| amount.resource == resource);
    // Not by what they hold, so that rows do not trade places while they are being read.
    amounts.sort_by(|a, b| b.guaranteed.unwrap_or(-1.0).total_cmp(&a.guaranteed.unwrap_or(-1.0)));

    let address = |resource: &str, span: &str| links::address("teams", [("resource", resource), ("span", span)]);
    let aside = html! {
        (age::of_oldest([fleet.team_amounts.age()]))
        (usage_chart::resource_switch(&resources, resource, |name| address(name, span.word())))
    };
    let shown = page.among(&amounts);
    let longest = amounts.iter().map(|amount| team_table::extent(amount)).fold(0.0, f64::max);
    let standings = html! {
        @if amounts.is_empty() { (nothing("No queue holds any of it now, or has a guarantee of it.")) } @else {
            (team_table::table("Team", shown.rows, |amount| links::queue(&amount.queue), |_| longest))
            (shown.links("teams", &[("resource", resource), ("span", span.word())]))
        }
    };
    let preemptions = preemption_table::of_queue(&preemptions, "");
    let pairs =
        if preemptions.is_empty() { nothing("No job was preempted.") } else { preemption_table::pairs(&preemptions) };
    let content = html! {
        (heading("Teams", aside))
        (totals(resource, &amounts))
        (section("Now", "A team is a queue", standings))
        (section("Usage", usage_chart::span_switch(span, |word| address(resource, word)), chart))
        (section("Who preempted whom", html! { a href="preemptions" { "Each preemption" } }, pairs))
    };
    Ok(Page::new(Tab::Teams, "Teams", content))
}

fn totals(resource: &str, amounts: &[&TeamAmount]) -> Markup {
    let total = |name: &str, of: fn(&TeamAmount) -> f64| {
        tile(name, Scale::of(resource).show(amounts.iter().fold(0.0, |sum, amount| sum + of(amount))), text(resource))
    };
    html! {
        div.tiles {
            (total("Held", |amount| amount.held))
            (total("Guaranteed", |amount| amount.guaranteed.unwrap_or_default()))
            (total("Borrowed", |amount| amount.borrowed.unwrap_or_default()))
            (total("Unused guarantee", |amount| team_table::extent(amount) - amount.held))
        }
    }
}

fn none_yet() -> Markup {
    let hint = html! { "A team is a queue. Give one its part with " code { "slotwise configure-queue vision --guarantee gpu=8" } };
    empty("No queue holds anything or has a guarantee", hint)
}
