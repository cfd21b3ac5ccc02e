//! The programs in `examples/`.

mod plain_sql;
mod rust;
