//! Reads the heads of classes.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use sqlx::{FromRow, types::Json};

use crate::{
    Result,
    ids::{ClassId, JobId},
    placement::{ClassRead, ClassSpec, Micros, QueueItem, Shape},
    store::link::Link,
};

#[derive(Clone, Copy)]
pub(crate) struct ReadOptions<'a> {
    /// Also say what each class is, with its shape if this has true for it.
    pub(crate) describe: Option<&'a [bool]>,
    /// Leave out items that another transaction has locked, unless room is held for them.
    pub(crate) skip_locked: bool,
}

/// For those of some jobs that are retries, the name of the worker that each last failed on.
pub(crate) type FailedOn = BTreeMap<JobId, String>;

pub(crate) struct Head {
    pub(crate) class: ClassId,
    pub(crate) items: Vec<QueueItem>,
    pub(crate) failed_on: FailedOn,
    /// Whether items may follow these.
    pub(crate) more: bool,
    /// The first item that was found locked.
    pub(crate) passed_over: Option<JobId>,
    /// Only if asked for, and if there are items.
    pub(crate) description: Option<Description>,
}

pub(crate) struct Description {
    /// All but the shape.
    pub(crate) terms: ClassSpec,
    pub(crate) shape: Option<Shape>,
    /// The worker names that its sticky key is bound to.
    pub(crate) homes: Vec<String>,
}

#[derive(FromRow)]
struct HeadRow {
    job_ids: Option<Vec<JobId>>,
    ready_at: Option<Vec<DateTime<Utc>>>,
    passed_over: Option<JobId>,
    terms: Option<Json<ClassSpec>>,
    homes: Option<Vec<String>>,
    shape: Option<Json<Shape>>,
    failed_on: Option<Json<FailedOn>>,
}

pub(crate) async fn read(link: &mut Link, reads: &[ClassRead], options: ReadOptions<'_>) -> Result<Vec<Head>> {
    let query = query!("scheduler/read_heads")
        .bind(reads.iter().map(|read| read.class).collect::<Vec<_>>())
        .bind(reads.iter().map(|read| read.from).collect::<Vec<_>>())
        .bind(reads.iter().map(|read| read.count.cast_signed()).collect::<Vec<_>>())
        .bind(options.describe.is_some())
        .bind(options.describe.unwrap_or_default().to_vec())
        .bind(options.skip_locked);
    let rows = link.fetch::<HeadRow>(query).await?;
    Ok(reads.iter().zip(rows).map(|(read, row)| row.into_head(read)).collect())
}

impl HeadRow {
    fn into_head(self, read: &ClassRead) -> Head {
        let items = self.job_ids.unwrap_or_default().into_iter().zip(self.ready_at.unwrap_or_default());
        let items: Vec<_> = items.map(|(job, ready)| QueueItem { job, ready_at: ready.timestamp_micros() }).collect();
        let (shape, homes) = (self.shape.map(|Json(shape)| shape), self.homes.unwrap_or_default());
        Head {
            class: read.class,
            more: items.len() >= read.count as usize,
            items,
            failed_on: self.failed_on.unwrap_or_default().0,
            passed_over: self.passed_over,
            description: self.terms.map(|Json(terms)| Description { terms, shape, homes }),
        }
    }
}

/// Columns, since JSON would double the cost of a class that has one job.
#[derive(FromRow)]
struct TermsRow {
    class: ClassId,
    priority: i32,
    tenant: Option<String>,
    sticky_key: Option<String>,
    sticky_worker: Option<String>,
    sticky_hard: bool,
    sticky_wait: Micros,
    concurrency_key: Option<String>,
    #[sqlx(try_from = "i32")]
    concurrency_limit: u32,
    preemptible: Option<bool>,
    #[sqlx(try_from = "i32")]
    sticky_homes: u32,
    homes: Option<Vec<String>>,
}

/// The classes that these jobs are in now, without their shapes.
pub(crate) async fn describe(link: &mut Link, jobs: &[JobId]) -> Result<Vec<(ClassId, Description)>> {
    let rows = link.fetch::<TermsRow>(query!("scheduler/read_terms").bind(jobs)).await?;
    let described = rows.into_iter().map(|row| {
        let terms = ClassSpec {
            shape: Shape::default(),
            priority: row.priority,
            tenant: row.tenant,
            sticky_key: row.sticky_key,
            sticky_worker: row.sticky_worker,
            sticky_hard: row.sticky_hard,
            sticky_wait: row.sticky_wait,
            sticky_homes: row.sticky_homes,
            concurrency_key: row.concurrency_key,
            concurrency_limit: row.concurrency_limit,
            preemptible: row.preemptible,
        };
        (row.class, Description { terms, shape: None, homes: row.homes.unwrap_or_default() })
    });
    Ok(described.collect())
}
