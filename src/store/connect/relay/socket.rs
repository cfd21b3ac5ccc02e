//! From a host to its addresses, and from one of those to a socket.

use std::{io, net::SocketAddr};

use socket2::{SockRef, TcpKeepalive};
use tokio::net::{TcpStream, lookup_host};

use super::wire::Stream;
use crate::store::connect::settings::{Host, Tcp, socket_path};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Address {
    Tcp(SocketAddr),
    Socket(String),
}

pub(in crate::store::connect) async fn addresses(host: &Host) -> io::Result<Vec<Address>> {
    Ok(match host.address {
        Some(address) => vec![Address::Tcp((address, host.port).into())],
        None if host.is_socket() => vec![Address::Socket(socket_path(&host.name, host.port))],
        None => lookup_host((host.name.as_str(), host.port)).await?.map(Address::Tcp).collect(),
    })
}

pub(super) async fn open(address: &Address, tcp: &Tcp) -> io::Result<Box<dyn Stream>> {
    match address {
        Address::Tcp(address) => {
            let stream = TcpStream::connect(address).await?;
            tune(&stream, tcp)?;
            Ok(Box::new(stream))
        }
        #[cfg(unix)]
        Address::Socket(path) => {
            let in_abstract_namespace = path.strip_prefix('@').map(|name| format!("\0{name}"));
            Ok(Box::new(tokio::net::UnixStream::connect(in_abstract_namespace.as_ref().unwrap_or(path)).await?))
        }
        #[cfg(not(unix))]
        Address::Socket(_) => Err(io::ErrorKind::Unsupported.into()),
    }
}

fn tune(stream: &TcpStream, tcp: &Tcp) -> io::Result<()> {
    stream.set_nodelay(true)?;
    if !tcp.keepalives {
        return Ok(());
    }
    let keepalive = tcp.keepalives_idle.into_iter().fold(TcpKeepalive::new(), TcpKeepalive::with_time);
    let keepalive = tcp.keepalives_interval.into_iter().fold(keepalive, TcpKeepalive::with_interval);
    let keepalive = tcp.keepalives_count.into_iter().fold(keepalive, TcpKeepalive::with_retries);
    let socket = SockRef::from(stream);
    #[cfg(target_os = "linux")]
    if tcp.user_timeout.is_some() {
        socket.set_tcp_user_timeout(tcp.user_timeout)?;
    }
    socket.set_tcp_keepalive(&keepalive)
}
