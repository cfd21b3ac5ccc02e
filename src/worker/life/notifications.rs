//! Wakes the heartbeat and the receiver when the database has news for them.

use std::time::Duration;

use super::Life;
use crate::store::listener::{Listener, Wake};

pub(super) async fn listen(life: &Life<'_>) {
    if life.settings.poll_only {
        return std::future::pending().await;
    }
    loop {
        // It goes with the other connections: on a demoted server it would hear nothing, and never fail.
        let resets = life.links.resets();
        let mut listener = Listener::new(life.pool, format!("slotwise_{}", life.id));
        while resets == life.links.resets() {
            pass_on(life, listener.wait(Duration::from_secs(1)).await);
        }
    }
}

fn pass_on(life: &Life<'_>, wake: Wake) {
    let (stops, assignments) = match wake {
        Wake::Notified(news) => (news.iter().any(|news| news == "stop"), news.iter().any(|news| news != "stop")),
        Wake::Gap => (true, true),
        Wake::TimedOut => (false, false),
    };
    if stops {
        life.beat_now.notify_one();
    }
    if assignments {
        life.receive_now.notify_one();
    }
}
