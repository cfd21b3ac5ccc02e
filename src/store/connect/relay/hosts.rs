//! Tries the hosts in turn, until one gives the kind of session that was asked for.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, Once, PoisonError},
    time::Duration,
};

use tokio::time::{Instant, timeout};

use super::{
    failure::{Attempt, Failure, NOT_ADMITTED},
    login::{Session, log_in},
    socket::{self, Address},
    tls::{self, Negotiated},
};
use crate::store::connect::settings::{Host, SessionKind, Settings, SslMode};

/// An address that did not answer is tried last for this long, so that not every connection waits for a dead host.
const AVOID_FOR: Duration = Duration::from_secs(30);

pub(super) struct Hosts {
    settings: Arc<Settings>,
    silent_at: Mutex<HashMap<Address, Instant>>,
    warned_of_plain_text: Once,
}

impl Hosts {
    pub(super) fn new(settings: Settings) -> Self {
        Self { settings: Arc::new(settings), silent_at: Mutex::default(), warned_of_plain_text: Once::new() }
    }

    pub(super) async fn connect(&self, startup: &[u8]) -> Attempt<Session> {
        if self.settings.session != SessionKind::PreferStandby {
            return self.find(self.settings.session, startup).await;
        }
        match self.find(SessionKind::Standby, startup).await {
            Err(failure) if !failure.is_final() => self.find(SessionKind::Any, startup).await,
            outcome => outcome,
        }
    }

    async fn find(&self, kind: SessionKind, startup: &[u8]) -> Attempt<Session> {
        let (mut causes, mut avoided) = (Vec::new(), Vec::new());
        for host in self.in_order(self.settings.hosts.iter().collect()) {
            let addresses = self.in_time(async { Ok(socket::addresses(host).await?) }).await;
            let addresses = addresses.map_err(|failure| causes.push(format!("{host}: {}", failure.message)));
            for address in self.in_order(addresses.unwrap_or_default()) {
                if self.silent_at().contains_key(&address) {
                    avoided.push((host, address));
                } else if let Some(session) = self.try_address(host, address, kind, startup, &mut causes).await? {
                    return Ok(session);
                }
            }
        }
        for (host, address) in avoided {
            if let Some(session) = self.try_address(host, address, kind, startup, &mut causes).await? {
                return Ok(session);
            }
        }
        causes.dedup();
        Err(Failure::new(causes.join("; ")))
    }

    /// Adds to `causes` if the next address is worth a try.
    async fn try_address(
        &self,
        host: &Host,
        address: Address,
        kind: SessionKind,
        startup: &[u8],
        causes: &mut Vec<String>,
    ) -> Attempt<Option<Session>> {
        let started = Instant::now();
        let session = self.in_time(async { self.open(host, &address, startup).await?.check_kind(kind).await }).await;
        // The network takes some seconds to give up on a machine that is gone.
        if session.is_err() && started.elapsed() >= Duration::from_secs(1) {
            self.silent_at().insert(address, Instant::now());
        }
        match session {
            Err(failure) if !failure.is_final() => {
                causes.push(format!("{host}: {}", failure.message));
                Ok(None)
            }
            session => session.map(Some),
        }
    }

    /// `allow` and `prefer` try the other way too, if TLS or its lack is what the first try failed on.
    async fn open(&self, host: &Host, address: &Address, startup: &[u8]) -> Attempt<Session> {
        let settings = &self.settings;
        let mode = if host.is_socket() { SslMode::Disable } else { settings.tls.mode };
        let plain = async || log_in(socket::open(address, &settings.tcp).await?, None, settings, host, startup).await;
        let mut first_failure = None;
        if mode <= SslMode::Allow {
            match plain().await {
                Err(failure) if mode == SslMode::Allow && failure.sqlstate == NOT_ADMITTED => {
                    first_failure = Some(failure)
                }
                outcome => return outcome,
            }
        }
        let socket = socket::open(address, &settings.tcp).await?;
        let failure = match tls::negotiate(socket, settings, host).await {
            Ok(Negotiated::Encrypted(stream, channel)) => {
                match log_in(stream, Some(channel), settings, host, startup).await {
                    Err(failure) if failure.sqlstate == NOT_ADMITTED => failure,
                    outcome => return outcome,
                }
            }
            Ok(Negotiated::Declined(socket)) if mode == SslMode::Prefer => {
                return log_in(socket, None, settings, host, startup).await;
            }
            Ok(Negotiated::Declined(_)) => {
                first_failure.unwrap_or_else(|| Failure::new("the server does not support TLS, which sslmode requires"))
            }
            Err(failure) => failure,
        };
        if mode != SslMode::Prefer || settings.tls.was_given_revocations() {
            return Err(failure);
        }
        let both = |second: Failure| Failure {
            message: format!("{}; without TLS: {}", failure.message, second.message),
            ..second
        };
        let session = plain().await.map_err(both)?;
        self.warned_of_plain_text.call_once(|| {
            tracing::warn!(cause = failure.message, "connected to {host} without TLS, as sslmode=prefer allows");
        });
        Ok(session)
    }

    async fn in_time<T>(&self, step: impl Future<Output = Attempt<T>>) -> Attempt<T> {
        let limit = self.settings.connect_timeout;
        let too_slow = |_| Err(Failure::new(format_args!("no answer within {limit:?}, the connect_timeout")));
        timeout(limit, step).await.unwrap_or_else(too_slow)
    }

    fn in_order<T>(&self, mut candidates: Vec<T>) -> Vec<T> {
        if self.settings.shuffle_hosts {
            fastrand::shuffle(&mut candidates);
        }
        candidates
    }

    fn silent_at(&self) -> MutexGuard<'_, HashMap<Address, Instant>> {
        let mut silent_at = self.silent_at.lock().unwrap_or_else(PoisonError::into_inner);
        silent_at.retain(|_, at| at.elapsed() < AVOID_FOR);
        silent_at
    }
}
