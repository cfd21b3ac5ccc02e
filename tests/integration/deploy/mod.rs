//! The files in deploy/, the compose file and the Kubernetes back end.
//!
//! The API server is real, and every program is told its address. There is no kubelet and no container engine.

mod cluster;
mod compose;
mod kubelet;
mod manifests;
mod pods;

use std::{env, fs, process::Command};

use crate::support::{Program, Value};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// A program that scripts/install.sh provides. It sees none of the user's settings.
fn tool(name: &str) -> Program {
    let path = format!("{ROOT}/target/tools/conda/bin:{}", env::var("PATH").unwrap());
    let program =
        which::which_in(name, Some(path), ROOT).unwrap_or_else(|_| panic!("`make test-full` installs {name}"));
    let mut command = Command::new(program);
    command.env_clear();
    command.into()
}

/// The objects in a file under deploy/.
fn manifest(file: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(&fs::read_to_string(format!("{ROOT}/deploy/{file}")).unwrap()).unwrap()
}

fn array(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("{value} is not an array"))
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not a string"))
}

/// A container's arguments as they can run in a test, which listens only on loopback.
fn arguments(list: &Value) -> Vec<&str> {
    let on_loopback =
        |argument| if str::starts_with(argument, "--listen=") { "--listen=127.0.0.1:0" } else { argument };
    array(list).iter().map(text).map(on_loopback).collect()
}
