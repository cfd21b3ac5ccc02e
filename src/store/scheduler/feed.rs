//! The feed of events that keeps a replica's cache current.

use sqlx::FromRow;
use uuid::Uuid;

use crate::{
    Result,
    ids::{AssignmentId, ClassId, JobId, ReplicaId, WorkerId},
    placement::Micros,
    store::link::Link,
};

/// How far a replica has read.
#[derive(FromRow)]
pub(crate) struct Position {
    pub(super) snapshot: String,
    pub(super) generation: i64,
    /// The database's time at that point.
    pub(crate) now: Micros,
    /// The replica's own transactions since then, whose events it has no need to read.
    #[sqlx(skip)]
    applied: Vec<String>,
}

impl Position {
    pub(crate) fn skip(&mut self, transaction: String) {
        self.applied.push(transaction);
    }
}

pub(crate) enum Event {
    /// Queue items came or went, from this job on.
    Class {
        class: ClassId,
        from: JobId,
    },
    Assigned {
        worker: WorkerId,
        from: AssignmentId,
    },
    Ended {
        pool: String,
        worker: WorkerId,
        outcome: String,
        assignments: Vec<AssignmentId>,
    },
    /// These jobs have dependants, and may have finished.
    Parents(Vec<JobId>),
    Worker(WorkerId),
    Binding {
        pool: String,
        sticky_key: String,
    },
    Settings,
    Round {
        pool: String,
        replica: ReplicaId,
        at: Micros,
    },
    SweepWanted,
}

#[derive(FromRow)]
struct EventRow {
    topic: String,
    at: Micros,
    subject: Option<Uuid>,
    number: Option<i64>,
    pool: Option<String>,
    name: Option<String>,
    ids: Option<Vec<i64>>,
}

impl EventRow {
    fn into_event(self) -> Option<Event> {
        let Self { topic, at, subject, number, pool, name, ids } = self;
        Some(match topic.as_str() {
            "class" => Event::Class { class: subject?.into(), from: number?.into() },
            "assigned" => Event::Assigned { worker: subject?.into(), from: AssignmentId(*ids?.first()?) },
            "ended" => Event::Ended {
                pool: pool?,
                worker: subject?.into(),
                outcome: name?,
                assignments: ids?.into_iter().map(AssignmentId).collect(),
            },
            "finished" | "awaited" => Event::Parents(ids?.into_iter().map(JobId).collect()),
            "worker" => Event::Worker(subject?.into()),
            "binding" => Event::Binding { pool: pool?, sticky_key: name? },
            "settings" => Event::Settings,
            "round" => Event::Round { pool: pool?, replica: subject?.into(), at },
            "sweep" => Event::SweepWanted,
            _ => return None,
        })
    }
}

/// The present position. Whatever is loaded after this call is no older.
pub(crate) async fn open(link: &mut Link) -> Result<Position> {
    link.fetch_one(query!("scheduler/open_feed")).await
}

/// Advances `position` to the present. `None` if the feed no longer reaches back to it.
pub(crate) async fn read(link: &mut Link, position: &mut Position) -> Result<Option<Vec<Event>>> {
    let query =
        query!("scheduler/read_feed").bind(&position.snapshot).bind(position.generation).bind(&position.applied);
    let mut rows = link.fetch::<EventRow>(query).await?.into_iter();
    let Some(EventRow { at: now, number: Some(generation), name: Some(snapshot), .. }) = rows.next() else {
        return Ok(None);
    };
    *position = Position { snapshot, generation, now, applied: Vec::new() };
    Ok(Some(rows.filter_map(EventRow::into_event).collect()))
}
