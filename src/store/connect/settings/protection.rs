//! The parameters that protect a connection. Each is either honoured or refused.

use std::{
    fmt::{self, Display},
    io,
    ops::RangeInclusive,
    path::PathBuf,
};

use super::{Host, files::in_home, parameters::Parameters, refusal};
use crate::Result;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum SslMode {
    Disable,
    Allow,
    Prefer,
    Require,
    VerifyCa,
    VerifyFull,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wish {
    Disable,
    Prefer,
    Require,
}

const WISHES: [(&str, Wish); 3] = [("disable", Wish::Disable), ("prefer", Wish::Prefer), ("require", Wish::Require)];

pub(crate) struct Tls {
    pub mode: SslMode,
    /// Starts the handshake without asking first.
    pub direct: bool,
    pub sends_name: bool,
    /// The x of TLS 1.x.
    pub minor_versions: RangeInclusive<u8>,
    /// `None` for `sslrootcert=system`.
    pub authorities: Option<Pem>,
    pub revocations: Pem,
    pub revocations_directory: Option<PathBuf>,
    pub certificate: Pem,
    pub key: Pem,
    pub sends_certificate: Wish,
}

/// Certificates or a key, which are read anew for each connection.
pub(crate) enum Pem {
    Named(PathBuf),
    /// The file that libpq uses if it exists.
    Usual(PathBuf),
    /// The text itself, which sqlx takes in place of a path.
    Inline(String),
}

pub(crate) struct Authentication {
    pub channel_binding: Wish,
    /// `require_auth`
    pub methods: Vec<Method>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Method {
    None,
    Password,
    Md5,
    Scram,
}

pub(super) fn refuse_unsupported(parameters: &Parameters, hosts: &[Host]) -> Result<()> {
    let is_set = |name| parameters.get(name).is_some();
    let is_other_than = |name, usual: &[&str]| parameters.get(name).is_some_and(|value| !usual.contains(&value));
    let asked_for = [
        (
            "gssencmode=require",
            parameters.choice("gssencmode", &WISHES)? == Some(Wish::Require),
            "use sslmode=verify-full",
        ),
        ("requirepeer", is_set("requirepeer") && hosts.iter().any(Host::is_socket), "use require_auth=scram-sha-256"),
        ("scram_client_key", is_set("scram_client_key"), "give a password"),
        ("scram_server_key", is_set("scram_server_key"), "give a password"),
        ("min_protocol_version", is_other_than("min_protocol_version", &["3.0"]), "leave it at 3.0"),
        ("replication", is_other_than("replication", &["0", "false", "no", "off"]), "remove it"),
    ];
    match asked_for.into_iter().find(|&(_, asked, _)| asked) {
        Some((name, _, remedy)) => Err(refusal(format_args!("asks for {name}, which slotwise cannot give; {remedy}"))),
        None => Ok(()),
    }
}

impl Tls {
    pub(super) fn read(parameters: &Parameters) -> Result<Self> {
        let modes = [
            ("disable", SslMode::Disable),
            ("allow", SslMode::Allow),
            ("prefer", SslMode::Prefer),
            ("require", SslMode::Require),
            ("verify-ca", SslMode::VerifyCa),
            ("verify-full", SslMode::VerifyFull),
        ];
        let trusts_system = parameters.get("sslrootcert") == Some("system");
        let default_mode = if trusts_system { SslMode::VerifyFull } else { SslMode::Prefer };
        let mode = parameters.choice("sslmode", &modes)?.unwrap_or(default_mode);
        if trusts_system && mode != SslMode::VerifyFull {
            return Err(refusal("has sslrootcert=system, which needs sslmode=verify-full"));
        }
        let direct = parameters.choice("sslnegotiation", &[("postgres", false), ("direct", true)])? == Some(true);
        if direct && mode < SslMode::Require {
            return Err(refusal("has sslnegotiation=direct, which needs sslmode=require or stronger"));
        }
        let versions = [("TLSv1", 0), ("TLSv1.1", 1), ("TLSv1.2", 2), ("TLSv1.3", 3)];
        // Unlike the other choices, these may be empty.
        let version = |name| parameters.get(name).map_or(Ok(None), |_| parameters.choice(name, &versions));
        let oldest = version("ssl_min_protocol_version")?.unwrap_or(2).max(2);
        let newest = version("ssl_max_protocol_version")?.unwrap_or(3);
        if newest < oldest {
            return Err(refusal("has an ssl_max_protocol_version below TLSv1.2 or ssl_min_protocol_version"));
        }
        let pem = |name, usual: &str| match parameters.get(name) {
            Some(text) if text.contains("-----BEGIN") => Pem::Inline(text.to_owned()),
            Some(path) => Pem::Named(path.into()),
            None => Pem::Usual(in_home(&format!(".postgresql/{usual}")).unwrap_or_default()),
        };
        let certificate_modes = [("disable", Wish::Disable), ("allow", Wish::Prefer), ("require", Wish::Require)];
        Ok(Self {
            mode,
            direct,
            sends_name: parameters.get("sslsni").is_none_or(|value| value.starts_with('1')),
            minor_versions: oldest..=newest,
            authorities: (!trusts_system).then(|| pem("sslrootcert", "root.crt")),
            revocations: pem("sslcrl", "root.crl"),
            revocations_directory: parameters.get("sslcrldir").map(PathBuf::from),
            certificate: pem("sslcert", "postgresql.crt"),
            key: pem("sslkey", "postgresql.key"),
            sends_certificate: parameters.choice("sslcertmode", &certificate_modes)?.unwrap_or(Wish::Prefer),
        })
    }

    pub(crate) fn was_given_revocations(&self) -> bool {
        self.revocations.was_given() || self.revocations_directory.is_some()
    }

    /// Whether TLS is only to encrypt, with no certificate to verify or to present.
    pub(super) fn checks_nothing(&self) -> bool {
        let is_absent = |pem: &Pem| matches!(pem, Pem::Usual(path) if !path.exists());
        matches!(self.mode, SslMode::Prefer | SslMode::Require)
            && self.authorities.as_ref().is_some_and(is_absent)
            && is_absent(&self.certificate)
    }
}

impl Pem {
    /// `None` if there is no such file.
    pub(crate) fn read(&self) -> io::Result<Option<Vec<u8>>> {
        match self {
            Self::Inline(text) => Ok(Some(text.clone().into_bytes())),
            // A service's home is often one that it may not enter.
            Self::Usual(path) if !path.exists() => Ok(None),
            Self::Named(path) | Self::Usual(path) => match super::files::read(path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
                text => text.map(Some),
            },
        }
    }

    pub(crate) fn was_given(&self) -> bool {
        !matches!(self, Self::Usual(_))
    }
}

impl Display for Pem {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(path) | Self::Usual(path) => path.display().fmt(formatter),
            Self::Inline(_) => formatter.write_str("(given as text)"),
        }
    }
}

impl Authentication {
    pub(super) fn read(parameters: &Parameters) -> Result<Self> {
        let listed = parameters.list("require_auth");
        let forbids = listed.iter().all(|word| word.starts_with('!'));
        let listed = Vec::from_iter(listed.iter().map(|word| if forbids { &word[1..] } else { word }));
        let is_method = |word| Method::ALL.map(Method::word).contains(word) || ["gss", "sspi", "oauth"].contains(word);
        if !listed.iter().all(is_method) {
            return Err(refusal(
                "has an invalid require_auth; list some of none, password, md5 and scram-sha-256, all or none after a !",
            ));
        }
        let methods =
            Vec::from_iter(Method::ALL.into_iter().filter(|method| listed.contains(&method.word()) != forbids));
        if methods.is_empty() {
            return Err(refusal("has a require_auth that slotwise cannot meet; allow scram-sha-256"));
        }
        Ok(Self { channel_binding: parameters.choice("channel_binding", &WISHES)?.unwrap_or(Wish::Prefer), methods })
    }
}

impl Method {
    const ALL: [Self; 4] = [Self::None, Self::Password, Self::Md5, Self::Scram];

    pub(crate) fn word(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Password => "password",
            Self::Md5 => "md5",
            Self::Scram => "scram-sha-256",
        }
    }
}
