//! The frame around every page. All addresses are relative, so that a proxy may add a prefix.

use axum::response::{Html, IntoResponse, Response};
use maud::{DOCTYPE, Markup, html};

#[derive(Clone, Copy, PartialEq)]
pub enum Tab {
    Overview,
    Workers,
    Queues,
    Waiting,
    Jobs,
    Recurring,
}

const TABS: [(Tab, &str, &str); 6] = [
    (Tab::Overview, "./", "Overview"),
    (Tab::Workers, "workers", "Workers"),
    (Tab::Queues, "queues", "Queues"),
    (Tab::Waiting, "waiting", "Waiting"),
    (Tab::Jobs, "jobs", "Jobs"),
    (Tab::Recurring, "recurring", "Recurring"),
];

pub struct Page {
    tab: Option<Tab>,
    title: String,
    notice: Markup,
    content: Markup,
}

impl Page {
    pub fn new(tab: Tab, title: impl Into<String>, content: Markup) -> Self {
        Self { tab: Some(tab), title: title.into(), notice: html! {}, content }
    }

    /// A page that is already open shows only the notice of this one, above what it last had.
    pub fn failed(title: &str, notice: Markup) -> Self {
        Self { tab: None, title: title.to_owned(), notice, content: html! {} }
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let document = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta name="color-scheme" content="light dark";
                    title { (self.title) " · slotwise" }
                    link rel="icon" href="icon.svg";
                    link rel="stylesheet" href="style.css";
                    script type="module" src="refresh.js" {}
                }
                body {
                    header.top {
                        a.brand href="./" { img src="icon.svg" alt="" width="20" height="20"; "slotwise" }
                        nav.tabs {
                            @for (tab, address, name) in TABS {
                                a href=(address) aria-current=[(self.tab == Some(tab)).then_some("page")] { (name) }
                            }
                        }
                        form action="job" {
                            input name="id" inputmode="numeric" pattern="[0-9]+" required
                                placeholder="Go to job id" aria-label="Go to job id";
                        }
                    }
                    div #notice role="alert" { (self.notice) }
                    main { (self.content) }
                }
            }
        };
        Html(document.into_string()).into_response()
    }
}
