//! A loopback proxy to Postgres that can go silent, or lead somewhere else.

use std::{
    io,
    net::Ipv4Addr,
    sync::{Arc, Mutex},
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
#[derive(Clone)]
struct Route {
    port: u16,
    silence: CancellationToken,
    trapped_call: Option<&'static str>,
}

impl Proxy {
    pub async fn to(url: &str) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let route = Route { port: port_of(url), silence: CancellationToken::new(), trapped_call: None };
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

    pub fn is_silent(&self) -> bool {
        self.route.lock().unwrap().silence.is_cancelled()
    }

    /// New connections work from now on, and lead to the server of `url`.
    pub fn lead_to(&self, url: &str) {
        *self.route.lock().unwrap() =
            Route { port: port_of(url), silence: CancellationToken::new(), trapped_call: None };
    }
}

impl Route {
    async fn relay(self, mut client: TcpStream) -> io::Result<()> {
        let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port)).await?;
        client.set_nodelay(true)?;
        server.set_nodelay(true)?;
        let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
        let requests = async {
            let (mut buffer, mut called) = (vec![0; 1 << 16], false);
            while let length @ 1.. = from_client.read(&mut buffer).await? {
                let text = String::from_utf8_lossy(&buffer[..length]);
                called |= self.trapped_call.is_some_and(|function| text.contains(function));
                if called && text.contains("COMMIT") {
                    self.silence.cancel();
                    return std::future::pending().await;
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
