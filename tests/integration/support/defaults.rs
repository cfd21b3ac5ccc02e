//! What a test need not spell out.

use serde_json::Value;

/// The kind of jobs and workers in tests that name none.
pub const KIND: &str = "task";

/// The object `defaults`, with the keys of `overrides` laid over it.
pub fn merged(mut defaults: Value, overrides: Value) -> Value {
    let Value::Object(overrides) = overrides else { panic!("{overrides} is not an object") };
    defaults.as_object_mut().expect("an object").extend(overrides);
    defaults
}
