//! A loopback proxy to Postgres that can go silent, or lead somewhere else.

use std::{
    io,
    net::Ipv4Addr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream},
};
use tokio_util::sync::CancellationToken;

use super::ports::{port_of, with_port};

/// Runs until the test's runtime ends.
pub struct Proxy {
    pub url: String,
    route: Arc<Mutex<Route>>,
}

/// What a connection is given as it opens.
#[derive(Clone, Default)]
struct Route {
    port: u16,
    silence: CancellationToken,
    trapped_call: Option<&'static str>,
    held_call: Option<HeldCall>,
    delay: Duration,
    /// If it is there, logins are refused and counted.
    refusals: Option<Arc<AtomicUsize>>,
    requests: Option<Arc<Mutex<String>>>,
}

/// A statement that waits in the proxy.
#[derive(Clone, Default)]
pub struct HeldCall {
    function: &'static str,
    pub arrived: CancellationToken,
    pub release: CancellationToken,
}

impl Proxy {
    pub async fn to(url: &str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let route = Route { port: port_of(url), ..Route::default() };
        let proxy = Self { url: with_port(url, listener.local_addr().unwrap().port()), route: Arc::new(route.into()) };
        let route = proxy.route.clone();
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(route.lock().unwrap().clone().relay(client));
            }
        });
        proxy
    }

    /// Leaves the connections open at both ends, and never carries another byte on them. New ones fare the same.
    pub fn go_silent(&self) {
        self.route.lock().unwrap().silence.cancel();
    }

    /// As [`Self::go_silent`], but new connections work.
    pub fn silence_open_connections(&self) {
        std::mem::take(&mut self.route.lock().unwrap().silence).cancel();
    }

    /// Goes silent in place of passing on the commit of a transaction that has called `function`.
    pub fn go_silent_before_commit_of(&self, function: &'static str) {
        self.route.lock().unwrap().trapped_call = Some(function);
    }

    /// On new connections, holds up the statements that name `function` until they are released.
    pub fn hold_up(&self, function: &'static str) -> HeldCall {
        self.route.lock().unwrap().held_call.insert(HeldCall { function, ..HeldCall::default() }).clone()
    }

    /// Keeps each new connection waiting, as a database does that has to wake.
    pub fn delay_logins(&self, delay: Duration) {
        self.route.lock().unwrap().delay = delay;
    }

    /// Answers each new connection with XX000, as some poolers do while they have no server. Counts those.
    pub fn refuse_as_a_pooler(&self) -> Arc<AtomicUsize> {
        self.route.lock().unwrap().refusals.insert(Arc::default()).clone()
    }

    /// All that clients send on new connections.
    pub fn record(&self) -> Arc<Mutex<String>> {
        self.route.lock().unwrap().requests.insert(Arc::default()).clone()
    }

    pub fn is_silent(&self) -> bool {
        self.route.lock().unwrap().silence.is_cancelled()
    }

    /// New connections work from now on, and lead to the server of `url`.
    pub fn lead_to(&self, url: &str) {
        *self.route.lock().unwrap() = Route { port: port_of(url), ..Route::default() };
    }
}

impl Route {
    async fn relay(self, mut client: TcpStream) -> io::Result<()> {
        tokio::time::sleep(self.delay).await;
        if let Some(refusals) = self.refusals {
            refusals.fetch_add(1, Ordering::Relaxed);
            return refuse(client, "SFATAL\0VFATAL\0CXX000\0Mno server is available\0\0").await;
        }
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
        let requests = async {
            let (mut buffer, mut called) = (vec![0; 1 << 16], false);
            while let length @ 1.. = from_client.read(&mut buffer).await? {
                let text = String::from_utf8_lossy(&buffer[..length]);
                self.requests.iter().for_each(|requests| requests.lock().unwrap().push_str(&text));
                called |= self.trapped_call.is_some_and(|function| text.contains(function));
                if called && text.contains("COMMIT") {
                    self.silence.cancel();
                    return std::future::pending().await;
                }
                if let Some(call) = self.held_call.as_ref().filter(|call| text.contains(call.function)) {
                    call.arrived.cancel();
                    call.release.cancelled().await;
                }
                to_server.write_all(&buffer[..length]).await?;
            }
            Ok(())
        };
        tokio::select! {
            biased;
            () = self.silence.cancelled() => std::future::pending().await,
            ended = requests => ended,
            ended = tokio::io::copy(&mut from_server, &mut to_client) => ended.map(drop),
        }
    }
}

async fn refuse(mut client: TcpStream, fields: &str) -> io::Result<()> {
    const ASKS_FOR_TLS: usize = 8;
    while client.read(&mut [0; 1024]).await? == ASKS_FOR_TLS {
        client.write_all(b"N").await?;
    }
    client.write_all(&[b"E", &(fields.len() as u32 + 4).to_be_bytes()[..], fields.as_bytes()].concat()).await
}
