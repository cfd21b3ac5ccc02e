//! What happens when processes, connections and Postgres itself fail.

mod clock_skew;
mod failover;
mod isolation;
mod outages;
mod pooler;
mod replicas;
mod rescue;
pub mod rig;
mod storm;
mod tls;
