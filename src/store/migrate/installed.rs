//! Which schema a database has, and who can work with it.

use super::scripts::REVISION;
use crate::{Error, Result, store::link::Link};

/// The version of the public interface.
const VERSION: i32 = 1;

#[derive(Clone, Copy)]
pub(crate) struct Installed {
    revision: i32,
}

impl Installed {
    /// Fails if there is no schema, or if its public interface is not the one that this release knows.
    pub(crate) async fn read(link: &mut Link) -> Result<Self> {
        let (version, counts_revisions) = link.fetch_one(query!("migrate/version")).await?;
        if version > VERSION {
            return Err(Error::SchemaTooNew { found: version, known: VERSION });
        }
        let (revision,) = if counts_revisions { link.fetch_one(query!("migrate/revision")).await? } else { (1,) };
        Ok(Self { revision })
    }

    pub(crate) fn is_behind(self) -> bool {
        self.revision < REVISION
    }

    pub(crate) fn is_ahead(self) -> bool {
        self.revision > REVISION
    }

    /// A scheduler works with its own revision only, since a later one may have rules that it would break.
    pub(crate) fn check_exact(self) -> Result<()> {
        if self.is_ahead() {
            return Err(Error::SchemaTooNew { found: self.revision, known: REVISION });
        }
        self.check_not_behind()
    }

    fn check_not_behind(self) -> Result<()> {
        if self.is_behind() { Err(Error::NotMigrated) } else { Ok(()) }
    }
}

/// Fails unless the database has this release's schema, or a later one that keeps its interface.
pub(crate) async fn check_schema(link: &mut Link) -> Result<()> {
    Installed::read(link).await?.check_not_behind()
}
