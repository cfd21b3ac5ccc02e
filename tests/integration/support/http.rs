//! Requests to the servers that tests start, through curl.

use std::process::Command;

use super::{Process, Program};

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    pub body: String,
}

pub async fn get(url: impl AsRef<str>) -> Reply {
    request(url, &[]).await
}

/// `request(url, &["--request", "POST"])`
pub async fn request(url: impl AsRef<str>, options: &[&str]) -> Reply {
    let curl = Program::from(Command::new("curl")).args(["--disable", "--silent", "--show-error", "--include"]);
    let reply = curl.args(["--globoff", "--noproxy", "*"]).args(options).args([url.as_ref()]).succeeds().await.stdout;
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    Reply { status: head.split(' ').nth(1).unwrap().parse().unwrap(), head: head.to_owned(), body: body.to_owned() }
}

/// Waits until `process` logs the address at which it listens, and returns it as `http://127.0.0.1:PORT`.
pub async fn origin_of(process: &Process) -> String {
    const LOOPBACK: &str = "http://127.0.0.1:";
    process.logs(LOOPBACK).await;
    let log = process.stderr();
    let port: String = log.split_once(LOOPBACK).unwrap().1.chars().take_while(char::is_ascii_digit).collect();
    format!("{LOOPBACK}{port}")
}
