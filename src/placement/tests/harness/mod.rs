//! What the tests set a pool up with.

pub mod database;
pub mod pool;
pub mod specs;
