//! The ports of servers on loopback.

use std::net::{Ipv4Addr, TcpListener};

use sqlx::postgres::PgConnectOptions;

pub fn port_of(url: &str) -> u16 {
    url.parse::<PgConnectOptions>().unwrap().get_port()
}

pub(super) fn with_port(url: &str, port: u16) -> String {
    url.replace(&format!(":{}/", port_of(url)), &format!(":{port}/"))
}

/// For a program that binds it later, and so below the ports that outgoing connections take.
pub fn free_port() -> u16 {
    let mut candidates = std::iter::repeat_with(|| fastrand::u16(10_000..20_000));
    candidates.find(|&port| TcpListener::bind((Ipv4Addr::LOCALHOST, port)).is_ok()).unwrap()
}
