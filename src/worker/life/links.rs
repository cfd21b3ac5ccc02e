//! The connection that the receiver and the reporter share, and a second one while they overlap.

use std::{
    cell::{Cell, RefCell},
    time::Duration,
};

use sqlx::PgPool;
use tokio::time::Instant;

use crate::store::{link::Link, statement::Statements};

const KEEP_SECOND_FOR: Duration = Duration::from_secs(2);

pub(crate) struct Links {
    pool: PgPool,
    statements: Statements,
    idle: RefCell<Vec<Link>>,
    overlapped_at: Cell<Instant>,
    resets: Cell<u64>,
}

impl Links {
    pub(super) fn new(pool: &PgPool, statements: Statements) -> Self {
        let overlapped_at = Instant::now().into();
        Self { pool: pool.clone(), statements, idle: RefCell::default(), overlapped_at, resets: Cell::new(0) }
    }

    pub(super) async fn with<T>(&self, call: impl AsyncFnOnce(&mut Link) -> T) -> T {
        let resets = self.resets();
        let idle = self.idle.borrow_mut().pop();
        let mut link = idle.unwrap_or_else(|| Link::new(&self.pool, self.statements));
        if self.idle.borrow().is_empty() {
            self.overlapped_at.set(Instant::now());
        }
        let returned = call(&mut link).await;
        if self.overlapped_at.get().elapsed() > KEEP_SECOND_FOR {
            self.idle.borrow_mut().clear();
        }
        if resets == self.resets() {
            self.idle.borrow_mut().push(link);
        }
        returned
    }

    /// Gives up the connections. When one has failed, the others may be dead too, or lead to a demoted server.
    pub(super) fn reset(&self) {
        self.idle.borrow_mut().clear();
        self.resets.set(self.resets() + 1);
    }

    pub(crate) fn resets(&self) -> u64 {
        self.resets.get()
    }
}
