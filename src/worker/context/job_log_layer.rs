//! Sends the `tracing` events of a handler to its job's log.

use std::fmt::{self, Write};

use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::layer::{self, Layer};

use crate::worker::Context;

tokio::task_local! {
    static RUNNING: Context;
}

/// A `tracing` layer that adds each event of a handler to its job's [log](Context::log), as `INFO message key=value`.
///
/// Events outside a handler are ignored, and so are slotwise's own. Filter it as any other layer.
///
/// ```
/// use tracing_subscriber::{filter::LevelFilter, prelude::*};
///
/// tracing_subscriber::registry().with(slotwise::JobLogLayer::new().with_filter(LevelFilter::INFO)).init();
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct JobLogLayer;

impl JobLogLayer {
    /// The layer.
    pub fn new() -> Self {
        Self
    }

    /// Counts the events of `future` as those of the attempt. A handler needs this only for a task that it spawns.
    pub fn scope<F: Future>(context: &Context, future: F) -> impl Future<Output = F::Output> + use<F> {
        RUNNING.scope(context.clone(), future)
    }
}

impl<S: Subscriber> Layer<S> for JobLogLayer {
    fn on_event(&self, event: &Event<'_>, _: layer::Context<'_, S>) {
        let Ok(context) = RUNNING.try_with(Context::clone) else { return };
        if event.metadata().target().starts_with("slotwise::") {
            return;
        }
        let mut fields = Fields::default();
        event.record(&mut fields);
        context.log(&format!("{}{}{}", event.metadata().level(), fields.message, fields.others));
    }
}

/// Each field has a space before it.
#[derive(Default)]
struct Fields {
    message: String,
    others: String,
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        let _ = match field.name() {
            "message" => write!(self.message, " {value:?}"),
            // Where an event of the `log` crate came from.
            name if name.starts_with("log.") => Ok(()),
            name => write!(self.others, " {name}={value:?}"),
        };
    }
}
