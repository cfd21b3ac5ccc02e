//! Tests against a real Postgres and the real binary. `support` has the helpers.

mod support;

mod cli;
mod client;
mod command;
mod dashboard;
mod databases;
#[cfg(feature = "kubernetes")]
mod deploy;
mod examples;
mod faults;
mod files;
mod health;
mod limits;
mod local_postgres;
mod metrics;
mod migrate;
mod options;
mod provision;
mod snapshots;
mod sql;
mod test_kit;
mod upgrade;
mod versions;
mod worker;

/// Makes a run that leaves out the module `deploy` say so.
#[cfg(not(feature = "kubernetes"))]
#[test]
#[ignore = "needs the feature kubernetes"]
fn deploy() {
    panic!("run these tests with --features kubernetes");
}
