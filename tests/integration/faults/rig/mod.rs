//! The equipment of the fault tests.

mod cluster;
mod pgbouncer;
mod ports;
mod proxy;
mod service;
mod standby;

pub use cluster::Cluster;
pub use pgbouncer::PgBouncer;
pub use proxy::Proxy;
pub use service::Service;
pub use standby::Standby;
