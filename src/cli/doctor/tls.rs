//! Whether the way to the server is private, from what the URL demands and what the server sees.

use crate::{
    Result,
    store::{
        connect::route::Route,
        doctor::{self, Finding, LastHop, Status},
        link::Link,
    },
};

pub(super) async fn check(link: &mut Link, url: &str) -> Result<Finding> {
    let (status, detail) = judge(Route::of(url)?, doctor::last_hop(link).await?);
    Ok(status.of("tls", detail))
}

fn judge(route: Route, last_hop: LastHop) -> (Status, &'static str) {
    match route {
        _ if (route.demands_tls || route.stays_here) && !last_hop.is_encrypted && !last_hop.is_local => (
            Status::Advice,
            "a pooler or proxy passes the connection on to the server in plain text; turn on TLS from there too",
        ),
        Route { checks_name: true, .. } => (Status::Ok, "encrypted, and the server's certificate and name are checked"),
        Route { demands_tls: true, .. } => {
            (Status::Advice, "encrypted, but the server's name is not checked; put sslmode=verify-full in the URL")
        }
        _ if last_hop.is_encrypted => (
            Status::Advice,
            "the server sees TLS, but the URL does not demand it and checks no certificate; put sslmode=verify-full in it",
        ),
        Route { stays_here: true, .. } => (Status::Ok, "not encrypted, over a socket or loopback"),
        _ => (
            Status::Advice,
            "the server sees no TLS, so payloads may cross the network in plain text; turn on ssl there, and put \
             sslmode=verify-full in the URL",
        ),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_text_is_advised_against_wherever_it_leaves_a_machine() {
        let ends_plain = |address: &str, is_local| {
            judge(Route::of(&format!("postgres://app@{address}")).unwrap(), LastHop { is_encrypted: false, is_local })
        };
        for address in ["[::1]/app", "localhost/app", "/app?host=/run/postgresql"] {
            assert_eq!(ends_plain(address, true).0, Status::Ok);
        }
        assert!(ends_plain("localhost,db.example/app", false).1.contains("sees no TLS"));
        assert!(ends_plain("db.example/app?sslmode=require", false).1.contains("passes the connection on"));
    }
}
