//! The equipment of the fault tests.

mod certificates;
mod cluster;
mod pgbouncer;
mod ports;
mod proxy;
mod psql;
mod service;
mod standby;

pub use certificates::Certificates;
pub use cluster::Cluster;
pub use pgbouncer::PgBouncer;
pub use ports::{free_port, port_of};
pub use proxy::Proxy;
pub use psql::Login;
pub use service::Service;
pub use standby::Standby;
