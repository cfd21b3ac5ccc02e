//! The feed of events that keeps a replica's cache current.

use sqlx::FromRow;
use uuid::Uuid;

use crate::{
    Error, Result,
    ids::{AssignmentId, ClassId, JobId, ReplicaId, WorkerId},
    job::Outcome,
    placement::Micros,
    store::link::Link,
};

/// With more news than this it is quicker to load everything anew, which reads only the first of a large backlog.
const MOST_EVENTS: usize = 50_000;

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
    /// Queue items of these classes came or went, each from its job on.
    Classes(Vec<(ClassId, JobId)>),
    Assigned {
        worker: WorkerId,
        from: AssignmentId,
    },
    Ended {
        pool: String,
        worker: WorkerId,
        outcome: Outcome,
        assignments: Vec<AssignmentId>,
    },
    Stopping(Stopping),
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

/// Assignments that were told to stop, for whatever cause.
pub(crate) struct Stopping {
    pub(crate) pool: String,
    pub(crate) worker: WorkerId,
    pub(crate) assignments: Vec<AssignmentId>,
}

#[derive(Clone, Copy, Debug, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "snake_case")]
enum Topic {
    /// No event, but the first row of a read.
    Position,
    Class,
    Assigned,
    Ended,
    Stopping,
    Finished,
    Awaited,
    Worker,
    Binding,
    Settings,
    Round,
    Sweep,
}

#[derive(Debug, FromRow)]
struct EventRow {
    topic: Topic,
    at: Micros,
    subject: Option<Uuid>,
    number: Option<i64>,
    pool: Option<String>,
    name: Option<String>,
    ids: Option<Vec<i64>>,
}

impl EventRow {
    fn event(&self) -> Option<Event> {
        let (subject, ids) = (self.subject, self.ids.as_deref());
        let (pool, name) = (|| self.pool.clone(), self.name.as_deref());
        Some(match self.topic {
            Topic::Position => return None,
            Topic::Class if subject.is_some() => Event::Classes(vec![(subject?.into(), self.number?.into())]),
            Topic::Class => {
                let changed = name?.split(' ').zip(ids?).map(|(class, &from)| Some((class.parse().ok()?, from.into())));
                Event::Classes(changed.collect::<Option<_>>()?)
            }
            Topic::Assigned => Event::Assigned { worker: subject?.into(), from: AssignmentId(*ids?.first()?) },
            Topic::Ended => Event::Ended {
                pool: pool()?,
                worker: subject?.into(),
                outcome: name?.parse().ok()?,
                assignments: ids?.iter().copied().map(AssignmentId).collect(),
            },
            Topic::Stopping => Event::Stopping(Stopping {
                pool: pool()?,
                worker: subject?.into(),
                assignments: ids?.iter().copied().map(AssignmentId).collect(),
            }),
            Topic::Finished | Topic::Awaited => Event::Parents(ids?.iter().copied().map(JobId).collect()),
            Topic::Worker => Event::Worker(subject?.into()),
            Topic::Binding => Event::Binding { pool: pool()?, sticky_key: name?.to_owned() },
            Topic::Settings => Event::Settings,
            Topic::Round => Event::Round { pool: pool()?, replica: subject?.into(), at: self.at },
            Topic::Sweep => Event::SweepWanted,
        })
    }

    /// How many events it stands for.
    fn weight(&self) -> usize {
        self.ids.as_ref().filter(|_| matches!(self.topic, Topic::Class)).map_or(1, Vec::len)
    }

    fn position(&self) -> Option<Position> {
        let Topic::Position = self.topic else { return None };
        Some(Position { snapshot: self.name.clone()?, generation: self.number?, now: self.at, applied: Vec::new() })
    }

    fn malformed(&self) -> Error {
        Error::Database(sqlx::Error::Decode(format!("the feed has a malformed event: {self:?}").into()))
    }
}

/// The present position. Whatever is loaded after this call is no older.
pub(crate) async fn open(link: &mut Link) -> Result<Position> {
    link.fetch_one(query!("scheduler/feed_position")).await
}

/// Advances `position` to the present. `None` if the feed no longer reaches back to it, or has too much news.
pub(crate) async fn read(link: &mut Link, position: &mut Position) -> Result<Option<Vec<Event>>> {
    let query =
        query!("scheduler/feed_since").bind(&position.snapshot).bind(position.generation).bind(&position.applied);
    let rows = link.fetch::<EventRow>(query.bind(MOST_EVENTS as i32)).await?;
    let Some((first, events)) =
        rows.split_first().filter(|(_, events)| events.iter().map(EventRow::weight).sum::<usize>() < MOST_EVENTS)
    else {
        return Ok(None);
    };
    *position = first.position().ok_or_else(|| first.malformed())?;
    events.iter().map(|row| row.event().ok_or_else(|| row.malformed())).collect::<Result<_>>().map(Some)
}
