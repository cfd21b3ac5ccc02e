//! The only module that runs SQL.

/// The query in `sql/queries/<name>.sql`, ready for `bind`.
macro_rules! query {
    ($name:literal) => {
        sqlx::query(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/sql/queries/", $name, ".sql")))
    };
}

pub(crate) mod batch_results;
#[cfg(feature = "cli")]
pub(crate) mod bench;
pub(crate) mod client;
pub(crate) mod connect;
#[cfg(feature = "cli")]
pub(crate) mod doctor;
pub(crate) mod link;
pub(crate) mod listener;
pub(crate) mod migrate;
pub(crate) mod provision;
pub(crate) mod scheduler;
pub(crate) mod statement;
pub(crate) mod test_kit;
pub(crate) mod worker;
