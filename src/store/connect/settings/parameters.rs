//! libpq's parameters, each from the first that has it: the connection string, the service file, the environment.

use std::{collections::BTreeMap, env, str::FromStr};

use super::{files, refusal, syntax};
use crate::Result;

/// Those of PostgreSQL 18 with their variables, and one that sqlx adds.
const PARAMETERS: &[(&str, Option<&str>)] = &[
    ("application_name", Some("PGAPPNAME")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("client_encoding", None),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("dbname", Some("PGDATABASE")),
    ("fallback_application_name", None),
    ("gssdelegation", None),
    ("gssencmode", Some("PGGSSENCMODE")),
    ("gsslib", None),
    ("host", Some("PGHOST")),
    ("hostaddr", Some("PGHOSTADDR")),
    ("keepalives", None),
    ("keepalives_count", None),
    ("keepalives_idle", None),
    ("keepalives_interval", None),
    ("krbsrvname", None),
    ("load_balance_hosts", Some("PGLOADBALANCEHOSTS")),
    ("max_protocol_version", None),
    ("min_protocol_version", Some("PGMINPROTOCOLVERSION")),
    ("oauth_client_id", None),
    ("oauth_client_secret", None),
    ("oauth_issuer", None),
    ("oauth_scope", None),
    // sqlx adds PGOPTIONS by itself.
    ("options", None),
    ("passfile", Some("PGPASSFILE")),
    ("password", Some("PGPASSWORD")),
    ("port", Some("PGPORT")),
    ("replication", None),
    ("require_auth", Some("PGREQUIREAUTH")),
    ("requirepeer", Some("PGREQUIREPEER")),
    ("scram_client_key", None),
    ("scram_server_key", None),
    ("service", Some("PGSERVICE")),
    ("ssl_max_protocol_version", Some("PGSSLMAXPROTOCOLVERSION")),
    ("ssl_min_protocol_version", Some("PGSSLMINPROTOCOLVERSION")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslcertmode", Some("PGSSLCERTMODE")),
    ("sslcompression", None),
    ("sslcrl", Some("PGSSLCRL")),
    ("sslcrldir", Some("PGSSLCRLDIR")),
    ("sslkey", Some("PGSSLKEY")),
    ("sslkeylogfile", None),
    ("sslmode", Some("PGSSLMODE")),
    ("sslnegotiation", Some("PGSSLNEGOTIATION")),
    ("sslpassword", None),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslsni", Some("PGSSLSNI")),
    ("statement-cache-capacity", None),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("tcp_user_timeout", None),
    ("user", Some("PGUSER")),
];

const SECRETS: [&str; 5] = ["oauth_client_secret", "password", "scram_client_key", "scram_server_key", "sslpassword"];

pub(super) fn is_known(name: &str) -> bool {
    known(name).is_some() || matches!(name, "ssl" | "requiressl")
}

fn known(name: &str) -> Option<&'static str> {
    // sqlx's spellings, which the first release took.
    let name = match name {
        "ssl-mode" => "sslmode",
        "ssl-root-cert" | "ssl-ca" => "sslrootcert",
        "ssl-cert" => "sslcert",
        "ssl-key" => "sslkey",
        name => name,
    };
    PARAMETERS.iter().map(|&(known, _)| known).find(|&known| known == name)
}

/// Not `Debug`, and no error quotes a value: a password that lacks an escape spills into other parameters.
#[derive(Default)]
pub(super) struct Parameters(BTreeMap<&'static str, String>);

impl Parameters {
    pub(super) fn gather(text: &str) -> Result<Self> {
        let mut parameters = Self::of(syntax::parse(text)?)?;
        if let Some(service) = parameters.get("service").map(str::to_owned).or_else(|| variable("PGSERVICE")) {
            parameters.fill_in(Self::of(files::service(&service)?)?.0);
        }
        parameters.fill_in(PARAMETERS.iter().filter_map(|&(name, source)| Some((name, variable(source?)?))));
        if variable("PGREQUIRESSL").is_some_and(|value| value.starts_with('1')) {
            parameters.fill_in([("sslmode", "require".to_owned())]);
        }
        Ok(parameters)
    }

    fn of(pairs: syntax::Pairs) -> Result<Self> {
        let mut parameters = Self::default();
        let mut secret_before = None;
        for (name, value) in pairs {
            if let Some(name) = known(&name) {
                secret_before = SECRETS.contains(&name).then_some(name);
                parameters.0.insert(name, value);
            } else if !parameters.set_by_other_name(&name, &value) {
                return Err(match secret_before {
                    Some(secret) => {
                        refusal(format_args!("has an unknown parameter after {secret}, whose value may lack an escape"))
                    }
                    None if name == "ssl" => refusal("has an invalid ssl; it is true, or else use sslmode"),
                    None if name.contains('@') => syntax::malformed("has an unknown parameter"),
                    None => refusal(format_args!("has the unknown parameter {name:?}; psql refuses it too")),
                });
            }
        }
        Ok(parameters)
    }

    fn set_by_other_name(&mut self, name: &str, value: &str) -> bool {
        if name == "ssl" && value == "true" || name == "requiressl" && value.starts_with('1') {
            if !self.get("sslmode").is_some_and(|mode| mode.starts_with("verify")) {
                self.0.insert("sslmode", "require".to_owned());
            }
        } else if let Some(setting) = name.strip_prefix("options[").and_then(|rest| rest.strip_suffix(']')) {
            let escaped = value.replace('\\', r"\\").replace(' ', r"\ ");
            self.0.entry("options").or_default().push_str(&format!(" -c {setting}={escaped}"));
        } else {
            return name == "requiressl";
        }
        true
    }

    fn fill_in(&mut self, defaults: impl IntoIterator<Item = (&'static str, String)>) {
        for (name, value) in defaults {
            self.0.entry(name).or_insert(value);
        }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys().copied()
    }

    /// An empty value hides the environment's, and means the default.
    pub(super) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    pub(super) fn owned(&self, name: &str) -> Option<String> {
        self.get(name).map(str::to_owned)
    }

    pub(super) fn list(&self, name: &str) -> Vec<&str> {
        self.get(name).map(|list| list.split(',').collect()).unwrap_or_default()
    }

    pub(super) fn number<T: FromStr>(&self, name: &str) -> Result<Option<T>> {
        let invalid = |_| refusal(format_args!("has an invalid {name}; it is a whole number"));
        self.get(name).map(|value| value.trim().parse().map_err(invalid)).transpose()
    }

    pub(super) fn choice<T: Copy>(&self, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        let Some(value) = self.0.get(name) else { return Ok(None) };
        let chosen = choices.iter().find(|(word, _)| word.eq_ignore_ascii_case(value));
        chosen.map(|&(_, choice)| Some(choice)).ok_or_else(|| {
            let words = Vec::from_iter(choices.iter().map(|&(word, _)| word));
            refusal(format_args!("has an invalid {name}; it is one of {}", words.join(", ")))
        })
    }
}

pub(super) fn variable(name: &str) -> Option<String> {
    env::var_os(name).map(|value| value.to_string_lossy().into_owned()).filter(|value| !value.is_empty())
}
