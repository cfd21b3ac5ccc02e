//! Runs a service on a thread and runtime of its own.
//!
//! An application that blocks its runtime then cannot stall the service, nor the service's planning the application.
//! A reply from the database also wakes just one thread, which is a good part of the cost of a short call.

use tokio::{runtime::Builder, sync::oneshot};

use crate::{Error, Result};

/// Dropping the returned future does not end the service, so the caller must have a way to tell it.
pub(crate) async fn run(name: &str, service: impl AsyncFnOnce() -> Result<()> + Send + 'static) -> Result<()> {
    let (done, ending) = oneshot::channel();
    let serve = move || {
        let runtime = Builder::new_current_thread().enable_all().build().map_err(Error::System)?;
        let ending = runtime.block_on(service());
        // A slow name look-up must not hold up the end.
        runtime.shutdown_background();
        ending
    };
    std::thread::Builder::new().name(name.to_owned()).spawn(move || done.send(serve())).map_err(Error::System)?;
    ending.await.unwrap_or_else(|_| panic!("the thread {name} panicked"))
}
