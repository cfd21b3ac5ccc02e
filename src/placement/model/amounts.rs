//! The amounts that a quota or a guarantee names.

use serde::Deserialize;

use super::{Quantity, Resources};

/// Unlike in [`Resources`], a missing name has no bound, and 0 is one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "Resources")]
pub struct Amounts(Vec<(Measure, Quantity)>);

/// What an amount is of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Measure {
    Slots,
    Resource(String),
}

impl Amounts {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Measure, Quantity)> {
        self.0.iter().map(|(measure, amount)| (measure, *amount))
    }
}

impl From<Resources> for Amounts {
    fn from(written: Resources) -> Self {
        Self(written.into_iter().map(|(name, amount)| (Measure::read(name), amount)).collect())
    }
}

impl Measure {
    fn read(written: String) -> Self {
        match written.strip_prefix(PREFIX) {
            Some(name) if needs_prefix(name) => Self::Resource(name.to_owned()),
            _ if written == "slots" => Self::Slots,
            _ => Self::Resource(written),
        }
    }

    /// As users write it.
    pub fn name(&self) -> String {
        match self {
            Self::Slots => "slots".to_owned(),
            Self::Resource(name) => resource_name(name),
        }
    }
}

const PREFIX: &str = "resource.";

/// How a resource is written beside slots and members.
pub fn resource_name(name: &str) -> String {
    if needs_prefix(name) { format!("{PREFIX}{name}") } else { name.to_owned() }
}

/// `slots` and `members` are taken, so resources of those names get a prefix, as do those that would collide in turn.
fn needs_prefix(name: &str) -> bool {
    matches!(name.trim_start_matches(PREFIX), "slots" | "members")
}
