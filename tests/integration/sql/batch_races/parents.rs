//! `run_if` for parents, alone and beside a batch.

use super::*;

fn each_child(parents: &[i64]) -> [Value; 3] {
    ["completed", "ended", "failed"].map(|run_if| json!({"depends_on": parents, "run_if": run_if}))
}

#[tokio::test]
async fn a_child_is_judged_alike_whether_it_comes_before_or_after_its_parents_end() {
    for (fails, expected) in [(false, AFTER_SUCCESS), (true, AFTER_FAILURE)] {
        let race = Race::new().await;
        let parent = race.enqueue(json!({})).await;
        let prompt = race.enqueue_many(each_child(&[parent])).await;
        let slow = race.begin().await;
        let late = slow.enqueue_many(each_child(&[parent])).await;
        if fails {
            race.give_up(&race, parent).await;
        } else {
            race.complete(&race, parent).await;
        }
        race.settles(&prompt, expected).await;

        slow.commit().await;
        race.settles(&late, expected).await;
        race.settles(&race.enqueue_many(each_child(&[parent])).await, expected).await;
    }
}

#[tokio::test]
async fn a_parent_that_is_retried_while_another_runs_is_waited_for_again() {
    let race = Race::new().await;
    let parents = race.enqueue_many(vec![json!({}); 2]).await;
    let children = race.enqueue_many(each_child(&parents)).await;
    race.give_up(&race, parents[0]).await;
    race.settles(&children, ["cancelled", "blocked", "blocked"]).await;

    assert!(operate(&race, "retry", parents[0]).await);
    race.complete(&race, parents[1]).await;
    race.settles(&children[1..], ["blocked"; 2]).await;
    race.complete(&race, parents[0]).await;
    race.settles(&children[1..], ["running", "cancelled"]).await;
}

/// A trigger pauses the retry after it has found that the job could run.
#[tokio::test]
async fn a_clean_up_whose_retry_meets_its_parents_completion_does_not_run() {
    let race = Race::new().await;
    let parent = race.enqueue(json!({})).await;
    let clean_up = race.enqueue(json!({"depends_on": [parent], "run_if": "failed"})).await;
    assert!(operate(&race, "cancel", clean_up).await);
    race.execute(format!(
        "create function pause() returns trigger language plpgsql as $$ begin
             perform pg_advisory_xact_lock(1);
             return null;
         end $$;
         create trigger pause after update on slotwise.history for each row when (new.job_id = {clean_up})
         execute function pause()"
    ))
    .await;
    let holder = race.begin().await;
    holder.execute("select pg_advisory_xact_lock(1)").await;

    tokio::join!(operate(&race, "retry", clean_up), async {
        someone_waits(&race).await;
        race.complete(&race, parent).await;
        holder.commit().await;
    });
    race.settles(&[clean_up], ["cancelled"]).await;
}

#[tokio::test]
async fn a_waiter_with_a_parent_is_judged_by_both_in_either_order() {
    for (parent_is_first, parent_fails) in [(true, true), (true, false), (false, true), (false, false)] {
        let race = Race::new().await;
        let (parent, last) = (race.enqueue(json!({})).await, race.enqueue(member()).await);
        let waiters = race.enqueue_many(each_waiter().map(|job| merged(job, json!({"depends_on": [parent]})))).await;
        let (failing, completing) = if parent_fails { (parent, last) } else { (last, parent) };
        if parent_is_first == parent_fails {
            race.give_up(&race, failing).await;
            race.settles(&waiters, ["cancelled", "blocked", "blocked"]).await;
            race.complete(&race, completing).await;
        } else {
            race.complete(&race, completing).await;
            race.settles(&waiters, ALL_BLOCKED).await;
            race.give_up(&race, failing).await;
        }
        race.settles(&waiters, AFTER_FAILURE).await;
    }
}

#[tokio::test]
async fn a_batch_that_grows_again_while_a_parent_runs_is_waited_for() {
    let race = Race::new().await;
    let (parent, first) = (race.enqueue(json!({})).await, race.enqueue(member()).await);
    let waiter = race.enqueue(merged(waiter("completed"), json!({"depends_on": [parent]}))).await;
    race.complete(&race, first).await;
    race.settles(&[waiter], ["blocked"]).await;

    let last = race.enqueue(member()).await;
    race.complete(&race, parent).await;
    race.settles(&[waiter], ["blocked"]).await;
    race.complete(&race, last).await;
    race.settles(&[waiter], ["running"]).await;
}
