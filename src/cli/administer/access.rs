//! `slotwise grant-access` and `slotwise revoke-access`

use anyhow::Result;
use clap::Args;
use serde_json::json;

use crate::{
    Access, Client,
    cli::{output::Output, values::word},
};

/// Let a database role use slotwise
///
/// A producer may only enqueue. A client may also read, await and cancel any job by its id. A worker may enqueue and
/// run jobs, and so can see any payload. A viewer may read the views and explain jobs. An operator may also cancel,
/// retry, pause, resume, drain and evict. An admin may do everything.
#[derive(Args)]
#[command(after_help = "Example:\n  slotwise grant-access web_app producer")]
pub(in crate::cli) struct GrantAccess {
    /// An existing Postgres role
    role: String,
    /// What it may do
    #[arg(value_parser = word::<Access>(Access::WORDS))]
    access: Access,
    #[command(flatten)]
    output: Output,
}

impl GrantAccess {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let Self { role, access, output } = self;
        client.grant_access(&role, access.clone()).await?;
        output.done(json!({"role": role, "access": access}), format_args!("Role {role} has {access} access."))
    }
}

/// Take every access level from a database role
#[derive(Args)]
#[command(after_help = "Example:\n  slotwise revoke-access web_app")]
pub(in crate::cli) struct RevokeAccess {
    /// An existing Postgres role
    role: String,
    #[command(flatten)]
    output: Output,
}

impl RevokeAccess {
    pub(super) async fn run(self, client: &Client) -> Result<()> {
        let Self { role, output } = self;
        client.revoke_access(&role).await?;
        output.done(json!({"role": role}), format_args!("Revoked the access of role {role}."))
    }
}
