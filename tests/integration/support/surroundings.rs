//! What a database's other users may have set up. `make test-full` runs the tests in each of these.

use std::env;

/// Legal for any role, and unlike what slotwise is written under.
pub const ODD_SETTINGS: [(&str, &str); 17] = [
    ("enable_hashagg", "off"),
    ("enable_hashjoin", "off"),
    ("enable_nestloop", "off"),
    ("enable_indexscan", "off"),
    ("enable_tidscan", "off"),
    ("enable_material", "off"),
    // A plan that needs a disabled step looks costly enough to compile, which takes seconds.
    ("jit", "off"),
    ("work_mem", "64kB"),
    ("default_transaction_isolation", "repeatable read"),
    ("DateStyle", "SQL, DMY"),
    ("TimeZone", "Pacific/Chatham"),
    ("search_path", "public, pg_catalog"),
    ("standard_conforming_strings", "off"),
    ("array_nulls", "off"),
    ("extra_float_digits", "-3"),
    ("transform_null_equals", "on"),
    ("statement_timeout", "20s"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Surroundings {
    Plain,
    /// Every table is published, from before slotwise is installed.
    Publication,
    /// Every role has [`ODD_SETTINGS`].
    OddSettings,
}

impl Surroundings {
    pub fn of_this_run() -> Self {
        match env::var("TEST_SURROUNDINGS").as_deref() {
            Err(_) => Self::Plain,
            Ok("publication") => Self::Publication,
            Ok("odd-settings") => Self::OddSettings,
            Ok(other) => panic!("TEST_SURROUNDINGS must be publication or odd-settings, not {other}"),
        }
    }

    /// For the database that all others of a server are copied from.
    pub(super) fn script(self) -> String {
        match self {
            Self::Plain => String::new(),
            Self::Publication => "create publication everything for all tables".to_owned(),
            Self::OddSettings => set_odd_settings("alter role all set"),
        }
    }

    /// For a test's own connections. The driver overrides a role's `DateStyle` and `TimeZone`, which psql does not.
    pub(super) fn session_script(self) -> String {
        let overridden =
            |(name, _): &(&str, &str)| self == Self::OddSettings && ["DateStyle", "TimeZone"].contains(name);
        ODD_SETTINGS.into_iter().filter(overridden).map(|setting| set("set", setting)).collect()
    }
}

/// `set_odd_settings("set local")`
pub fn set_odd_settings(command: &str) -> String {
    ODD_SETTINGS.map(|setting| set(command, setting)).concat()
}

fn set(command: &str, (name, value): (&str, &str)) -> String {
    match name {
        "search_path" => format!("{command} {name} = {value};"),
        _ => format!("{command} {name} = '{value}';"),
    }
}
