//! Long lists whose jobs each have options of their own, which `enqueue_many` checks and stores together.

use fastrand::Rng;

use super::*;

/// Long enough for every short cut.
const LENGTH: usize = 120;

/// Ways to give job `n` an option of its own, in usual and in odd spellings.
fn own_options(n: usize) -> Vec<Value> {
    vec![
        json!({"unique_key": format!("k{n}")}),
        json!({"unique_key": n, "on_conflict": "update", "unique_until": "started"}),
        json!({"unique_key": format!("shared{}", n % 9)}),
        json!({"concurrency_key": format!("c{n}")}),
        json!({"concurrency_key": n, "concurrency_limit": 3}),
        json!({"sticky_key": format!("{n:é>255}"), "sticky": "hard"}),
        json!({"tenant": format!("\"t\", {n}")}),
        json!({"priority": n as i32 * 7 - 400}),
        json!({"priority": n.to_string()}),
        json!({"run_at": format!("{}-01-01T00:00:00Z", 1700 + 7 * n), "schedule_timeout": "900 years"}),
        json!({"resources": {"cpu": format!("{n}m"), "memory": n << 20}, "requires": "ssd"}),
        json!({"resources": {"gpu": n}, "gang": 2}),
        json!({"batch": format!("b{n}")}),
        json!({"after_batch": format!("a{n}")}),
        json!({"tenant": null, "priority": null, "resources": null, "run_at": null, "unique_key": null}),
    ]
}

/// All that is stored of the jobs, but for their ids and the time of their enqueue.
async fn stored(db: &Db, ids: &[i64]) -> Vec<Value> {
    db.rows(format!(
        "select to_jsonb(j) - '{{id, created_at, run_at}}'::text[] as job, nullif(j.run_at, j.created_at) as run_at,
            array_position(array{ids:?}::bigint[], j.id) as first_place, v.state, v.batch, v.after_batch, u.on_conflict,
            to_jsonb(i) - '{{job_id, ready_at}}'::text[] as item, to_jsonb(d) - '{{job_id, ready_at}}'::text[] as deferred,
            nullif(d.ready_at, j.run_at) as ready_at, exists (select from slotwise.unique_key k where k.job_id = j.id) as holds,
            exists (
                select from slotwise.event e, unnest(e.subject || string_to_array(e.name, ' ')::uuid[], e.number || e.ids)
                    as changed (class, first)
                where e.topic = 'class' and changed.class = i.class and changed.first <= j.id) as announced
        from unnest(array{ids:?}) with ordinality as listed (id, place) join slotwise.job j using (id)
            join slotwise.jobs v using (id) left join slotwise.queue_item i on i.job_id = id
            left join slotwise.deferred_item d on d.job_id = id left join slotwise.key_use u on u.job_id = id
        order by place"
    ))
    .await
}

#[tokio::test]
async fn a_list_stores_what_lists_of_one_would() {
    let (together, singly) = (Db::new().await, Db::new().await);
    let (ways, mut rng) = (own_options(0).len(), Rng::with_seed(1));
    // Each way by itself, and then mixtures.
    for list in 0..ways + 3 {
        let jobs = Vec::from_iter((0..LENGTH).map(|n| {
            let base = json!({"kind": format!("kind{list}"), "payload": n, "metadata": (n % 3 == 0).then_some(n)});
            let chosen = own_options(n).into_iter().enumerate().filter(|&(way, _)| match list < ways {
                true => way == list,
                false => way < ways - 1 && rng.usize(..4) == 0,
            });
            chosen.fold(base, |job, (_, options)| merged(job, options))
        }));
        let ids = together.enqueue_many(jobs.clone()).await;
        let one_by_one = "
            select (select id from slotwise.enqueue_many(jsonb_build_array(job))) from jsonb_array_elements";
        let alone = singly.column(format!("{one_by_one}($${}$$) job", json!(jobs))).await;
        let alone = Vec::from_iter(alone.iter().map(|id| id.as_i64().unwrap()));
        assert_eq!(ids, alone, "list {list}");
        let (ours, theirs) = (stored(&together, &ids).await, stored(&singly, &alone).await);
        assert_eq!(ours.len(), LENGTH);
        for ((ours, theirs), job) in ours.iter().zip(&theirs).zip(&jobs) {
            assert_eq!(ours, theirs, "{job}");
        }
    }
}

#[tokio::test]
async fn each_job_waits_for_its_own_delay() {
    let db = Db::new().await;
    db.enqueue_many((0..LENGTH).map(|n| json!({"payload": n, "delay": n * 3600}))).await;
    let as_asked = "
        select count(*) from slotwise.jobs
        where round(date_part('epoch', run_at - created_at) / 3600) = payload::int and (state = 'queued') = (payload = '0')";
    assert_eq!(db.value(as_asked).await, LENGTH);
}

#[tokio::test]
async fn a_bad_job_among_good_ones_gets_the_error_that_it_would_get_alone() {
    let db = Db::new().await;
    let names = ["unique_key", "concurrency_key", "sticky_key", "tenant", "batch"];
    let bad_names =
        names.iter().flat_map(|name| [json!(""), json!("é".repeat(256)), json!([])].map(|bad| json!({*name: bad})));
    let others = [
        json!({"priority": 1.5}),
        json!({"priority": 3_000_000_000_i64}),
        json!({"priority": "high"}),
        json!({"run_at": "2027-02-30"}),
        json!({"run_at": "03/04/2027"}),
        json!({"run_at": "infinity"}),
        json!({"delay": 5}),
        json!({"run_at": null, "delay": "1,5 hours"}),
        json!({"run_at": null, "delay": -1}),
        json!({"resources": {"cpu": "4GB"}}),
        json!({"resources": {"": 1}}),
        json!({"resources": 1}),
        json!({"concurrency_key": null}),
        json!({"after_batch": "77"}),
        json!({"kind": ""}),
    ];
    let varied = |n: usize| {
        let job = json!({
            "kind": "task", "priority": n, "run_at": format!("{}-01-01Z", 2000 + n), "resources": {"cpu": n},
            "concurrency_limit": 2,
        });
        names.iter().fold(job, |job, name| merged(job, json!({*name: n.to_string()})))
    };
    let only_keyed = |n: usize| json!({"kind": "task", "unique_key": n.to_string()});
    for bad in bad_names.chain(others) {
        let goods: &[&dyn Fn(usize) -> Value] =
            if bad.get("unique_key").is_some() { &[&varied, &only_keyed] } else { &[&varied] };
        for good in goods {
            let mut jobs = Vec::from_iter((0..LENGTH).map(good));
            jobs[77] = merged(good(77), bad.clone());
            let alone = db.try_call("enqueue_many", json!({"jobs": [jobs[77]]})).await.unwrap_err();
            let alone = alone.as_database_error().unwrap();
            let refusal = db.refuses_call("enqueue_many", json!({"jobs": jobs})).await;
            refusal.is(&alone.code().unwrap(), &alone.message().replace("jobs[0]", "jobs[77]"));
        }
    }
    assert_eq!(db.value("select count(*) from slotwise.unique_key").await, 0);
}

#[tokio::test]
async fn a_list_holds_no_later_key_while_it_waits_for_an_earlier_one() {
    let db = Db::new().await;
    let keyed = |n: usize| json!({"unique_key": format!("{n:03}"), "unique_until": "started"});
    for ending in ["rollback", "commit"] {
        let other = db.begin().await;
        let early = other.enqueue(keyed(10)).await;
        let (ids, late) = tokio::join!(db.enqueue_many((0..LENGTH).rev().map(keyed)), async {
            someone_waits(&db).await;
            let late = other.enqueue(keyed(100)).await;
            other.execute(ending).await;
            late
        });
        assert_eq!([ids[LENGTH - 11] == early, ids[LENGTH - 101] == late], [ending == "commit"; 2]);
        assert_eq!(db.call("cancel_jobs", json!({})).await, LENGTH);
        db.execute("delete from slotwise.unique_key").await;
    }
}
