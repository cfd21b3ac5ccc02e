//! Inputs from short JSON: defaults are filled in, quantities are in units, and a term reads `"vram ge 40"`.

use std::hash::{DefaultHasher, Hash, Hasher};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::placement::{ClassSpec, QueueSettings, Shape, WorkerSpec};

pub fn hash(value: &impl std::fmt::Debug) -> Uuid {
    let mut hasher = DefaultHasher::new();
    format!("{value:?}").hash(&mut hasher);
    Uuid::from_u64_pair(0, hasher.finish())
}

fn parse<T: DeserializeOwned>(mut defaults: Value, given: &Value) -> T {
    let given = given.as_object().unwrap().clone();
    defaults.as_object_mut().unwrap().extend(given.into_iter().filter(|(_, value)| !value.is_null()));
    serde_json::from_value(defaults).unwrap()
}

fn with_thousandths(spec: Value) -> Value {
    in_thousandths(spec, "resources")
}

fn in_thousandths(mut spec: Value, field: &str) -> Value {
    for amount in spec[field].as_object_mut().into_iter().flat_map(|resources| resources.values_mut()) {
        if let Some(units) = amount.as_f64() {
            *amount = json!((units * 1000.0).round().to_string());
        }
    }
    spec
}

fn term(text: &str) -> Value {
    let words: Vec<_> = text.split(' ').collect();
    json!({"key": words[0], "op": words[1], "values": words[2..]})
}

pub fn shape(given: &Value) -> Shape {
    let mut spec = with_thousandths(given.clone());
    let requires = given["requires"].as_array().into_iter().flatten();
    spec["requires"] = requires.map(|text| term(text.as_str().unwrap())).collect();
    let prefers = given["prefers"].as_object().into_iter().flatten();
    spec["prefers"] = prefers.map(|(text, weight)| json!({"selector": [term(text)], "weight": weight})).collect();
    let shape: Shape = parse(json!({"id": Uuid::nil(), "queue": "default", "kind": "k", "slots": 1}), &spec);
    Shape { id: hash(&shape), ..shape }
}

pub fn class(given: &Value) -> ClassSpec {
    let placeholder = json!({"shape": {"id": Uuid::nil(), "queue": "", "kind": "", "slots": 1}});
    ClassSpec { shape: shape(given), ..parse(placeholder, given) }
}

pub fn queue(given: Value) -> QueueSettings {
    parse(json!({}), &["max_resources", "tenant_max_resources", "guarantee"].into_iter().fold(given, in_thousandths))
}

pub fn worker(life: u128, name: &str, given: &Value) -> WorkerSpec {
    let mut spec = given.clone();
    for (device, units) in given["devices"].as_object().into_iter().flatten() {
        spec["resources"][device] = units.as_array().unwrap().len().into();
    }
    for sizes in spec["device_memory"].as_object_mut().into_iter().flat_map(|devices| devices.values_mut()) {
        *sizes = sizes.as_array().unwrap().iter().map(|size| format!("{size}000")).collect();
    }
    let defaults = json!({"id": Uuid::from_u128(life), "name": name, "kinds": ["k"], "slots": 1, "condition": "ready"});
    parse(defaults, &with_thousandths(spec))
}
