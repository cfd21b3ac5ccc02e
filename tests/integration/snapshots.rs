//! The schema and the command line are promises, so a change to them must show in review.
//!
//! After an intended change, `UPDATE_EXPECT=1 make test` rewrites the snapshots. Released lines may only be added to.

use expect_test::expect_file;

use crate::support::*;

#[tokio::test]
async fn the_schema_is_the_one_in_the_snapshot() {
    let lines = Db::new().await.column(include_str!("../snapshots/schema.sql")).await;
    let schema: String = lines.iter().flat_map(|line| [line.as_str().unwrap(), "\n"]).collect();
    expect_file!["../snapshots/schema.txt"].assert_eq(&schema);
}

#[tokio::test]
async fn the_commands_and_flags_are_those_in_the_snapshot() {
    // Each line of fish completions names one command or flag, before its description.
    let completions = slotwise(&["completions", "fish"]).succeeds().await.stdout;
    let mut flags = String::new();
    for line in completions.lines() {
        let Some((_, rest)) = line.split_once("_using_subcommand ") else { continue };
        let (command, options) = rest.split_once('"').unwrap();
        if let Some(flag) = options.split(" -d ").next().unwrap().split(" -l ").nth(1) {
            flags += &format!("{command} --{}\n", flag.split(' ').next().unwrap());
        }
    }
    expect_file!["../snapshots/flags.txt"].assert_eq(&flags);
}
