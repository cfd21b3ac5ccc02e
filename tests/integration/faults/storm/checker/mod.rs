//! Judges a storm by the public views, the handlers' journal and the producer's receipts. It shares no code with the
//! scheduler.

mod batches;
mod checkpoints;
mod coverage;
mod edits;
mod evidence;
mod forgeries;
mod jobs;
mod limits;
mod preemptions;
mod records;
mod runs;
mod service;
mod violations;

pub use self::{
    coverage::Coverage,
    evidence::{Evidence, Receipts},
    forgeries::assert_notices_forgeries,
    violations::violations,
};
use crate::support::Db;

/// The workers that hold more than they have at this moment.
pub async fn overdrawn_workers(db: &Db) -> Vec<String> {
    let overdrawn = "select name, free_slots, free_resources from slotwise.workers
                     where free_slots not between 0 and slots or free_resources @? '$.* ? (@ < 0)'";
    db.rows(overdrawn).await.iter().map(|worker| format!("a worker is overdrawn: {worker}")).collect()
}
