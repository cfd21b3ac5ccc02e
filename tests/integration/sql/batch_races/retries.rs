//! Members and waiters that are retried around the end of their batch.

use super::*;

/// A batch of a member that has failed and one that runs, and its waiters.
async fn with_a_failure(race: &Race) -> (i64, i64, Vec<i64>) {
    let members = race.enqueue_many(vec![member(); 2]).await;
    let waiters = race.enqueue_many(each_waiter()).await;
    race.give_up(race, members[0]).await;
    race.settles(&waiters, ["cancelled", "blocked", "blocked"]).await;
    (members[0], members[1], waiters)
}

#[tokio::test]
async fn an_attempt_that_fails_ends_no_member() {
    let race = Race::new().await;
    let last = race.enqueue(eager(member())).await;
    let waiters = race.enqueue_many(each_waiter()).await;
    race.report(&race, "fail", last, json!({"error": "not yet"})).await;
    race.settles(&waiters, ALL_BLOCKED).await;
    race.complete(&race, last).await;
    race.settles(&waiters, AFTER_SUCCESS).await;
}

#[tokio::test]
async fn a_retry_after_the_end_starts_no_waiter_again_but_lets_a_cancelled_one_be_retried() {
    let race = Race::new().await;
    let (failed, last, waiters) = with_a_failure(&race).await;
    race.complete(&race, last).await;
    race.settles(&waiters, AFTER_FAILURE).await;
    assert!(!operate(&race, "retry", waiters[0]).await);

    assert_eq!(race.call("retry_jobs", json!({"batch": BATCH})).await, 1);
    race.settles(&waiters, AFTER_FAILURE).await;
    assert!(operate(&race, "retry", waiters[0]).await);
    race.settles(&waiters[..1], ["blocked"]).await;
    race.complete(&race, failed).await;
    race.settles(&waiters, ["running"; 3]).await;
    race.assert_started_once(&waiters).await;
}

#[tokio::test]
async fn a_retry_that_commits_before_the_last_report_is_waited_for() {
    let race = Race::new().await;
    let (failed, last, waiters) = with_a_failure(&race).await;
    let report = race.begin().await;
    race.complete(&report, last).await;
    assert!(operate(&race, "retry", failed).await);
    report.commit().await;
    race.settles(&waiters[1..], ["blocked"; 2]).await;

    race.complete(&race, failed).await;
    race.settles(&waiters[1..], ["running", "cancelled"]).await;
    assert!(!operate(&race, "retry", waiters[2]).await);
}

#[tokio::test]
async fn a_retry_that_commits_after_the_last_report_holds_no_waiter() {
    let race = Race::new().await;
    let (failed, last, waiters) = with_a_failure(&race).await;
    let operator = race.begin().await;
    assert!(operate(&operator, "retry", failed).await);
    race.complete(&race, last).await;
    race.settles(&waiters, AFTER_FAILURE).await;

    operator.commit().await;
    race.complete(&race, failed).await;
    race.settles(&waiters, AFTER_FAILURE).await;
    race.assert_started_once(&waiters[1..]).await;
}

#[tokio::test]
async fn a_failure_that_is_retried_in_its_own_transaction_never_counts() {
    let race = Race::new().await;
    let last = race.enqueue(member()).await;
    let waiters = race.enqueue_many(each_waiter()).await;
    let handler = race.begin().await;
    race.give_up(&handler, last).await;
    assert!(operate(&handler, "retry", last).await);
    handler.commit().await;
    race.settles(&waiters, ALL_BLOCKED).await;
    race.complete(&race, last).await;
    race.settles(&waiters, AFTER_SUCCESS).await;
}

#[tokio::test]
async fn a_waiter_whose_retry_commits_after_the_end_is_judged() {
    let race = Race::new().await;
    let last = race.enqueue(member()).await;
    let waiters = race.enqueue_many(each_waiter()).await;
    for &waiter in &waiters {
        assert!(operate(&race, "cancel", waiter).await);
    }
    let operator = race.begin().await;
    assert_eq!(operator.call("retry_jobs", json!({})).await, 3);
    race.give_up(&race, last).await;
    race.settles(&waiters, ["cancelled"; 3]).await;
    operator.commit().await;
    race.settles(&waiters, AFTER_FAILURE).await;
}

#[tokio::test]
async fn one_bulk_retry_restores_a_waiter_that_is_older_than_the_member_that_failed() {
    let race = Race::new().await;
    let jobs = race.enqueue_many([waiter("completed"), member()]).await;
    race.give_up(&race, jobs[1]).await;
    race.settles(&jobs, ["cancelled", "failed"]).await;

    assert_eq!(race.call("retry_jobs", json!({})).await, 2);
    race.settles(&jobs, ["blocked", "running"]).await;
    race.complete(&race, jobs[1]).await;
    race.settles(&jobs, ["running", "completed"]).await;
}

#[tokio::test]
async fn a_waiter_that_is_retried_by_hand_waits_anew_and_one_whose_attempt_failed_does_not() {
    let race = Race::new().await;
    let waiters = race.enqueue_many(vec![eager(waiter("ended")); 2]).await;
    race.settles(&waiters, ["running"; 2]).await;
    let late = race.enqueue(member()).await;
    race.report(&race, "fail", waiters[0], json!({"error": "not yet"})).await;
    race.give_up(&race, waiters[1]).await;
    assert!(operate(&race, "retry", waiters[1]).await);
    race.settles(&waiters, ["running", "blocked"]).await;
    race.complete(&race, late).await;
    race.settles(&waiters, ["running"; 2]).await;
}
