//! The Rust client.

mod batches;
mod enqueue;
mod logs;
mod operations;
mod wait;
