//! The list of jobs.

use super::*;

const STATES: [&str; 8] = ["scheduled", "blocked", "queued", "running", "completed", "failed", "cancelled", "expired"];

/// Jobs in every state, and a gang that runs and one that has failed, each with a member on both workers.
async fn fill(db: &Db) -> [SqlWorker; 2] {
    let workers = [db.worker("a", json!({"slots": 20})).await, db.worker("b", json!({"slots": 20})).await];
    let varied =
        |options: Value| [options.clone(), merged(options, json!({"queue": "q", "tenant": "t", "batch": "b"}))];
    for complete in [true, false] {
        let gang = json!({"gang": 2, "gang_spread": true, "max_attempts": 1});
        db.enqueue_many([varied(gang), varied(json!({"max_attempts": 1}))].concat()).await;
        db.round().await;
        for worker in &workers {
            for held in worker.held().await {
                assert!(if complete { worker.complete(&held).await } else { worker.fail(&held, "no").await });
            }
        }
    }
    let running = db.enqueue_many([varied(json!({"gang": 2, "gang_spread": true})), varied(json!({}))].concat()).await;
    let waiting = [
        json!({"delay": "1 hour"}),
        json!({"depends_on": [running[0]]}),
        json!({"kind": "other"}),
        json!({"kind": "other", "schedule_timeout": "1 ms"}),
        json!({"kind": "unwanted"}),
    ];
    db.enqueue_many(waiting.map(varied).concat()).await;
    db.call("cancel_jobs", json!({"kind": "unwanted"})).await;
    db.round().await;
    for state in STATES {
        assert!(db.count(state).await > 0, "{state}");
    }
    workers
}

#[tokio::test]
async fn a_search_in_steps_of_any_size_finds_what_find_jobs_does() {
    let db = Db::new().await;
    let _workers = fill(&db).await;
    let differences = format!(
        r#"with filter as (
            select jsonb_strip_nulls(jsonb_build_object('state', state) || names || place || times) as filter
            from unnest(array_append('{{{}}}'::text[], null)) state,
                jsonb_array_elements('[{{}}, {{"queue": "q", "tenant": "t"}}, {{"kind": "other"}}, {{"batch": "b"}}]') names,
                jsonb_array_elements('[{{}}, {{"worker": "b"}}]') place,
                (select finished_at from slotwise.jobs where id = 8) as middle (at),
                jsonb_array_elements(jsonb_build_array(
                    '{{}}'::jsonb, jsonb_build_object('finished_after', at), jsonb_build_object('finished_before', at))) times
        )
        select concat_ws(' ', filter, budget, expected, found)
        from filter, jsonb_populate_record(null::slotwise.job_filter, filter) f, unnest('{{1, 12, 1000}}'::int[]) budget,
            lateral (select array(
                select id from slotwise.find_jobs(
                    f.queue, f.kind, f.state, f.tenant, f.worker, null, 99, f.batch, f.finished_after, f.finished_before)
            )) as listed (expected),
            lateral (select array(
                with recursive step (reply) as (
                    select slotwise._search_jobs(filter, false, budget * 10, 0, 99)
                    union all
                    select slotwise._search_jobs(
                        filter || jsonb_build_object('before', (reply ->> 'left_out')::bigint + 1), false, budget * 10, 0, 99)
                    from step where reply ->> 'left_out' is not null
                )
                select (job ->> 'id')::bigint from step, json_array_elements(reply -> 'jobs') job
            )) as searched (found)
        where expected <> found"#,
        STATES.join(",")
    );
    assert_eq!(db.column(differences).await, [Value::Null; 0]);

    let dashboard = Dashboard::of(&db).await;
    for worker in ["a", "b"] {
        for (state, gangs) in [("completed", [2, 1]), ("failed", [6, 5]), ("running", [10, 9])] {
            let jobs = listed(&dashboard.page(&format!("jobs?worker={worker}&state={state}")).await, "job");
            assert!(jobs.ends_with(&gangs), "{worker}, {state}: {jobs:?}");
        }
    }
}

#[tokio::test]
async fn failures_are_counted_found_by_time_ordered_by_their_end_and_show_their_cause() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 60})).await;
    db.enqueue_many(vec![json!({"max_attempts": 1}); 60]).await;
    db.round().await;
    let traceback =
        format!("Traceback (most recent call last):\n{}ValueError: the cause\n", "  File x.py\n".repeat(99));
    for held in worker.held().await {
        assert!(worker.fail(&held, &traceback).await);
    }
    db.execute(
        "update slotwise.job set created_at = now() - interval '9 days';
         update slotwise.history set finished_at = now() - job_id * interval '1 hour'",
    )
    .await;

    let dashboard = Dashboard::of(&db).await;
    let by_end = pages(&dashboard, "jobs?state=failed&order=ended", "Next").await;
    assert!(by_end.iter().flat_map(|page| listed(page, "job")).eq(1..=60));
    assert!(
        by_end[0].contains(">60 jobs<") && rows(&by_end[0])[0].ends_with("ago ValueError: the cause"),
        "{}",
        by_end[0]
    );
    let last_night = dashboard.page("jobs?finished_after=12h+30m+ago&finished_before=9h+30m").await;
    assert_eq!(listed(&last_night, "job"), [12, 11, 10]);
    assert_eq!(listed(&dashboard.page("jobs?finished_before=2001-01-01T00:00:00Z").await, "job"), [0; 0]);
}

#[tokio::test]
async fn a_search_that_stops_says_so_and_can_go_on() {
    let db = Db::new().await;
    let rare = db.enqueue(json!({"kind": "rare"})).await;
    db.execute(
        "insert into slotwise.job (id, created_at, run_at, class, priority, max_attempts, queue, kind, payload)
         select n, created_at, run_at, class, 0, 1, queue, 'usual', '{}' from slotwise.job, generate_series(2, 100001) n",
    )
    .await;
    let dashboard = Dashboard::of(&db).await;
    let steps = pages(&dashboard, "jobs?kind=rare", "Search older jobs").await;
    assert!(steps[0].contains("The search stopped above #1."), "{}", steps[0]);
    assert_eq!(steps.iter().map(|page| listed(page, "job")).collect::<Vec<_>>(), [vec![], vec![rare]]);
    dashboard.shows("jobs", &["At least 100,000 jobs", "job?id=100001"]).await;
}
