//! Tests against a real Postgres and the real binary. `support` has the helpers.

mod support;

mod local_postgres;
