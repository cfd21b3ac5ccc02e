//! Members, waiters and reports that commit in awkward orders.

use super::*;

#[tokio::test]
async fn a_member_that_commits_after_younger_ones_have_ended_is_waited_for() {
    let race = Race::new().await;
    let slow = race.begin().await;
    let late = slow.enqueue(member()).await;
    let prompt = race.enqueue_many(vec![member(); 3]).await;
    let waiters = race.enqueue_many(each_waiter()).await;
    for &job in &prompt[..2] {
        race.complete(&race, job).await;
    }
    race.settles(&waiters, ALL_BLOCKED).await;

    slow.commit().await;
    race.complete(&race, prompt[2]).await;
    race.settles(&waiters, ALL_BLOCKED).await;
    race.give_up(&race, late).await;
    race.settles(&waiters, AFTER_FAILURE).await;
    race.assert_started_once(&waiters[1..]).await;
}

#[tokio::test]
async fn a_member_that_has_not_committed_holds_nobody_and_blocks_nobody_again() {
    let race = Race::new().await;
    race.call("pause_queue", json!({"queue": "paused"})).await;
    let first = race.enqueue(member()).await;
    let waiter = race.enqueue(merged(waiter("completed"), json!({"queue": "paused"}))).await;
    let slow = race.begin().await;
    let late = slow.enqueue(member()).await;
    race.complete(&race, first).await;
    race.settles(&[waiter], ["queued"]).await;

    slow.commit().await;
    race.settles(&[late, waiter], ["running", "queued"]).await;
    race.give_up(&race, late).await;
    race.call("resume_queue", json!({"queue": "paused"})).await;
    race.settles(&[waiter], ["running"]).await;
}

#[tokio::test]
async fn a_waiter_waits_for_members_that_follow_it_in_its_transaction() {
    let race = Race::new().await;
    let application = race.begin().await;
    let waiters = application.enqueue_many(each_waiter()).await;
    let last = application.enqueue(member()).await;
    application.commit().await;
    race.settles(&waiters, ALL_BLOCKED).await;
    race.complete(&race, last).await;
    race.settles(&waiters, AFTER_SUCCESS).await;
}

#[tokio::test]
async fn a_waiter_waits_for_members_that_commit_between_its_enqueue_and_its_commit() {
    let race = Race::new().await;
    race.complete(&race, race.enqueue(member()).await).await;
    let slow = race.begin().await;
    let waiters = slow.enqueue_many(each_waiter()).await;
    let last = race.enqueue(member()).await;
    slow.commit().await;
    race.settles(&waiters, ALL_BLOCKED).await;
    race.give_up(&race, last).await;
    race.settles(&waiters, AFTER_FAILURE).await;
}

#[tokio::test]
async fn a_waiter_that_commits_after_the_end_is_judged() {
    for isolation in ["read committed", "repeatable read"] {
        let race = Race::new().await;
        let last = race.enqueue(member()).await;
        let prompt = race.enqueue_many(each_waiter()).await;
        let slow = race.connect().await;
        slow.execute(format!("begin isolation level {isolation}")).await;
        let before_the_end = slow.enqueue_many(each_waiter()).await;
        race.give_up(&race, last).await;
        race.settles(&prompt, AFTER_FAILURE).await;

        let after_the_end = slow.enqueue_many(each_waiter()).await;
        slow.commit().await;
        race.settles(&before_the_end, AFTER_FAILURE).await;
        race.settles(&after_the_end, AFTER_FAILURE).await;
    }
}

#[tokio::test]
async fn a_waiter_that_commits_while_the_last_report_is_open_starts_after_it() {
    let race = Race::new().await;
    let last = race.enqueue(member()).await;
    let (undone, report) = (race.begin().await, race.begin().await);
    race.give_up(&undone, last).await;
    let waiters = race.enqueue_many(each_waiter()).await;
    race.settles(&waiters, ALL_BLOCKED).await;
    undone.rollback().await;

    race.complete(&report, last).await;
    race.settles(&waiters, ALL_BLOCKED).await;
    report.commit().await;
    race.settles(&waiters, AFTER_SUCCESS).await;
    race.assert_started_once(&waiters[..2]).await;
}

#[tokio::test]
async fn reports_and_enqueues_that_overlap_wait_for_nobody_and_end_the_batch_once() {
    let race = Race::new().await;
    let members = race.enqueue_many(vec![member(); 2]).await;
    let mut transactions = Vec::new();
    let mut waiters = Vec::new();
    for &job in &members {
        let transaction = race.begin().await;
        race.complete(&transaction, job).await;
        waiters.push(transaction.enqueue(waiter("completed")).await);
        transactions.push(transaction);
    }
    let undone = race.begin().await;
    undone.enqueue_many([member(), waiter("ended")]).await;

    transactions.pop().unwrap().commit().await;
    race.settles(&waiters[1..], ["blocked"]).await;
    transactions.pop().unwrap().commit().await;
    race.settles(&waiters, ["running"; 2]).await;
    undone.rollback().await;
    race.assert_started_once(&waiters).await;
}

#[tokio::test]
async fn a_crawl_has_one_end() {
    let race = Race::new().await;
    let mut page = race.enqueue(member()).await;
    let waiters = race.enqueue_many(each_waiter()).await;
    for step in 0..12 {
        eventually_eq(async || race.state(page).await, "running").await;
        let handler = race.begin().await;
        let link = if step % 2 == 0 { handler.enqueue(member()).await } else { race.enqueue(member()).await };
        race.complete(&handler, page).await;
        handler.commit().await;
        page = link;
    }
    race.settles(&waiters, ALL_BLOCKED).await;
    race.complete(&race, page).await;
    race.settles(&waiters, AFTER_SUCCESS).await;
    race.assert_started_once(&waiters[..2]).await;
}

#[tokio::test]
async fn a_waiter_that_is_locked_at_the_end_delays_no_other_and_starts_later() {
    let race = Race::new().await;
    let last = race.enqueue(member()).await;
    let waiters = race.enqueue_many(vec![waiter("ended"); 3]).await;
    let (updating, cancelling) = (race.begin().await, race.begin().await);
    updating.call("update_job", json!({"job_id": waiters[0], "priority": 5})).await;
    assert!(operate(&cancelling, "cancel", waiters[1]).await);
    race.complete(&race, last).await;
    race.settles(&waiters, ["blocked", "blocked", "running"]).await;

    updating.commit().await;
    cancelling.rollback().await;
    race.settles(&waiters, ["running"; 3]).await;
    race.assert_started_once(&waiters).await;
}

#[tokio::test]
async fn every_other_end_than_completion_counts_as_a_failure() {
    for end in ["failed", "cancelled", "expired"] {
        let race = Race::new().await;
        let last = race.enqueue(member()).await;
        let waiters = race.enqueue_many(each_waiter()).await;
        let options = match end {
            "expired" => json!({"requires": "nothing", "schedule_timeout": "1 ms"}),
            _ => json!({}),
        };
        let unlucky = race.enqueue(merged(member(), options)).await;
        if end == "failed" {
            race.give_up(&race, unlucky).await;
        } else if end == "cancelled" {
            operate(&race, "cancel", unlucky).await;
            eventually(async || obey_stops(&race.worker).await > 0 || race.state(unlucky).await == end).await;
        }
        race.settles(&[unlucky], [end]).await;
        race.settles(&waiters, ["cancelled", "blocked", "blocked"]).await;
        race.complete(&race, last).await;
        race.settles(&waiters, AFTER_FAILURE).await;
    }
}
