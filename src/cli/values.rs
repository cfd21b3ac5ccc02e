//! Reads the values of flags, with errors that show the right form.

use std::{str::FromStr, time::Duration};

use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::LabelValue;
pub(super) use crate::text::times::{time, time_or_ago};

/// Calls the builder's method of the same name for each of these flags that was given.
macro_rules! given {
    ($builder:ident, $flags:ident: $($name:ident),*) => {$(
        if let Some(value) = $flags.$name {
            $builder = $builder.$name(value);
        }
    )*};
}

pub(super) use given;

pub(super) fn duration(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text).map_err(|_| "write a number and a unit, as in 500ms, 90s, 5m, 2h or 7d")
}

pub(crate) fn bytes(text: &str) -> Result<u64, &'static str> {
    const UNITS: [(&str, u64); 7] = [
        ("", 1),
        ("k", 1000),
        ("M", 1_000_000),
        ("G", 1_000_000_000),
        ("Ki", 1 << 10),
        ("Mi", 1 << 20),
        ("Gi", 1 << 30),
    ];
    let read = |(suffix, size)| text.strip_suffix(suffix)?.parse::<u64>().ok()?.checked_mul(size);
    UNITS.into_iter().find_map(read).ok_or("write a whole number of bytes, as in 65536, 500k, 64Ki or 16Mi")
}

pub(super) fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("it has no `=` between a name and a value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

/// Whether what [`pair`] read looks like `a=1,b=2`, rather than like `gpu=0,1`.
pub(super) fn is_list_of_pairs((name, value): &(String, String)) -> bool {
    name.contains(',') || value.split_once(',').is_some_and(|(_, rest)| rest.contains('='))
}

/// A number or a boolean only if it reads back the same: version 1.10 is not 1.1.
pub(super) fn label_value(text: &str) -> LabelValue {
    fn exact<T: FromStr + ToString + Into<LabelValue>>(text: &str) -> Option<LabelValue> {
        text.parse::<T>().ok().filter(|value| value.to_string() == text).map(Into::into)
    }
    let fraction = || exact::<f64>(text).filter(|_| text.contains('.'));
    exact::<bool>(text).or_else(|| exact::<i64>(text)).or_else(fraction).unwrap_or_else(|| text.into())
}

/// One of `words`, which help and completions then offer.
pub(super) fn word<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = crate::Error> + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| word.parse())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_label_keeps_its_text() {
        let values = ["80", "-1", "2.5", "true", "1.10", "007", "-0", "1e3", "inf", "h100", ""].map(label_value);
        assert_eq!(json!(values), json!([80, -1, 2.5, true, "1.10", "007", "-0", "1e3", "inf", "h100", ""]));
    }
}
