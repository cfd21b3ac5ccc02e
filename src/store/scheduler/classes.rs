//! Reads the heads of classes.

use chrono::{DateTime, Utc};
use sqlx::{FromRow, types::Json};

use crate::{
    Result,
    ids::{ClassId, JobId},
    placement::{ClassRead, ClassSpec, QueueItem, Shape},
    store::link::Link,
};

#[derive(Clone, Copy)]
pub(crate) struct ReadOptions<'a> {
    /// Also say what each class is, with its shape if this has true for it.
    pub(crate) describe: Option<&'a [bool]>,
    /// Leave out items that another transaction has locked.
    pub(crate) skip_locked: bool,
}

pub(crate) struct Head {
    pub(crate) class: ClassId,
    pub(crate) items: Vec<QueueItem>,
    /// Whether items may follow these.
    pub(crate) more: bool,
    /// The first item that was left out because it was locked.
    pub(crate) passed_over: Option<JobId>,
    /// Only if asked for, and if there are items.
    pub(crate) description: Option<Description>,
}

pub(crate) struct Description {
    /// All but the shape.
    pub(crate) terms: ClassSpec,
    pub(crate) shape: Option<Shape>,
    /// The worker name that its sticky key is bound to.
    pub(crate) home: Option<String>,
}

#[derive(FromRow)]
struct HeadRow {
    job_ids: Option<Vec<JobId>>,
    ready_at: Option<Vec<DateTime<Utc>>>,
    passed_over: Option<JobId>,
    terms: Option<Json<ClassSpec>>,
    home: Option<String>,
    shape: Option<Json<Shape>>,
}

pub(crate) async fn read(link: &mut Link, reads: &[ClassRead], options: ReadOptions<'_>) -> Result<Vec<Head>> {
    let query = query!("scheduler/read_classes")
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
        let (shape, home) = (self.shape.map(|Json(shape)| shape), self.home);
        Head {
            class: read.class,
            more: items.len() >= read.count as usize,
            items,
            passed_over: self.passed_over,
            description: self.terms.map(|Json(terms)| Description { terms, shape, home }),
        }
    }
}
