//! What a command and its worker say to each other: a line of JSON, and one in reply. docs/reference/commands.md publishes it.

use std::num::NonZeroU16;

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// Holds the socket's path.
pub(crate) const VARIABLE: &str = "SLOTWISE_SOCKET";

/// Room for the largest checkpoint, with its name.
pub(crate) const MAX_REQUEST_BYTES: usize = 17 << 20;
pub(crate) const TOO_LONG: &str =
    "the value is too large; the limit is 16 MiB for a checkpoint, and 8 KiB for progress";

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Call {
    SetProgress,
    SaveCheckpoint,
    Checkpoint,
    StopReason,
    SetReady,
    Probe,
}

/// The value of [`Call::SetReady`].
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Readiness {
    pub ready: bool,
    pub address: Option<String>,
}

/// The value of [`Call::Probe`]. It names no host, since only loopback is probed.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProbeTarget {
    pub port: NonZeroU16,
    pub path: Option<String>,
}

/// One struct for all calls, since serde cannot keep JSON as text inside a tagged enum, and numbers would be rounded.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Request {
    pub call: Call,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<RawValue>>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Reply {
    #[serde(default, deserialize_with = "even_null", skip_serializing_if = "Option::is_none")]
    pub value: Option<Box<RawValue>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A checkpoint that is null differs from one that is missing.
fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Box<RawValue>>, D::Error> {
    Deserialize::deserialize(deserializer).map(Some)
}

pub(crate) fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("a message has only strings and JSON");
    // In JSON, a raw line break can only be white space.
    line.retain(|byte| *byte != b'\n');
    line.push(b'\n');
    line
}
