//! Stands between a worker and its database, to make connections die without a word.

use std::sync::{Arc, Mutex};

use slotwise::CancellationToken;
use tokio::{
    io::copy_bidirectional,
    net::{UnixListener, UnixStream},
};

use crate::support::Db;

pub struct Proxy {
    pub url: String,
    silence: Arc<Mutex<CancellationToken>>,
    _directory: tempfile::TempDir,
}

impl Proxy {
    /// `db` must be on the shared server, which listens on a socket.
    pub fn before(db: &Db) -> Self {
        let (options, directory) = (db.pool.connect_options(), tempfile::tempdir().unwrap());
        let socket = format!(".s.PGSQL.{}", options.get_port());
        let server = options.get_socket().unwrap().join(&socket);
        let listener = UnixListener::bind(directory.path().join(socket)).unwrap();
        let url = format!("{}?host={}", db.url.split_once('?').unwrap().0, directory.path().display());
        let silence = Arc::new(Mutex::new(CancellationToken::new()));
        let current = silence.clone();
        tokio::spawn(async move {
            while let Ok((mut client, _)) = listener.accept().await {
                let silence = current.lock().unwrap().clone();
                let mut server = UnixStream::connect(&server).await.unwrap();
                tokio::spawn(async move {
                    if silence.run_until_cancelled(copy_bidirectional(&mut client, &mut server)).await.is_none() {
                        std::future::pending::<()>().await;
                    }
                });
            }
        });
        Self { url, silence, _directory: directory }
    }

    /// The present connections stay open and carry nothing more. New ones work.
    pub fn silence_connections(&self) {
        std::mem::take(&mut *self.silence.lock().unwrap()).cancel();
    }
}
