//! Values that may be written as numbers or as text. The database checks them.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value, value::RawValue};

/// An amount of a resource: a number, or a Kubernetes quantity such as `"500m"` or `"4Gi"`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Quantity(Value);

impl Quantity {
    fn new(value: Value) -> Self {
        Self(value)
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::String(text) => text.fmt(formatter),
            number => number.fmt(formatter),
        }
    }
}

/// The value of a worker's label: text, a number or a boolean.
///
/// It displays as the text that selectors compare, in which `1.10` is not `1.1`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct LabelValue(Box<RawValue>);

impl LabelValue {
    fn new(value: Value) -> Self {
        Self(serde_json::value::to_raw_value(&value).expect("a JSON value can be written as JSON"))
    }
}

impl PartialEq for LabelValue {
    fn eq(&self, other: &Self) -> bool {
        self.0.get() == other.0.get()
    }
}

impl Eq for LabelValue {}

impl fmt::Display for LabelValue {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let json = self.0.get();
        formatter.pad(serde_json::from_str::<String>(json).as_deref().unwrap_or(json))
    }
}

macro_rules! from_text_and_numbers {
    ($name:ident) => {
        from_text_and_numbers!($name: &str, String, u8, u16, u32, u64, usize, i32, i64);

        impl From<&String> for $name {
            fn from(text: &String) -> Self {
                text.as_str().into()
            }
        }

        impl From<f64> for $name {
            fn from(number: f64) -> Self {
                // JSON has no NaN or infinity. As text they can be named in an error.
                Self::new(Number::from_f64(number).map_or_else(|| number.to_string().into(), Value::Number))
            }
        }
    };
    ($name:ident: $($source:ty),*) => {$(
        impl From<$source> for $name {
            fn from(value: $source) -> Self {
                Self::new(value.into())
            }
        }
    )*};
}

from_text_and_numbers!(Quantity);
from_text_and_numbers!(LabelValue);
from_text_and_numbers!(LabelValue: bool);
