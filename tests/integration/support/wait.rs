//! Waiting for a condition.

use std::{fmt::Debug, time::Duration};

use tokio::time::{Instant, sleep, timeout};

/// Long enough for an overloaded machine: only a failing test waits this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// `eventually(async || db.count("completed").await > 2).await`
pub async fn eventually(condition: impl AsyncFnMut() -> bool) {
    eventually_eq(condition, true).await;
}

/// `eventually_eq(async || db.state(id).await, "completed").await`; a failure shows the last value seen.
pub async fn eventually_eq<T: PartialEq<U> + Debug, U: Debug>(mut probe: impl AsyncFnMut() -> T, expected: U) {
    let give_up_at = Instant::now() + PATIENCE;
    loop {
        let seen = soon(probe()).await;
        if seen == expected {
            return;
        }
        assert!(Instant::now() < give_up_at, "waited for {expected:?}, but still see {seen:?}");
        sleep(Duration::from_millis(25)).await;
    }
}

/// Awaits `future`, and fails the test where it would hang.
pub async fn soon<T>(future: impl IntoFuture<Output = T>) -> T {
    timeout(PATIENCE, future).await.expect("gave up waiting")
}
