//! Every queue, over an hour or a day.

use std::sync::Arc;

use axum::extract::State;
use maud::html;
use serde::Deserialize;

use super::request::{Rendered, ValidQuery};
use crate::web::dashboard::{
    parts::{
        layout::{Page, Tab},
        pager::Pager,
        queue_table,
        widgets::section,
    },
    source::Source,
    span::Span,
};

const PAGE: usize = 25;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Parameters {
    span: Span,
    page: usize,
}

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(Parameters { span, page }): ValidQuery<Parameters>,
) -> Rendered {
    let (queues, steps) = tokio::try_join!(source.queues.rows(), source.steps(span).rows())?;
    let pager = Pager::new(&queues, PAGE, page);
    let word = |span: Span| format!("{}h", span.hours());
    let spans = html! {
        span.spans {
            @for other in Span::ALL {
                a href={ "queues?span=" (word(other)) "&page=" (page) } aria-current=[(other == span).then_some("true")] {
                    (word(other))
                }
            }
        }
    };
    let content = html! {
        (queue_table::table(pager.shown.iter(), &steps, span))
        (pager.links("queues", &[("span", &word(span))]))
    };
    Ok(Page::new(Tab::Queues, "Queues", section("Queues", spans, content)))
}
