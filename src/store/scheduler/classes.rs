//! Reads the heads of classes.

use chrono::{DateTime, Utc};
use serde::Deserialize;
use sqlx::{FromRow, types::Json};

use crate::{
    Result,
    ids::{ClassId, JobId},
    placement::{ClassRead, ClassSpec, QueueItem},
    store::link::Link,
};

/// Every class that has queue items, with its first job.
pub(crate) async fn list(link: &mut Link) -> Result<Vec<(ClassId, JobId)>> {
    link.fetch(query!("scheduler/list_classes")).await
}

#[derive(Clone, Copy)]
pub(crate) struct ReadOptions {
    /// Also say what each class is.
    pub(crate) describe: bool,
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

#[derive(Deserialize)]
pub(crate) struct Description {
    pub(crate) spec: ClassSpec,
    /// The worker name that its sticky key is bound to.
    pub(crate) home: Option<String>,
}

#[derive(FromRow)]
struct HeadRow {
    job_ids: Option<Vec<JobId>>,
    ready_at: Option<Vec<DateTime<Utc>>>,
    passed_over: Option<JobId>,
    description: Option<Json<Description>>,
}

pub(crate) async fn read(link: &mut Link, reads: &[ClassRead], options: ReadOptions) -> Result<Vec<Head>> {
    let query = query!("scheduler/read_classes")
        .bind(reads.iter().map(|read| read.class).collect::<Vec<_>>())
        .bind(reads.iter().map(|read| read.from).collect::<Vec<_>>())
        .bind(reads.iter().map(|read| read.count.cast_signed()).collect::<Vec<_>>())
        .bind(options.describe)
        .bind(options.skip_locked);
    let rows = link.fetch::<HeadRow>(query).await?;
    Ok(reads.iter().zip(rows).map(|(read, row)| row.into_head(read)).collect())
}

impl HeadRow {
    fn into_head(self, read: &ClassRead) -> Head {
        let items = self.job_ids.unwrap_or_default().into_iter().zip(self.ready_at.unwrap_or_default());
        let items: Vec<_> = items.map(|(job, ready)| QueueItem { job, ready_at: ready.timestamp_micros() }).collect();
        Head {
            class: read.class,
            more: items.len() >= read.count as usize,
            items,
            passed_over: self.passed_over,
            description: self.description.map(|Json(description)| description),
        }
    }
}
