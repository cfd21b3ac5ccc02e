//! What every page takes and returns.

use axum::{
    extract::{FromRequestParts, Query},
    http::request::Parts,
};
use serde::de::DeserializeOwned;

use crate::web::dashboard::{failure::Failure, parts::layout::Page};

pub(super) type Rendered = Result<Page, Failure>;

/// The query of the address. A bad one gets a page like any other failure.
pub(super) struct ValidQuery<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for ValidQuery<T> {
    type Rejection = Failure;

    async fn from_request_parts(request: &mut Parts, _: &S) -> Result<Self, Failure> {
        Ok(Self(Query::try_from_uri(&request.uri)?.0))
    }
}
