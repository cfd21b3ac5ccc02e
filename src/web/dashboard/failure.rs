//! The page that says why another could not be shown.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::rejection::QueryRejection,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::html;

use super::parts::layout::Page;
use crate::{Error, text::duration};

pub(super) struct Failure {
    status: StatusCode,
    cause: String,
}

impl Failure {
    pub(super) fn not_found(cause: String) -> Self {
        Self { status: StatusCode::NOT_FOUND, cause }
    }

    pub(super) fn too_slow(waited: Duration) -> Self {
        let cause = format!("no jobs came within {}; to search fewer of them, choose a state", duration(waited));
        Self { status: StatusCode::GATEWAY_TIMEOUT, cause }
    }

    fn of(error: &Error) -> Self {
        let status = match error {
            Error::NotFound(_) => StatusCode::NOT_FOUND,
            Error::InvalidArgument(_) | Error::LimitExceeded(_) => StatusCode::BAD_REQUEST,
            _ if error.is_transient() => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, cause: error.to_string() }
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

impl From<QueryRejection> for Failure {
    fn from(rejection: QueryRejection) -> Self {
        Self { status: StatusCode::BAD_REQUEST, cause: rejection.body_text() }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let title = match self.status {
            StatusCode::NOT_FOUND => "Not found",
            StatusCode::BAD_REQUEST => "This address is not valid",
            StatusCode::SERVICE_UNAVAILABLE => "The database is unreachable",
            StatusCode::GATEWAY_TIMEOUT => "The database is slow or unreachable",
            _ => "The database refused",
        };
        let notice = html! { strong { (title) } " " span { (self.cause) } };
        (self.status, Page::failed(title, notice)).into_response()
    }
}
