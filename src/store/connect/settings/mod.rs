//! What a connection string asks for, checked once. Nothing here is `Debug`, because of the passwords.

mod files;
mod parameters;
mod protection;
mod syntax;

use std::{
    fmt::{self, Display},
    net::IpAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use self::parameters::Parameters;
pub(super) use self::protection::{Authentication, Method, Pem, SslMode, Tls, Wish};
use crate::{Error, Result};

pub(super) const DEFAULT_CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
/// Stands in for libpq's "forever", after which a service could never turn to another host.
const LONGEST_CONNECT_TIMEOUT: Duration = Duration::from_secs(3600);
const DEFAULT_PORT: u16 = 5432;

/// Where builds of libpq look for a socket.
const SOCKET_DIRECTORIES: [&str; 2] = ["/var/run/postgresql", "/tmp"];

/// The parameters that sqlx treats as libpq does.
const KNOWN_TO_SQLX: [&str; 10] = [
    "application_name",
    "connect_timeout",
    "dbname",
    "host",
    "options",
    "password",
    "port",
    "sslmode",
    "statement-cache-capacity",
    "user",
];

pub(super) struct Settings {
    pub hosts: Vec<Host>,
    pub shuffle_hosts: bool,
    pub session: SessionKind,
    /// For each address.
    pub connect_timeout: Duration,
    pub tcp: Tcp,
    pub tls: Tls,
    pub authentication: Authentication,
    pub user: String,
    pub password: Option<String>,
    pub database: String,
    pub application_name: String,
    pub options: Option<String>,
    pub cached_statements: usize,
    password_file: Option<PathBuf>,
    all_known_to_sqlx: bool,
}

pub(super) struct Host {
    /// A host's name or address, or the directory of a socket.
    pub name: String,
    /// Spares looking up the name.
    pub address: Option<IpAddr>,
    pub port: u16,
}

/// `target_session_attrs`
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SessionKind {
    Any,
    ReadWrite,
    ReadOnly,
    Primary,
    Standby,
    PreferStandby,
}

/// What is `None` stays as the operating system has it.
pub(super) struct Tcp {
    pub keepalives: bool,
    pub keepalives_idle: Option<Duration>,
    pub keepalives_interval: Option<Duration>,
    pub keepalives_count: Option<u32>,
    pub user_timeout: Option<Duration>,
}

impl Settings {
    pub(super) fn read(text: &str) -> Result<Self> {
        let parameters = Parameters::gather(text)?;
        let hosts = hosts(&parameters)?;
        protection::refuse_unsupported(&parameters, &hosts)?;
        let user = parameters.owned("user").or_else(|| whoami::username().ok());
        let user = user.ok_or_else(|| syntax::malformed("names no user, and this process's has no name"))?;
        let application_name = parameters.get("application_name").or(parameters.get("fallback_application_name"));
        let connect_timeout = match parameters.number::<i32>("connect_timeout")? {
            None => DEFAULT_CONNECT_TIMEOUT,
            Some(..=0) => LONGEST_CONNECT_TIMEOUT,
            Some(seconds) => Duration::from_secs(seconds.unsigned_abs().into()),
        };
        Ok(Self {
            hosts,
            shuffle_hosts: parameters.choice("load_balance_hosts", &[("disable", false), ("random", true)])?
                == Some(true),
            session: parameters.choice("target_session_attrs", &SessionKind::WORDS)?.unwrap_or(SessionKind::Any),
            connect_timeout,
            tcp: Tcp::read(&parameters)?,
            tls: Tls::read(&parameters)?,
            authentication: Authentication::read(&parameters)?,
            password: parameters.owned("password"),
            database: parameters.get("dbname").unwrap_or(&user).to_owned(),
            user,
            application_name: application_name.unwrap_or("slotwise").to_owned(),
            options: parameters.owned("options"),
            cached_statements: parameters.number("statement-cache-capacity")?.unwrap_or(100),
            password_file: parameters.get("passfile").map(PathBuf::from).or_else(|| files::in_home(".pgpass")),
            all_known_to_sqlx: parameters.names().all(|name| KNOWN_TO_SQLX.contains(&name)),
        })
    }

    /// The only host, if sqlx can connect to it unaided. It would read files only once, and ignore the usual ones.
    pub(super) fn host_for_sqlx(&self) -> Option<&Host> {
        let [host] = &self.hosts[..] else { return None };
        let reads_password = self.password.is_none() && self.password_for(host).is_some();
        let tls_suits = !self.may_use_tls() || self.tls.checks_nothing();
        (self.all_known_to_sqlx && !reads_password && tls_suits && !host.name.starts_with('@')).then_some(host)
    }

    pub(super) fn may_use_tls(&self) -> bool {
        self.tls.mode != SslMode::Disable && !self.hosts.iter().all(Host::is_socket)
    }

    pub(super) fn password_for(&self, host: &Host) -> Option<String> {
        let from_file = || {
            let file = self.password_file.as_ref()?;
            let on = |name| files::password(file, [name, &host.port.to_string(), &self.database, &self.user]);
            let is_default_socket = SOCKET_DIRECTORIES.contains(&host.name.as_str());
            is_default_socket.then(|| on("localhost")).flatten().or_else(|| on(&host.name))
        };
        self.password.clone().or_else(from_file)
    }

    pub(super) fn time_for(&self, addresses: usize) -> Duration {
        let passes = if self.session == SessionKind::PreferStandby { 2 } else { 1 };
        self.connect_timeout * passes * addresses as u32
    }
}

fn hosts(parameters: &Parameters) -> Result<Vec<Host>> {
    let [names, addresses, ports] = ["host", "hostaddr", "port"].map(|name| parameters.list(name));
    let count = names.len().max(addresses.len()).max(1);
    if !names.is_empty() && !addresses.is_empty() && names.len() != addresses.len() {
        return Err(refusal(format_args!("has {} values of hostaddr for {} of host", addresses.len(), names.len())));
    }
    if ports.len() > 1 && ports.len() != count {
        return Err(refusal(format_args!("has {} values of port for {count} of host", ports.len())));
    }
    let host = |index| {
        let [name, address, port] = [names.get(index), addresses.get(index), ports.get(index).or(ports.first())]
            .map(|value| value.copied().filter(|value| !value.is_empty()));
        let port = port.map_or(Some(DEFAULT_PORT), |port| port.trim().parse().ok().filter(|&port| port != 0));
        let port = port.ok_or_else(|| syntax::malformed("has an invalid port"))?;
        let name = name.or(address).unwrap_or_else(|| default_host(port)).to_owned();
        let address = address.map(str::parse).transpose();
        Ok(Host { name, address: address.map_err(|_| refusal("has a hostaddr that is no IP address"))?, port })
    };
    (0..count).map(host).collect()
}

fn default_host(port: u16) -> &'static str {
    let has_socket = |directory: &&str| Path::new(&socket_path(directory, port)).exists();
    SOCKET_DIRECTORIES.into_iter().find(has_socket).unwrap_or("localhost")
}

pub(super) fn socket_path(directory: &str, port: u16) -> String {
    format!("{directory}/.s.PGSQL.{port}")
}

impl Host {
    pub(super) fn is_socket(&self) -> bool {
        self.address.is_none() && self.name.starts_with(['/', '@'])
    }
}

impl Display for Host {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} port {}", self.name, self.port)
    }
}

impl SessionKind {
    const WORDS: [(&str, Self); 6] = [
        ("any", Self::Any),
        ("read-write", Self::ReadWrite),
        ("read-only", Self::ReadOnly),
        ("primary", Self::Primary),
        ("standby", Self::Standby),
        ("prefer-standby", Self::PreferStandby),
    ];
}

impl Tcp {
    fn read(parameters: &Parameters) -> Result<Self> {
        let positive = |name| -> Result<_> {
            Ok(parameters.number::<i32>(name)?.filter(|&number| number > 0).map(i32::unsigned_abs))
        };
        Ok(Self {
            keepalives: parameters.number::<i32>("keepalives")? != Some(0),
            keepalives_idle: positive("keepalives_idle")?.map(u64::from).map(Duration::from_secs),
            keepalives_interval: positive("keepalives_interval")?.map(u64::from).map(Duration::from_secs),
            keepalives_count: positive("keepalives_count")?,
            user_timeout: positive("tcp_user_timeout")?.map(u64::from).map(Duration::from_millis),
        })
    }
}

fn refusal(cause: impl Display) -> Error {
    Error::InvalidArgument(format!("the database URL {cause}"))
}
