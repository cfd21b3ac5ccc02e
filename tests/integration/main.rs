//! Tests against a real Postgres and the real binary. `support` has the helpers.

mod support;

mod command_line;
mod demo;
mod dev;
mod local_postgres;
mod migrate;
