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

#[derive(sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum LockHolder {
    Mine,
    Peer,
    Writers,
}

/// `None` while a writer that will not notify has yet to commit, or there is no connection to listen on.
pub(crate) async fn ask(listener: &mut Listener) -> Result<Option<Request>> {
    let holder = listener.fetch_one(query!("scheduler/ask_for_notifications")).await?;
    Ok(holder.and_then(|(holder,)| match holder {
        LockHolder::Mine => Some(Request::Mine),
        LockHolder::Peer => Some(Request::Peer),
        LockHolder::Writers => None,
    }))
}

pub(crate) async fn decline(listener: &mut Listener) -> Result<()> {
    listener.fetch_one::<()>(query!("scheduler/decline_notifications")).await.map(drop)
}
