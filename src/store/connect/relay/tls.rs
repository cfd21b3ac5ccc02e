//! Encrypts a socket, with the files as they are at this moment.

use std::{
    fmt::Display,
    fs,
    net::Ipv4Addr,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use bytes::BytesMut;
use postgres_protocol::message::frontend;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    task::spawn_blocking,
};
use tokio_rustls::{
    TlsConnector,
    rustls::{
        ClientConfig, SignatureScheme,
        client::ResolvesClientCert,
        crypto::{self, CryptoProvider},
        pki_types::{CertificateDer, CertificateRevocationListDer, PrivateKeyDer, ServerName, pem::PemObject},
        sign::CertifiedKey,
        version::{TLS12, TLS13},
    },
};

use super::{
    certificate::Certificate,
    failure::{Attempt, Failure},
    verifier::{Trust, Verifier},
    wire::{Stream, not_postgres},
};
use crate::store::connect::settings::{Host, Pem, Settings, SslMode, Tls, Wish};

const PROTOCOL: &[u8] = b"postgresql";

pub(super) enum Negotiated {
    Encrypted(Box<dyn Stream>, Channel),
    Declined(Box<dyn Stream>),
}

/// What logging in needs to know of the handshake.
pub(super) struct Channel {
    /// The digest of the server's certificate that SCRAM binds to.
    pub end_point: Option<Vec<u8>>,
    pub sent_certificate: bool,
}

pub(super) async fn negotiate(
    mut socket: Box<dyn Stream>,
    settings: &Arc<Settings>,
    host: &Host,
) -> Attempt<Negotiated> {
    if !settings.tls.direct {
        let mut request = BytesMut::new();
        frontend::ssl_request(&mut request);
        socket.write_all(&request).await?;
        // One byte and no more, so that nothing sent in the clear is later taken for encrypted.
        match socket.read_u8().await? {
            b'S' => {}
            b'N' => return Ok(Negotiated::Declined(socket)),
            _ => return Err(not_postgres()),
        }
    }
    let (owned_settings, name) = (settings.clone(), host.name.clone());
    let (config, identity) =
        spawn_blocking(move || configure(&owned_settings.tls, name)).await.map_err(Failure::new)??;
    // Only for SNI, which is not sent for an address. The verifier has the name.
    let name = ServerName::try_from(host.name.clone()).unwrap_or(ServerName::IpAddress(Ipv4Addr::UNSPECIFIED.into()));
    let how = if settings.tls.direct { "TLS with sslnegotiation=direct, which needs PostgreSQL 17," } else { "TLS" };
    let stream = TlsConnector::from(Arc::new(config)).connect(name, socket).await;
    let stream = stream.map_err(|error| Failure::new(format_args!("{how} failed: {}", Verifier::explain(&error))))?;

    let (_, connection) = stream.get_ref();
    if settings.tls.direct && connection.alpn_protocol() != Some(PROTOCOL) {
        return Err(Failure::new("the server did not name its protocol, which sslnegotiation=direct requires"));
    }
    let certificate = connection.peer_certificates().and_then(|chain| Certificate::parse(chain.first()?).ok());
    let end_point = certificate.and_then(|certificate| certificate.end_point());
    let channel = Channel { end_point, sent_certificate: identity.was_sent.load(Ordering::Relaxed) };
    Ok(Negotiated::Encrypted(Box::new(stream), channel))
}

fn configure(tls: &Tls, host: String) -> Attempt<(ClientConfig, Arc<Identity>)> {
    #[allow(deprecated, reason = "sqlx uses ring too, and the other provider needs a C build of its own")]
    let provider = Arc::new(crypto::ring::default_provider());
    let verifier = Verifier {
        trust: trust(tls, &provider)?,
        host: (tls.mode == SslMode::VerifyFull).then_some(host),
        algorithms: provider.signature_verification_algorithms,
    };
    let identity = Arc::new(Identity { key: client_key(tls, &provider)?, was_sent: AtomicBool::new(false) });
    let versions = [(3, &TLS13), (2, &TLS12)].into_iter().filter(|(minor, _)| tls.minor_versions.contains(minor));
    let mut config = ClientConfig::builder_with_provider(provider)
        .with_protocol_versions(&Vec::from_iter(versions.map(|(_, version)| version)))
        .map_err(Failure::new)?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_client_cert_resolver(identity.clone());
    (config.enable_sni, config.alpn_protocols) = (tls.sends_name, vec![PROTOCOL.to_vec()]);
    Ok((config, identity))
}

/// As in libpq, a root certificate is the only authority, and makes every mode verify.
fn trust(tls: &Tls, provider: &Arc<CryptoProvider>) -> Attempt<Option<Trust>> {
    let revocations = revocations(tls)?;
    let system = || rustls_native_certs::load_native_certs().certs;
    let authorities = match &tls.authorities {
        None => system(),
        Some(file) => match read_all("sslrootcert", file)? {
            Some(authorities) => authorities,
            None if file.was_given() && tls.mode >= SslMode::Require => {
                return Err(unusable("sslrootcert", file, MISSING));
            }
            None if tls.mode == SslMode::VerifyFull => system(),
            // Without a name to check, any customer of a public authority would pass.
            None if tls.mode == SslMode::VerifyCa => return Err(Failure::new("sslmode=verify-ca needs sslrootcert")),
            None if tls.was_given_revocations() => {
                return Err(Failure::new("sslcrl and sslcrldir need sslrootcert"));
            }
            None => return Ok(None),
        },
    };
    Trust::new(authorities, revocations, provider).map(Some)
}

fn revocations(tls: &Tls) -> Attempt<Vec<CertificateRevocationListDer<'static>>> {
    let mut lists = match read_all("sslcrl", &tls.revocations)? {
        None if tls.revocations.was_given() => return Err(unusable("sslcrl", &tls.revocations, MISSING)),
        lists => lists.unwrap_or_default(),
    };
    if let Some(directory) = &tls.revocations_directory {
        for entry in fs::read_dir(directory).map_err(|error| unusable("sslcrldir", directory.display(), error))? {
            let path = entry?.path();
            let number = path.extension().and_then(|extension| extension.to_str()?.strip_prefix('r'));
            if number.is_some_and(|number| number.parse::<u32>().is_ok()) {
                lists.extend(read_all("sslcrldir", &Pem::Named(path))?.into_iter().flatten());
            }
        }
        if lists.is_empty() {
            return Err(unusable("sslcrldir", directory.display(), "it has no list; run `openssl rehash` on it"));
        }
    }
    Ok(lists)
}

fn client_key(tls: &Tls, provider: &CryptoProvider) -> Attempt<Option<Arc<CertifiedKey>>> {
    if tls.sends_certificate == Wish::Disable {
        return Ok(None);
    }
    let Some(chain) = read_all::<CertificateDer>("sslcert", &tls.certificate)? else { return Ok(None) };
    let bad_key = |cause: &dyn Display| unusable("sslkey", &tls.key, cause);
    let text = tls.key.read().map_err(|error| bad_key(&error))?.ok_or_else(|| bad_key(&MISSING))?;
    if String::from_utf8_lossy(&text).contains("ENCRYPTED") {
        return Err(bad_key(&"it is encrypted, and slotwise cannot use sslpassword; decrypt it with `openssl pkey`"));
    }
    // The parser's errors may quote the key.
    let key = PrivateKeyDer::from_pem_slice(&text).ok().or_else(|| PrivateKeyDer::try_from(text).ok());
    let key = provider.key_provider.load_private_key(key.ok_or_else(|| bad_key(&"it holds no key"))?);
    Ok(Some(Arc::new(CertifiedKey::new(chain, key.map_err(|error| bad_key(&error))?))))
}

const MISSING: &str = "it does not exist";

/// `None` if there is no such file.
fn read_all<T: PemObject>(parameter: &str, file: &Pem) -> Attempt<Option<Vec<T>>> {
    let Some(text) = file.read().map_err(|error| unusable(parameter, file, error))? else { return Ok(None) };
    let items = T::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>().ok().filter(|items| !items.is_empty());
    items.map(Some).ok_or_else(|| unusable(parameter, file, "it holds nothing of that kind in PEM form"))
}

fn unusable(parameter: &str, file: impl Display, cause: impl Display) -> Failure {
    Failure::new(format_args!("cannot use {parameter} {file}: {cause}"))
}

/// The client's certificate. rustls's own resolver refuses X.509 version 1, and does not tell whether it was asked.
#[derive(Debug)]
struct Identity {
    key: Option<Arc<CertifiedKey>>,
    was_sent: AtomicBool,
}

impl ResolvesClientCert for Identity {
    fn resolve(&self, _authorities: &[&[u8]], schemes: &[SignatureScheme]) -> Option<Arc<CertifiedKey>> {
        let key = self.key.clone().filter(|certified| certified.key.choose_scheme(schemes).is_some());
        self.was_sent.store(key.is_some(), Ordering::Relaxed);
        key
    }

    fn has_certs(&self) -> bool {
        self.key.is_some()
    }
}
