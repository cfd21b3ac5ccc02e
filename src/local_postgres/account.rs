//! The user that the server runs as.

use std::{
    env,
    ffi::OsStr,
    fs, io,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::CommandExt,
    },
    path::Path,
    process::Command,
};

use nix::unistd::{User, geteuid};

// Permission bits for users other than the owner.
const ENTER: u32 = 0o001;
const WRITE: u32 = 0o002;

#[derive(Debug)]
pub(super) enum Account {
    Own,
    /// Postgres refuses to run as root.
    Unprivileged(User),
}

impl Account {
    pub(super) fn choose() -> io::Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self::Own);
        }
        let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
        user.map(Self::Unprivileged).ok_or_else(|| {
            io::Error::other("Postgres does not run as root, and there is no user postgres or nobody; add one")
        })
    }

    /// Makes `directory` this account's alone.
    pub(super) fn take(&self, directory: &Path) -> io::Result<()> {
        fs::set_permissions(directory, fs::Permissions::from_mode(0o700))?;
        match self {
            Self::Own => Ok(()),
            Self::Unprivileged(user) => chown(directory, Some(user.uid.as_raw()), Some(user.gid.as_raw())),
        }
    }

    /// Fails if `directory` or one above it is closed to this account, as root's home usually is.
    pub(super) fn check_reach(&self, directory: &Path) -> io::Result<()> {
        let Self::Unprivileged(user) = self else { return Ok(()) };
        match directory.ancestors().find(|ancestor| denies(ancestor, user, ENTER)) {
            None => Ok(()),
            Some(closed) => Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                format!(
                    "under root Postgres runs as the user {}, who cannot enter {}; use a directory outside it",
                    user.name,
                    closed.display()
                ),
            )),
        }
    }

    pub(super) fn can_remove_from(&self, directory: &Path) -> bool {
        match self {
            Self::Own => true,
            Self::Unprivileged(user) => self.check_reach(directory).is_ok() && !denies(directory, user, WRITE),
        }
    }

    /// Runs `program` as this account, without the `PG*` variables that are meant for some other server.
    pub(super) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        for (name, _) in env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG")) {
            command.env_remove(name);
        }
        command.env("LC_ALL", "C").current_dir("/");
        if let Self::Unprivileged(user) = self {
            command.uid(user.uid.as_raw()).gid(user.gid.as_raw()).env("HOME", &user.dir);
        }
        command
    }
}

fn denies(directory: &Path, user: &User, permission: u32) -> bool {
    directory.metadata().is_ok_and(|found| found.uid() != user.uid.as_raw() && found.mode() & permission == 0)
}
