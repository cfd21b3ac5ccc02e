//! Installs and upgrades the schema.

mod installed;
mod run;
mod scripts;

pub(crate) use self::{
    installed::{Installed, check_schema},
    scripts::REVISION,
};
pub use self::{
    run::migrate,
    scripts::{migration_script, migration_second_part},
};
