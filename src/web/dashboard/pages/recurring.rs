//! Daemons and schedules together, at the address that the first release gave them.

use std::sync::Arc;

use axum::extract::State;
use maud::html;

use super::{
    daemons,
    request::{Rendered, ValidQuery},
    schedules,
};
use crate::web::dashboard::{
    parts::{
        layout::{Page, Tab},
        widgets::section,
    },
    source::Source,
};

pub(super) async fn page(
    State(source): State<Arc<Source>>,
    ValidQuery(asked): ValidQuery<daemons::Parameters>,
) -> Rendered {
    let (daemons, schedules) =
        tokio::try_join!(daemons::list(&source, asked.page), schedules::list(&source, <_>::default()))?;
    let content = html! {
        h1 { "Daemons and schedules" }
        (section("Daemons", "", daemons))
        (section("Schedules", "", schedules))
    };
    Ok(Page::new(Tab::Recurring, "Recurring", content))
}
