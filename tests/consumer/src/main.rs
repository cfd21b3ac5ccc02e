//! Keeps its own sqlx migrations beside slotwise's, and enqueues in its own transactions.

use std::{env, path::Path};

use anyhow::{Result, ensure};
use slotwise::{Client, JobFilter, NewJob};
use sqlx::{PgPool, migrate::Migrator};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let pool = PgPool::connect(&env::var("DATABASE_URL")?).await?;
    let own_migrations = Migrator::new(Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/migrations"))).await?;
    for _ in 0..2 {
        own_migrations.run(&pool).await?;
        slotwise::migrate(&pool).await?;
    }

    for commits in [false, true] {
        let mut transaction = pool.begin().await?;
        let order: i64 =
            sqlx::query_scalar("insert into orders default values returning id").fetch_one(&mut *transaction).await?;
        slotwise::enqueue(&mut *transaction, NewJob::new("ship", order)).await?;
        if commits { transaction.commit().await? } else { transaction.rollback().await? }
    }

    let jobs = Client::new(pool).jobs(JobFilter::all()).await?;
    ensure!(jobs.len() == 1, "only the committed order should have a job, but there are {}", jobs.len());
    println!("the application enqueued in its own transaction");
    Ok(())
}
