//! What a URL says of the way to the server, for `slotwise doctor`. A pool cannot tell, since it may lead to the relay.

use std::net::IpAddr;

use super::settings::{Host, Settings, SslMode};
use crate::Result;

#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub(crate) demands_tls: bool,
    pub(crate) checks_name: bool,
    /// Every host is a socket or loopback.
    pub(crate) stays_here: bool,
}

impl Route {
    pub(crate) fn of(url: &str) -> Result<Self> {
        let settings = Settings::read(url)?;
        let mode = if settings.may_use_tls() { settings.tls.mode } else { SslMode::Disable };
        Ok(Self {
            demands_tls: matches!(mode, SslMode::Require | SslMode::VerifyCa | SslMode::VerifyFull),
            checks_name: mode == SslMode::VerifyFull,
            stays_here: settings.hosts.iter().all(is_this_machine),
        })
    }
}

fn is_this_machine(host: &Host) -> bool {
    let address = host.address.or_else(|| host.name.parse::<IpAddr>().ok());
    host.is_socket() || address.map_or(host.name == "localhost", |address| address.is_loopback())
}
