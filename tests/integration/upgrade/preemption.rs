//! The previous release's workers and clients, which know nothing of preemption.

use super::*;

#[tokio::test]
async fn an_old_worker_gives_way_and_an_old_client_reads_the_new_words() {
    let (db, commands) = (previous_db().await, ControlledCommands::waiting());
    let (operator, operator_url) = db.role("operator").await;
    db.execute(format!(
        "grant usage on schema slotwise to {operator};
         grant execute on function slotwise.configure_pool, slotwise.configure_queue to {operator}"
    ))
    .await;
    db.run(&["migrate"]).await;
    let settings = "select slotwise.configure_pool('default', fairness => 'usage'),
        slotwise.configure_queue('default', preemptible => true, max_resources => '{\"slots\": 1}')";
    Sql::connect(&operator_url).await.execute(settings).await;
    previous(&db.url, &["configure-queue", "default", "--weight", "2"]).succeeds().await;
    previous(&db.url, &["configure-pool", "default", "--min-workers", "1"]).succeeds().await;

    let _scheduler = db.spawn(&["scheduler"]);
    let _worker = previous(&db.url, &["worker", "--kind", KIND, "--slots", "1"]).args(commands.arguments()).spawn();
    let victim = db.enqueue(json!({"max_attempts": 1})).await;
    eventually_eq(async || commands.jobs(), [victim]).await;
    let urgent = db.enqueue(json!({"priority": 1})).await;
    eventually_eq(async || commands.jobs(), [victim, urgent]).await;

    let id = victim.to_string();
    assert!(previous(&db.url, &["job", &id]).succeeds().await.stdout.contains("preempted"));
    eventually(async || previous(&db.url, &["explain", &id]).succeeds().await.stdout.contains("quota")).await;
    commands.let_all_finish();
    eventually_eq(async || db.outcomes(victim).await, ["preempted", "completed"]).await;
}
