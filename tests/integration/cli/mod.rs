//! The commands of the `slotwise` binary, but for `worker` and `provision`.

mod bench;
mod conventions;
mod demo;
mod dev;
mod enqueue;
mod follow;
mod jobs;
mod operations;
mod secrets_in_logs;
mod services;
mod update;
mod usage;
