//! Connects as libpq does, on behalf of sqlx.
//!
//! A `PgPool` cannot be handed a socket, and knows one host, one reading of its files and a part of libpq's TLS. So it
//! connects to a port on loopback, with a password that only this process has. The relay then chooses a host, logs in
//! there, and from then on copies bytes.

mod certificate;
mod failure;
mod hosts;
mod login;
mod socket;
mod sqlx_side;
mod tls;
mod verifier;
mod wire;

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use tokio::{
    io::{AsyncWriteExt, copy, split},
    net::{TcpListener, TcpStream},
    runtime::Builder,
    task::JoinSet,
    time::{sleep, timeout},
};
use tokio_util::sync::{CancellationToken, DropGuard};
use uuid::Uuid;

use self::hosts::Hosts;
pub(super) use self::{failure::NOT_ADMITTED, socket::addresses};
use super::settings::Settings;

const GREETING_WITHIN: Duration = Duration::from_secs(30);
const PAUSE_WITHOUT_DESCRIPTORS: Duration = Duration::from_millis(100);

/// Takes connections until it is dropped. Those that are open then go on.
pub(super) struct Relay {
    pub port: u16,
    pub password: String,
    _stop: DropGuard,
}

impl Relay {
    /// It has a thread of its own, so that an application which blocks its runtime stalls no heartbeat.
    pub(super) fn start(settings: Settings) -> io::Result<Self> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let (password, stop) = (Uuid::new_v4().to_string(), CancellationToken::new());
        let relay =
            Self { port: listener.local_addr()?.port(), password: password.clone(), _stop: stop.clone().drop_guard() };
        let run = move || -> io::Result<()> {
            let runtime = Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(serve(listener, Arc::new(Hosts::new(settings)), password.into(), stop))
        };
        let thread = std::thread::Builder::new().name("slotwise-relay".to_owned());
        thread
            .spawn(|| run().inspect_err(|error| tracing::error!(%error, "cannot relay connections to the database")))?;
        Ok(relay)
    }
}

async fn serve(
    listener: std::net::TcpListener,
    hosts: Arc<Hosts>,
    password: Arc<str>,
    stop: CancellationToken,
) -> io::Result<()> {
    let listener = TcpListener::from_std(listener)?;
    let mut connections = JoinSet::new();
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            Ok((client, _)) => drop(connections.spawn(relay(client, hosts.clone(), password.clone()))),
            Err(_) => sleep(PAUSE_WITHOUT_DESCRIPTORS).await,
        }
        while connections.try_join_next().is_some() {}
    }
    drop(listener);
    while connections.join_next().await.is_some() {}
    Ok(())
}

async fn relay(mut client: TcpStream, hosts: Arc<Hosts>, password: Arc<str>) -> io::Result<()> {
    client.set_nodelay(true)?;
    let startup = timeout(GREETING_WITHIN, sqlx_side::admit(&mut client, &password)).await??;
    let session = match hosts.connect(&startup).await {
        Ok(session) => session,
        Err(failure) => return client.write_all(&sqlx_side::refusal(&failure)).await,
    };
    let (server, unread) = session.wire.into_parts();
    client.write_all(&[&sqlx_side::welcome(&session.parameters), &unread[..]].concat()).await?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), split(server));
    // Either end closes both, which is how the server learns that a statement was given up.
    tokio::select! {
        sent = copy(&mut from_client, &mut to_server) => sent?,
        received = copy(&mut from_server, &mut to_client) => received?,
    };
    Ok(())
}
