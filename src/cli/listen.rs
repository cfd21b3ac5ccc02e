//! The address that `--listen` names.

use std::io::ErrorKind;

use anyhow::{Result, anyhow};
use tokio::net::TcpListener;

pub(super) async fn bind(address: &str) -> Result<TcpListener> {
    TcpListener::bind(address).await.map_err(|error| {
        let remedy = match error.kind() {
            ErrorKind::AddrInUse | ErrorKind::PermissionDenied => "choose another port with --listen",
            _ => "give --listen an address of this machine and a port, such as 127.0.0.1:8080",
        };
        anyhow!("cannot listen on {address:?}: {error}; {remedy}")
    })
}
