//! Runs handlers for the assignments that the scheduler makes.
//!
//! Handlers run on the caller's runtime. Everything that talks to the database runs on a thread of the worker's own,
//! where no handler can hold it up.
//!
//! | Module | Holds |
//! |---|---|
//! | `builder`, `settings` | how a worker is described: [`WorkerBuilder`], the way in |
//! | `supervisor` | the worker's own thread, which registers, and again after an eviction |
//! | `life` | what that thread does under one registration: it sends heartbeats, receives and reports |
//! | `attempts` | where the thread meets the handlers: what waits to start, runs, or waits to be reported |
//! | `context` | what a handler can ask and do: [`Context`] |
//! | `recorder` | logs and progress on their way to the database |
//! | `command` | the handler that runs a program, for `slotwise worker` |
//! | `detected_gpus` | the machine's NVIDIA GPUs |

pub(crate) mod attempts;
mod backoff;
mod builder;
#[cfg(feature = "cli")]
pub(crate) mod command;
pub(crate) mod context;
#[cfg(feature = "detect-gpus")]
pub(crate) mod detected_gpus;
mod life;
mod recorder;
pub(crate) mod settings;
mod supervisor;

#[cfg(feature = "tracing-layer")]
pub use self::context::JobLogLayer;
#[cfg(feature = "detect-gpus")]
pub use self::detected_gpus::{DetectedGpus, GpuError};
pub use self::{
    attempts::stop_reason::StopReason,
    builder::{Worker, WorkerBuilder},
    context::Context,
};
