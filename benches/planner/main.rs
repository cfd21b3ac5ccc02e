//! The planner alone, without a database: `cargo bench --features benchmarks --bench planner`.

mod daemons_at_rest;
mod mixed_fleet;
mod pool;
mod shared_fleet;
mod small_rounds;

fn main() {
    divan::main();
}
