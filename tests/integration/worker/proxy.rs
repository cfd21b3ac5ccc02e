//! Stands between a worker and its database, to make connections die without a word.

use std::sync::{Arc, Mutex};

use slotwise::CancellationToken;
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpStream},
};

use crate::support::Db;

pub struct Proxy {
    pub url: String,
    silence: Arc<Mutex<CancellationToken>>,
}

impl Proxy {
    /// `db` must be on a dedicated server, which listens on loopback.
    pub async fn before(db: &Db) -> Self {
        let server = format!("127.0.0.1:{}", db.pool.connect_options().get_port());
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = db.url.replace(&server, &listener.local_addr().unwrap().to_string());
        let silence = Arc::new(Mutex::new(CancellationToken::new()));
        let current = silence.clone();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let silence = current.lock().unwrap().clone();
                let mut server = TcpStream::connect(&server).await.unwrap();
                tokio::spawn(async move {
                    if silence.run_until_cancelled(copy_bidirectional(&mut client, &mut server)).await.is_none() {
                        std::future::pending::<()>().await;
                    }
                });
            }
        });
        Self { url, silence }
    }

    /// The present connections stay open and carry nothing more. New ones work.
    pub fn silence_connections(&self) {
        std::mem::take(&mut *self.silence.lock().unwrap()).cancel();
    }
}
