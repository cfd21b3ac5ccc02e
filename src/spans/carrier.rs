//! A span's context as the W3C keys `traceparent` and `tracestate` of a job's metadata.
//!
//! The form is fixed, whatever propagator the application has, so that every language reads it.

use std::collections::BTreeMap;

use opentelemetry::trace::{SpanContext, SpanId, TraceFlags, TraceId};
use serde_json::value::{RawValue, to_raw_value};

const PARENT: &str = "traceparent";
const STATE: &str = "tracestate";

/// The values stay text, so that a large number keeps every digit.
type Metadata<'a> = BTreeMap<String, &'a RawValue>;

pub(super) struct Carrier {
    parent: Box<RawValue>,
    state: Option<Box<RawValue>>,
}

impl Carrier {
    /// There is none outside a trace.
    pub(super) fn of(span: &SpanContext) -> Option<Self> {
        if !span.is_valid() {
            return None;
        }
        let parent = format!("00-{}-{}-{:02x}", span.trace_id(), span.span_id(), u8::from(span.is_sampled()));
        let state = Some(span.trace_state().header()).filter(|state| !state.is_empty());
        Some(Self { parent: to_raw_value(&parent).ok()?, state: state.and_then(|state| to_raw_value(&state).ok()) })
    }

    /// The metadata with this context, unless it is no object or the caller has put a context there.
    pub(super) fn added_to(&self, metadata: Option<&str>) -> Option<Box<RawValue>> {
        let given: Option<Metadata> = serde_json::from_str(metadata.unwrap_or("null")).ok()?;
        let mut metadata = given.unwrap_or_default();
        if metadata.insert(PARENT.to_owned(), &self.parent).is_some() {
            return None;
        }
        metadata.extend(self.state.as_deref().map(|state| (STATE.to_owned(), state)));
        to_raw_value(&metadata).ok()
    }

    /// A malformed context counts as none, since it must not fail the job.
    pub(super) fn read(metadata: &str) -> Option<SpanContext> {
        let metadata: Metadata = serde_json::from_str(metadata).ok()?;
        let text = |key: &str| serde_json::from_str::<String>(metadata.get(key)?.get()).ok();
        let parent = text(PARENT)?;
        let mut parts = parent.trim().split('-');
        let mut hex = |digits| {
            let is_hex = |part: &&str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            parts.next().filter(|part| part.len() == digits).filter(is_hex)
        };
        let (version, trace, span, flags) = (hex(2)?, hex(32)?, hex(16)?, hex(2)?);
        // Only a later version may have more parts.
        if version == "ff" || (version == "00" && parts.next().is_some()) {
            return None;
        }
        let flags = TraceFlags::new(u8::from_str_radix(flags, 16).ok()?) & TraceFlags::SAMPLED;
        let state = text(STATE).and_then(|state| state.parse().ok()).unwrap_or_default();
        let context =
            SpanContext::new(TraceId::from_hex(trace).ok()?, SpanId::from_hex(span).ok()?, flags, true, state);
        context.is_valid().then_some(context)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const IDS: &str = "0af7651916cd43dd8448eb211c80319c-00ad6b7169203331";

    fn read(parent: &str) -> Option<SpanContext> {
        Carrier::read(&json!({PARENT: parent, STATE: 7}).to_string())
    }

    #[test]
    fn a_context_is_written_as_it_was_read_and_other_keys_keep_their_digits() {
        for flags in ["00", "01"] {
            let keys = format!(r#""traceparent":"00-{IDS}-{flags}","tracestate":"a=1,b=2""#);
            let carrier = Carrier::of(&Carrier::read(&format!("{{{keys}}}")).unwrap()).unwrap();
            let added = |metadata: Option<&str>| carrier.added_to(metadata).map(|added| added.get().to_owned());
            let long = r#""n":123456789012345678901234567890.5"#;
            assert_eq!(added(Some(&format!("{{{long}}}"))), Some(format!("{{{long},{keys}}}")));
            assert_eq!([added(None), added(Some("null"))], [(); 2].map(|()| Some(format!("{{{keys}}}"))));
            for untouched in [r#""text""#, "[1]", r#"{"traceparent":"the caller's"}"#] {
                assert_eq!(added(Some(untouched)), None, "{untouched}");
            }
        }
    }

    #[test]
    fn a_malformed_context_is_none() {
        assert!(read(&format!("01-{IDS}-03-more")).unwrap().is_sampled());
        let zeros = format!("00-{:032}-{:016}-01", 0, 0);
        let bad =
            [format!("ff-{IDS}-01"), format!("00-{IDS}-01-more"), format!("00-{IDS}-+1"), format!("00-{IDS}"), zeros];
        for parent in bad.iter().map(String::as_str).chain(["", "00-1-2-01"]) {
            assert_eq!(read(parent), None, "{parent}");
        }
        assert_eq!(Carrier::read("[]"), None);
    }
}
