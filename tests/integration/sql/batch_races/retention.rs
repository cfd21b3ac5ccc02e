//! Retention in the middle of a batch.

use super::*;

/// A member in a queue whose retention has always passed.
fn short_lived() -> Value {
    merged(member(), json!({"queue": "brief"}))
}

async fn with_short_retention() -> Race {
    let race = Race::new().await;
    configure_queue(&race, json!({"queue": "brief", "retention": "0", "failed_retention": "0"})).await;
    race
}

/// Has retention look at every job that it has put off.
async fn an_hour_passes(db: &Db) {
    db.execute(
        "update slotwise.finished_batch set finished_at = finished_at - interval '1 hour' where queue = 'brief'",
    )
    .await;
    db.round().await;
}

async fn are_removed(race: &Race, jobs: &[i64]) {
    let an_hour_later = async || {
        an_hour_passes(race).await;
        states(race, jobs).await
    };
    eventually_eq(an_hour_later, vec!["removed"; jobs.len()]).await;
    assert_counts_are_right(race).await;
}

#[tokio::test]
async fn members_stay_until_their_waiter_has_completed() {
    let race = with_short_retention().await;
    let members = race.enqueue_many(vec![short_lived(); 3]).await;
    let clean_up = race.enqueue(waiter("failed")).await;
    race.give_up(&race, members[0]).await;
    race.complete(&race, members[1]).await;
    an_hour_passes(&race).await;
    race.settles(&[clean_up], ["blocked"]).await;

    race.complete(&race, members[2]).await;
    race.give_up(&race, clean_up).await;
    an_hour_passes(&race).await;
    assert!(operate(&race, "retry", clean_up).await);
    race.settles(&[clean_up], ["running"]).await;
    an_hour_passes(&race).await;
    let results = race.column(format!("select state from slotwise.batch_results('{BATCH}')")).await;
    assert_eq!(results, ["failed", "completed", "completed"]);

    race.complete(&race, clean_up).await;
    are_removed(&race, &members).await;
}

#[tokio::test]
async fn a_failure_stays_for_the_waiter_that_it_cancelled() {
    let race = with_short_retention().await;
    let jobs = race.enqueue_many([short_lived(), waiter("completed")]).await;
    race.give_up(&race, jobs[0]).await;
    race.settles(&jobs, ["failed", "cancelled"]).await;
    an_hour_passes(&race).await;
    assert!(!operate(&race, "retry", jobs[1]).await);
    assert_eq!(race.state(jobs[0]).await, "failed");

    configure_queue(&race, json!({"failed_retention": "0"})).await;
    are_removed(&race, &jobs).await;
}

#[tokio::test]
async fn a_batch_without_a_waiter_shrinks_and_a_later_waiter_is_judged_by_the_rest() {
    let race = with_short_retention().await;
    let members = race.enqueue_many(vec![short_lived(); 2]).await;
    race.give_up(&race, members[0]).await;
    are_removed(&race, &members[..1]).await;
    assert_shows(&race.call("batch", json!({"name": BATCH})).await, &json!({"total": 1, "failed": 0}));

    let waiters = race.enqueue_many(each_waiter()).await;
    race.settles(&waiters, ALL_BLOCKED).await;
    race.complete(&race, members[1]).await;
    race.settles(&waiters, AFTER_SUCCESS).await;
}

#[tokio::test]
async fn a_member_that_commits_after_all_the_others_were_removed_is_the_batch() {
    let race = with_short_retention().await;
    let first = race.enqueue(short_lived()).await;
    let slow = race.begin().await;
    let late = slow.enqueue(short_lived()).await;
    let waiters = slow.enqueue_many(each_waiter()).await;
    race.complete(&race, first).await;
    an_hour_passes(&race).await;

    slow.commit().await;
    race.settles(&waiters, ALL_BLOCKED).await;
    race.give_up(&race, late).await;
    an_hour_passes(&race).await;
    race.settles(&waiters, AFTER_FAILURE).await;
}

/// As for a parent. Otherwise a slow commit would turn a failure that the enqueuer saw into a success.
#[tokio::test]
async fn a_failure_stays_for_a_waiter_that_has_yet_to_commit() {
    let race = with_short_retention().await;
    let last = race.enqueue(short_lived()).await;
    let slow = race.begin().await;
    let waiters = slow.enqueue_many(each_waiter()).await;
    race.give_up(&race, last).await;
    an_hour_passes(&race).await;
    slow.commit().await;
    race.settles(&waiters, AFTER_FAILURE).await;
}
