//! SIGTERM and SIGINT as cancellation tokens.

use std::io;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

pub(super) struct Shutdown {
    /// Cancelled by the first signal: take no more work, and finish what has begun.
    pub(super) graceful: CancellationToken,
    /// Cancelled by the second: stop now.
    pub(super) forced: CancellationToken,
}

impl Shutdown {
    /// From this call on, the signals no longer end the process.
    pub(super) fn on_signals() -> io::Result<Self> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let shutdown = Self { graceful: CancellationToken::new(), forced: CancellationToken::new() };
        let steps = [
            (shutdown.graceful.clone(), "shutting down; signal again to stop at once"),
            (shutdown.forced.clone(), "stopping at once"),
        ];
        tokio::spawn(async move {
            for (token, message) in steps {
                tokio::select! {
                    _ = terminate.recv() => {}
                    _ = interrupt.recv() => {}
                }
                tracing::info!("{message}");
                token.cancel();
            }
        });
        Ok(shutdown)
    }
}
