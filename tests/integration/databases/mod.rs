//! Databases as people have them: restored, published, or with settings of their own.

mod publications;
mod restores;
mod settings;

use crate::{
    migrate::{apply_with_psql, assert_works_a_job, dump},
    support::*,
};

async fn problems(db: &Db) -> Vec<Value> {
    db.column("select problem from slotwise.health where problem <> 'no_scheduler' and problem <> 'old_snapshot'").await
}
