//! What happens when processes, connections and Postgres itself fail.

mod clock_skew;
mod failover;
mod hosts;
mod isolation;
mod outages;
mod pooler;
mod replicas;
mod rescue;
pub mod rig;
mod stalls;
mod storm;
mod tls;
mod urls;
