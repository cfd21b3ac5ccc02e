//! The page that says why another could not be shown, or an action was not done.

use std::{sync::Arc, time::Duration};

use axum::{
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
};
use maud::{Markup, html};

use super::parts::{layout::Page, widgets::text};
use crate::{
    Error,
    text::{duration, shortened},
};

pub struct Failure {
    status: StatusCode,
    cause: String,
    /// How far the address is below the dashboard's.
    folders: usize,
    /// Whether its page asks again.
    may_pass: bool,
    /// The form in which the mistake can be mended.
    form: Markup,
}

impl Failure {
    pub(super) fn new(status: StatusCode, cause: impl Into<String>) -> Self {
        Self { status, cause: cause.into(), folders: 0, may_pass: status.is_server_error(), form: Markup::default() }
    }

    pub(super) fn not_found(cause: String) -> Self {
        Self::new(StatusCode::NOT_FOUND, cause)
    }

    /// It was looked for in a reading that may be older than it is.
    pub(super) fn not_found_so_far(cause: String) -> Self {
        Self { may_pass: true, ..Self::not_found(cause) }
    }

    pub(super) fn in_form(error: &Error, form: Markup) -> Self {
        Self { form, ..Self::of(error) }
    }

    pub(super) fn invalid(cause: String) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    pub(super) fn forbidden(cause: &str) -> Self {
        Self::new(StatusCode::FORBIDDEN, cause)
    }

    /// The action no longer fits what it was meant for.
    pub(super) fn refused(cause: String) -> Self {
        Self::new(StatusCode::CONFLICT, cause)
    }

    pub(super) fn too_slow(waited: Duration) -> Self {
        let cause = format!("no jobs came within {}; to search fewer of them, choose a state", duration(waited));
        Self::new(StatusCode::GATEWAY_TIMEOUT, cause)
    }

    /// For an address that may be no page's, from which the style sheet has to be found.
    pub(super) fn at(self, address: &Uri) -> Self {
        Self { folders: address.path().matches('/').count().saturating_sub(1), ..self }
    }

    /// An action is never sent again by itself.
    pub(super) fn of_an_action(mut self) -> Self {
        if self.status == StatusCode::SERVICE_UNAVAILABLE {
            self.cause += "; the action may or may not have been done";
        }
        Self { may_pass: false, ..self }
    }

    pub(super) fn cause(&self) -> &str {
        &self.cause
    }

    fn of(error: &Error) -> Self {
        let status = match error {
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::InvalidArgument(_) | Error::LimitExceeded(_) => StatusCode::BAD_REQUEST,
            Error::PermissionDenied(_) => StatusCode::FORBIDDEN,
            _ if error.is_transient() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error.to_string())
    }

    fn title(&self) -> &'static str {
        match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::BAD_REQUEST | StatusCode::METHOD_NOT_ALLOWED => "This is not valid",
            StatusCode::UNAUTHORIZED => "A password is needed",
            StatusCode::FORBIDDEN => "Not allowed",
            StatusCode::CONFLICT => "Nothing was changed",
            StatusCode::SERVICE_UNAVAILABLE => "The database is unreachable",
            StatusCode::GATEWAY_TIMEOUT => "The database is slow or unreachable",
            _ => "The database refused",
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::of(&error)
    }
}

impl From<Arc<Error>> for Failure {
    fn from(error: Arc<Error>) -> Self {
        Self::of(&error)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let may_pass = self.may_pass;
        // Then the overview would fail as well.
        let is_outage = may_pass && self.status.is_server_error();
        let content = html! {
            (self.form)
            div #failure .panel.message.(if self.status.is_server_error() { "bad" } else { "warning" }) {
                h1 { (self.title()) }
                p #cause { (text(&shortened(&self.cause, 2000))) }
                p.aside {
                    @if may_pass { "This page keeps trying. " }
                    @if !is_outage {
                        a href={ ("../".repeat(self.folders)) "./" } { "Go to the overview" }
                    }
                }
            }
        };
        let page = Page::without_tab(self.title(), content).below(self.folders);
        (self.status, if may_pass { page } else { page.still() }).into_response()
    }
}
