//! Upgrades from earlier releases: from their stored databases, and under their running processes.

mod daemons;
mod fixtures;
mod health;
mod interrupted;
mod live;
mod orphans;
mod preemption;
mod stored_values;
mod usage;

use std::{process::Command, sync::LazyLock};

pub use self::interrupted::PAUSE;
use crate::{migrate::apply_with_psql, support::*};

/// `make test` builds it beforehand; otherwise the first test to ask does.
static PREVIOUS_RELEASE: LazyLock<String> = LazyLock::new(|| {
    let built = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/build-release.sh")).output().unwrap();
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    String::from_utf8(built.stdout).unwrap().trim_end().to_owned()
});

/// The previous release's binary, on the database at `url`.
pub fn previous(url: &str, arguments: &[&str]) -> Program {
    let mut command = Command::new(&*PREVIOUS_RELEASE);
    command.args(arguments).env("DATABASE_URL", url).env_remove("RUST_LOG");
    command.into()
}

/// A database that the previous release installed.
pub async fn previous_db() -> Db {
    let db = Db::empty().await;
    install_previous(&db).await;
    db
}

pub async fn install_previous(db: &Db) {
    // It works in none of the surroundings of `make test-full` that this undoes.
    let plain = format!(
        "drop publication if exists everything; alter database {0} set standard_conforming_strings = on;
         alter database {0} set enable_hashagg = on",
        db.name
    );
    apply_with_psql(db, &plain).await;
    previous(&db.url, &["migrate"]).succeeds().await;
}

async fn migration_is_unfinished(db: &Db) -> bool {
    db.value("select exists (select from slotwise.health where problem = 'unfinished_migration')").await == true
}

/// Fails when `sql/` or a released migration has changed without a new migration, which no upgrade would install.
async fn assert_same_schema_as_a_new_install(upgraded: &Db) {
    // Views are compared by their columns only, since a dump does not keep their text.
    let bodies = "select format('%s %s %s', oid::regprocedure, prosrc, array(select unnest(proconfig) order by 1)) from pg_proc where pronamespace = 'slotwise'::regnamespace";
    let indexes = "select format('%s %s', pg_get_indexdef(indexrelid), indisvalid)
        from pg_index join pg_class c on c.oid = indexrelid where c.relnamespace = 'slotwise'::regnamespace";
    let identities =
        "select format('%s %s', relname, relreplident) from pg_class where relnamespace = 'slotwise'::regnamespace";
    let fresh = Db::new().await;
    for description in [include_str!("../../snapshots/schema.sql"), bodies, indexes, identities] {
        let (found, wanted) = (upgraded.column(description).await, fresh.column(description).await);
        let missing = Vec::from_iter(wanted.iter().filter(|line| !found.contains(line)));
        let left_over = Vec::from_iter(found.iter().filter(|line| !wanted.contains(line)));
        let advice = "this change needs a file in migrations/, or a line in sql/install/retired.sql";
        assert_eq!((missing, left_over), (vec![], vec![]), "{advice}");
    }
    assert!(!migration_is_unfinished(upgraded).await);
}
