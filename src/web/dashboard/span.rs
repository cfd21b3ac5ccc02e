//! How far back the charts go, and in what steps.

use serde::Deserialize;

/// The bars of a chart.
pub(super) const STEPS: u16 = 60;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub(super) enum Span {
    #[default]
    #[serde(rename = "1h")]
    Hour,
    #[serde(rename = "6h")]
    SixHours,
    #[serde(rename = "24h")]
    Day,
}

impl Span {
    pub(super) const ALL: [Self; 3] = [Self::Hour, Self::SixHours, Self::Day];

    pub(super) fn hours(self) -> u16 {
        match self {
            Self::Hour => 1,
            Self::SixHours => 6,
            Self::Day => 24,
        }
    }

    pub(super) fn minutes_a_step(self) -> u16 {
        self.hours() * 60 / STEPS
    }
}
