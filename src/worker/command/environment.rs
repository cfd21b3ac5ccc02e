//! The variables that a command sees.

use tokio::process::Command;

use crate::Context;

/// These and all that start with `PGSSL` say how to reach and enter the database.
const CONNECTION_VARIABLES: [&str; 10] = [
    "DATABASE_URL",
    "PGDATABASE",
    "PGHOST",
    "PGHOSTADDR",
    "PGPASSFILE",
    "PGPASSWORD",
    "PGPORT",
    "PGSERVICE",
    "PGSERVICEFILE",
    "PGUSER",
];

/// Linux starts no program that has a variable over 128 KiB.
const MAX_METADATA_BYTES: usize = 64 << 10;

pub(super) fn prepare(command: &mut Command, context: &Context, hands_out_gpus: bool) {
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| CONNECTION_VARIABLES.contains(&name) || name.starts_with("PGSSL")) {
            command.env_remove(name);
        }
    }
    let assignment = context.assignment();
    let peers = assignment.member.map(|_| serde_json::json!(assignment.peers).to_string());
    let metadata = assignment.metadata.as_deref().filter(|metadata| metadata.len() <= MAX_METADATA_BYTES);
    command
        .env("SLOTWISE_JOB_ID", assignment.job.to_string())
        .env("SLOTWISE_ATTEMPT", assignment.attempt.to_string())
        .env("SLOTWISE_ATTEMPTS_LEFT", assignment.attempts_left.to_string())
        .env("SLOTWISE_KIND", &assignment.kind)
        .env("SLOTWISE_QUEUE", &assignment.queue)
        .env("SLOTWISE_WORKER", context.worker())
        .env("SLOTWISE_MEMBER", assignment.member.map(|member| member.to_string()).unwrap_or_default())
        .env("SLOTWISE_PEERS", peers.unwrap_or_default())
        .env("SLOTWISE_DEVICES", serde_json::json!(assignment.devices).to_string())
        .env("SLOTWISE_METADATA", metadata.unwrap_or_default());
    if hands_out_gpus {
        command.env("CUDA_VISIBLE_DEVICES", context.devices("gpu").join(","));
    }
}
