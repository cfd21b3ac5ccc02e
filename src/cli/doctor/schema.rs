//! What this role may do, which schema is installed, and what its view `health` says.

use super::reported;
use crate::{
    Error, Result,
    store::{
        doctor::{self, Abilities, Finding, Status},
        link::Link,
        migrate::Installed,
    },
    views::ProblemKind,
};

const GRANTS: &str = "grants";
const MIGRATION: &str = "migration";

pub(super) async fn check(link: &mut Link) -> Vec<Finding> {
    let role = match doctor::abilities(link).await {
        Ok(role) => role,
        Err(error) => return reported(GRANTS, Err(error)),
    };
    if !role.has_tables {
        let missing = Status::Fault.of(MIGRATION, "this database has no slotwise schema; run: slotwise migrate");
        return vec![right_to_install(&role), missing];
    }
    let mut findings = vec![access(&role)];
    if role.abilities.is_empty() && !role.reads_health {
        return findings;
    }
    findings.extend(reported(MIGRATION, migration(link).await.map(|finding| vec![finding])));
    if role.reads_health {
        findings.extend(reported("health", health(link).await));
    } else {
        findings.push(Status::Advice.of("health", "this role may not read the view; run doctor as a viewer too"));
    }
    findings
}

async fn health(link: &mut Link) -> Result<Vec<Finding>> {
    let mut findings = doctor::health(link).await?;
    if findings.is_empty() {
        findings.push(Status::Ok.of("health", "the view shows no other problem"));
    }
    // Before first use none need be running. This is asked apart, since it counts the backlog and may wait for a lock.
    if let Some(absence) = findings.iter_mut().find(|finding| finding.check == ProblemKind::NoScheduler.as_str())
        && matches!(doctor::has_work(link).await, Ok(false))
    {
        absence.status = Status::Advice;
    }
    Ok(findings)
}

fn right_to_install(Abilities { role, can_install, grant_of_create, .. }: &Abilities) -> Finding {
    if *can_install {
        return Status::Ok.of(GRANTS, format!("role {role} can install the schema"));
    }
    let remedy = format!("migrate as another role or, as the database's owner, run: {grant_of_create}");
    Status::Advice.of(GRANTS, format!("role {role} cannot install the schema; {remedy}"))
}

fn access(Abilities { role, abilities, reads_health, .. }: &Abilities) -> Finding {
    match (&abilities[..], reads_health) {
        ([], false) => {
            // Postgres stores no NUL, which is all that a shell cannot quote.
            let quoted = shlex::try_quote(role).unwrap_or_default();
            let remedy = format!(
                "as an admin, with the level that it needs as ACCESS, run: slotwise grant-access -- {quoted} ACCESS"
            );
            Status::Fault.of(GRANTS, format!("role {role} has no access to slotwise; {remedy}"))
        }
        ([], true) => Status::Ok.of(GRANTS, format!("role {role} can read health")),
        _ => Status::Ok.of(GRANTS, format!("role {role} can {}", abilities.join(", "))),
    }
}

async fn migration(link: &mut Link) -> Result<Finding> {
    let installed = match Installed::read(link).await {
        Err(error @ (Error::NotMigrated | Error::SchemaTooNew { .. })) => {
            return Ok(Status::Fault.of(MIGRATION, error.to_string()));
        }
        installed => installed?,
    };
    Ok(if installed.is_behind() {
        Status::Fault
            .of(MIGRATION, "the schema is an earlier release's, which this one cannot use; run: slotwise migrate")
    } else if installed.is_ahead() {
        let detail = "a later release has migrated the schema, and only its schedulers can run; upgrade slotwise";
        Status::Advice.of(MIGRATION, detail)
    } else if doctor::migration_is_finished(link).await? {
        Status::Ok.of(MIGRATION, "the schema is this release's")
    } else {
        Status::Fault.of(MIGRATION, "a migration or a restore has left something undone; run: slotwise migrate")
    })
}
