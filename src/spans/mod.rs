//! Gives each enqueue and each attempt an OpenTelemetry span, in one trace. The SDKs give theirs the same names.

#[cfg(feature = "opentelemetry")]
mod carrier;
#[cfg(feature = "opentelemetry")]
mod traced;
#[cfg(not(feature = "opentelemetry"))]
mod untraced;

#[cfg(feature = "opentelemetry")]
pub(crate) use self::traced::{EnqueueSpan, in_attempt_span};
#[cfg(not(feature = "opentelemetry"))]
pub(crate) use self::untraced::{EnqueueSpan, in_attempt_span};
