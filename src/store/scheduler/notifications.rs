//! Asks writers for notifications. They send none unasked, because NOTIFY serialises their commits.

use sqlx::PgPool;

use crate::{Result, store::listener::Listener};

pub(crate) fn listener(pool: &PgPool) -> Listener {
    Listener::new(pool, "slotwise".to_owned())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Request {
    /// This replica's request stands, until it declines or loses its connection.
    Mine,
    /// Another replica's does, and all hear the same notifications.
    Peer,
}

/// `None` while a writer that will not notify has yet to commit, or there is no connection to listen on.
pub(crate) async fn ask(listener: &mut Listener) -> Result<Option<Request>> {
    let holder: Option<(String,)> = listener.fetch_one(query!("scheduler/ask_for_notifications")).await?;
    Ok(match holder.as_ref().map(|(holder,)| holder.as_str()) {
        Some("mine") => Some(Request::Mine),
        Some("peer") => Some(Request::Peer),
        _ => None,
    })
}

pub(crate) async fn decline(listener: &mut Listener) -> Result<()> {
    listener.fetch_one::<()>(query!("scheduler/decline_notifications")).await.map(drop)
}
