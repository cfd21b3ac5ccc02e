//! Finds the classes that have queue items, a family at a time.

use serde_json::json;
use sqlx::types::Json;

use crate::{
    Result,
    ids::{ClassId, JobId},
    placement::{FamilyId, FamilyRead, NextJob, Variety},
    store::link::Link,
};

pub(crate) enum Listed {
    /// A class of a small family, with its first job.
    Class(ClassId, JobId),
    LargeFamily(FamilyId),
}

pub(crate) async fn list(link: &mut Link) -> Result<Vec<Listed>> {
    let most = json!({
        "1": Variety::Priority.few_classes(),
        "a": Variety::Amounts.few_classes(),
        "b": Variety::Tenant.few_classes(),
        "c": Variety::Keys.few_classes(),
    });
    let rows = link.fetch::<(ClassId, Option<JobId>)>(query!("scheduler/list_families").bind(most)).await?;
    let listed = |(class, job): (_, Option<_>)| {
        job.map_or(Listed::LargeFamily(FamilyId::of(class)), |job| Listed::Class(class, job))
    };
    Ok(rows.into_iter().map(listed).collect())
}

pub(crate) struct Stretch {
    pub(crate) family: FamilyId,
    pub(crate) jobs: Vec<(ClassId, JobId)>,
    pub(crate) next: Option<NextJob>,
}

pub(crate) async fn read(link: &mut Link, reads: &[FamilyRead]) -> Result<Vec<Stretch>> {
    let query = query!("scheduler/read_families")
        .bind(Vec::from_iter(reads.iter().map(|read| read.from.class)))
        .bind(Vec::from_iter(reads.iter().map(|read| read.from.job)))
        .bind(Vec::from_iter(reads.iter().map(|read| read.count.cast_signed())));
    let rows = link.fetch::<(Vec<ClassId>, Vec<JobId>, Option<Json<NextJob>>)>(query).await?;
    let stretches = reads.iter().zip(rows).map(|(read, (classes, jobs, next))| Stretch {
        family: read.from.family(),
        jobs: classes.into_iter().zip(jobs).collect(),
        next: next.map(|Json(next)| next),
    });
    Ok(stretches.collect())
}

/// The waiting classes of these families that have a job running under a concurrency key, each with its first job.
pub(crate) async fn classes_with_running_jobs(link: &mut Link, families: &[FamilyId]) -> Result<Vec<(ClassId, JobId)>> {
    let starts = Vec::from_iter(families.iter().map(|family| family.start()));
    link.fetch(query!("scheduler/classes_with_running_jobs").bind(starts)).await
}
