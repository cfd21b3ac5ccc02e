//! Starts a session on the server, in no weaker way than `require_auth` and `channel_binding` allow.

use bytes::BytesMut;
use fallible_iterator::FallibleIterator;
use postgres_protocol::{
    authentication::{
        md5_hash,
        sasl::{ChannelBinding, SCRAM_SHA_256, SCRAM_SHA_256_PLUS, ScramSha256},
    },
    message::{
        backend::{AuthenticationSaslBody, Message},
        frontend,
    },
};
use tokio::task::spawn_blocking;

use super::{
    failure::{Attempt, Failure},
    tls::Channel,
    wire::{Stream, Wire, not_postgres},
};
use crate::store::connect::settings::{Host, Method, SessionKind, Settings, Wish};

const SESSION_KIND: &str = include_str!("../../../../sql/queries/session_kind.sql");

/// Ready for its first query.
pub(super) struct Session {
    pub wire: Wire,
    /// What the server has said of itself, such as its version.
    pub parameters: Vec<(String, String)>,
}

pub(super) async fn log_in(
    stream: Box<dyn Stream>,
    channel: Option<Channel>,
    settings: &Settings,
    host: &Host,
    startup: &[u8],
) -> Attempt<Session> {
    let mut wire = Wire::new(stream);
    wire.send_bytes(startup).await?;
    authenticate(&mut wire, channel.as_ref(), settings, host).await?;
    if settings.tls.sends_certificate == Wish::Require && !channel.is_some_and(|channel| channel.sent_certificate) {
        return Err(Failure::new("the server took no client certificate, which sslcertmode requires"));
    }
    let mut parameters = Vec::new();
    loop {
        match wire.receive().await? {
            Message::ParameterStatus(status) => parameters.push((status.name()?.into(), status.value()?.into())),
            Message::BackendKeyData(_) => {}
            Message::ReadyForQuery(_) => return Ok(Session { wire, parameters }),
            _ => return Err(not_postgres()),
        }
    }
}

async fn authenticate(wire: &mut Wire, channel: Option<&Channel>, settings: &Settings, host: &Host) -> Attempt<()> {
    let request = wire.receive().await?;
    let method = match request {
        Message::AuthenticationOk => Method::None,
        Message::AuthenticationCleartextPassword => Method::Password,
        Message::AuthenticationMd5Password(_) => Method::Md5,
        Message::AuthenticationSasl(_) => Method::Scram,
        _ => return Err(unsupported_method()),
    };
    let binding = settings.authentication.channel_binding;
    if !settings.authentication.methods.contains(&method) {
        let method = method.word();
        return Err(Failure::new(format_args!("the server's authentication is {method}, which require_auth forbids")));
    }
    if binding == Wish::Require && method != Method::Scram {
        return Err(cannot_bind());
    }
    let password = || {
        let missing = || {
            Failure::new(
                "the server wants a password, and the URL, PGPASSWORD and password file (read as UTF-8) have none",
            )
        };
        settings.password_for(host).map(String::into_bytes).ok_or_else(missing)
    };
    match request {
        Message::AuthenticationCleartextPassword => {
            let password = password()?;
            wire.send(|message| frontend::password_message(&password, message)).await?;
        }
        Message::AuthenticationMd5Password(challenge) => {
            let hash = md5_hash(settings.user.as_bytes(), &password()?, challenge.salt());
            wire.send(|message| frontend::password_message(hash.as_bytes(), message)).await?;
        }
        Message::AuthenticationSasl(offer) => {
            let (mechanism, binding) = choose_mechanism(&offer, channel, binding)?;
            scram(wire, mechanism, ScramSha256::new(&password()?, binding)).await?;
        }
        _ => return Ok(()),
    }
    matches!(wire.receive().await?, Message::AuthenticationOk).then_some(()).ok_or_else(not_postgres)
}

fn choose_mechanism(
    offer: &AuthenticationSaslBody,
    channel: Option<&Channel>,
    binding: Wish,
) -> Attempt<(&'static str, ChannelBinding)> {
    let offered: Vec<_> = offer.mechanisms().collect()?;
    match channel.and_then(|channel| channel.end_point.clone()).filter(|_| binding != Wish::Disable) {
        Some(end_point) if offered.contains(&SCRAM_SHA_256_PLUS) => {
            Ok((SCRAM_SHA_256_PLUS, ChannelBinding::tls_server_end_point(end_point)))
        }
        _ if binding == Wish::Require => Err(cannot_bind()),
        _ if !offered.contains(&SCRAM_SHA_256) => Err(unsupported_method()),
        // This lets a server notice that its offer was removed on the way.
        Some(_) => Ok((SCRAM_SHA_256, ChannelBinding::unrequested())),
        None => Ok((SCRAM_SHA_256, ChannelBinding::unsupported())),
    }
}

async fn scram(wire: &mut Wire, mechanism: &str, mut scram: ScramSha256) -> Attempt<()> {
    wire.send(|message| frontend::sasl_initial_response(mechanism, scram.message(), message)).await?;
    let Message::AuthenticationSaslContinue(challenge) = wire.receive().await? else { return Err(not_postgres()) };
    // Slow by design, and the other connections share this thread.
    let answer = spawn_blocking(move || scram.update(challenge.data()).map(|()| scram));
    let mut scram = answer.await.map_err(Failure::new)??;
    wire.send(|message| frontend::sasl_response(scram.message(), message)).await?;
    let Message::AuthenticationSaslFinal(proof) = wire.receive().await? else { return Err(not_postgres()) };
    Ok(scram.finish(proof.data())?)
}

fn cannot_bind() -> Failure {
    Failure::new("channel_binding=require needs SCRAM over TLS with channel binding, which the server does not offer")
}

fn unsupported_method() -> Failure {
    Failure::new("the server asks for authentication other than a password or a certificate, such as GSSAPI or OAuth")
}

impl Session {
    /// Asks the server, because what a pooler says at the start may be from before a failover.
    pub(super) async fn check_kind(mut self, kind: SessionKind) -> Attempt<Self> {
        if kind == SessionKind::Any {
            return Ok(self);
        }
        self.wire.send(|message| frontend::query(SESSION_KIND, message)).await?;
        let mut answers = Vec::new();
        loop {
            match self.wire.receive().await? {
                Message::DataRow(row) => {
                    answers = row
                        .ranges()
                        .map(|range| Ok(range.is_some_and(|range| row.buffer()[range] == *b"t")))
                        .collect()?;
                }
                Message::ReadyForQuery(_) => break,
                _ => {}
            }
        }
        let [is_standby, is_read_only] = answers[..] else { return Err(not_postgres()) };
        let mismatch = match kind {
            SessionKind::ReadWrite if is_read_only => "is read-only",
            SessionKind::ReadOnly if !is_read_only => "is not read-only",
            SessionKind::Primary if is_standby => "is a standby",
            SessionKind::Standby if !is_standby => "is not a standby",
            _ => return Ok(self),
        };
        let mut farewell = BytesMut::new();
        frontend::terminate(&mut farewell);
        self.wire.send_bytes(&farewell).await?;
        Err(Failure::new(format_args!("the server {mismatch}, against target_session_attrs")))
    }
}
