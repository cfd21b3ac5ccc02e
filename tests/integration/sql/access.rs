//! The access levels.

use super::*;

const VIEWS: &str = "select viewname from pg_views where schemaname = 'slotwise' and viewname !~ '^_'";

/// A connection of a new role with this access, and the role's URL.
async fn login(db: &Db, access: &str) -> (Sql, String) {
    let (role, url) = db.role(access).await;
    db.call("grant_access", json!({"role": role, "access": access})).await;
    (Sql::connect(&url).await, url)
}

/// The functions that the connection's role may call, but for those that every level has.
async fn callable(sql: &Sql) -> Vec<Value> {
    sql.column(
        "select proname from pg_proc where pronamespace = 'slotwise'::regnamespace
            and has_function_privilege(oid, 'execute') and proname !~ '^schema_|^_migration_is_finished$|^_limit_transaction$' order by 1",
    )
    .await
}

/// The tables and views on which the connection's role has one of these privileges.
async fn relations(sql: &Sql, privileges: &str) -> Vec<Value> {
    sql.column(format!(
        "select relname from pg_class where relnamespace = 'slotwise'::regnamespace and relkind in ('r', 'v')
            and has_table_privilege(oid, '{privileges}') order by 1"
    ))
    .await
}

#[tokio::test]
async fn nothing_is_open_to_public_and_every_definer_pins_its_search_path() {
    let db = Db::new().await;
    let outsider = Sql::connect(&db.role("outsider").await.1).await;
    outsider.refuses("select slotwise.schema_version()").await.is(DENIED, "slotwise");
    assert_eq!(
        [callable(&outsider).await.len(), relations(&outsider, "select, insert, update, delete").await.len()],
        [0, 0]
    );
    let unpinned =
        "select proname from pg_proc where pronamespace = 'slotwise'::regnamespace and (prosecdef or proname !~ '^_')
        and (prosecdef and 'search_path=pg_catalog, pg_temp' = any (proconfig)) is not true";
    assert_eq!(db.column(unpinned).await, [""; 0]);
}

#[tokio::test]
async fn each_level_has_what_it_needs_and_no_more() {
    let db = Db::new().await;
    let (producer, worker, viewer) =
        (login(&db, "producer").await.0, login(&db, "worker").await.0, login(&db, "viewer").await.0);
    let admin = login(&db, "admin").await.0;
    assert_eq!(callable(&producer).await, ["enqueue", "enqueue_many"]);
    let for_workers = "_log_limit_of adjust_prefetch append_log batch_results check_worker checkpoints complete complete_many \
        deregister_worker enqueue enqueue_many fail fail_many heartbeat parent_results receive register_worker release release_many \
        save_checkpoint set_labels set_prefetch set_progress set_ready stops withdraw_copies";
    assert_eq!(callable(&worker).await, Vec::from_iter(for_workers.split(' ')));
    assert_eq!(
        callable(&viewer).await,
        Vec::from_iter(
            "_batch_details _completed_on _count_ready _failure_groups _fleet_outline _fleet_traits _guarantees _hearing_since _held_by_queue \
             _is_small_installation _job_details _job_outcome _latest_preemptions _log_end _log_part _page_of_batches _page_of_checkpoints \
             _page_of_copies _page_of_schedules _parse_worker_search _queue_activity _queue_steps _running_on _search_jobs \
             _team_amounts _uncounted_usage _units_of _unsuccessful_on _usage_steps _used_resources _work_problems \
             _worker_portraits _worker_status batch batch_results checkpoints explain explain_retry find_jobs job logs"
                .split(' ')
        )
    );
    let (client, operator) = (login(&db, "client").await.0, login(&db, "operator").await.0);
    let for_clients = "_cancel_each _job_outcome _log_end batch batch_results cancel cancel_batch enqueue enqueue_many \
        explain job logs update_job";
    assert_eq!(callable(&client).await, Vec::from_iter(for_clients.split(' ')));
    let mut for_operators = callable(&operator).await;
    let for_viewers = callable(&viewer).await;
    for_operators.retain(|function| !for_viewers.contains(function));
    let changes = "_count_to_change cancel cancel_batch cancel_jobs drain_worker evict_worker pause_queue resume_queue resume_worker retry retry_jobs update_job update_jobs";
    assert_eq!(for_operators, Vec::from_iter(changes.split(' ')));

    let views = db.column(format!("{VIEWS} order by 1")).await;
    for (role, readable) in
        [(&producer, &[][..]), (&client, &[]), (&worker, &[]), (&viewer, &views), (&operator, &views), (&admin, &views)]
    {
        assert_eq!(relations(role, "select").await, readable);
        assert_eq!(relations(role, "insert, update, delete, truncate").await, [""; 0]);
    }
}

#[tokio::test]
async fn a_job_goes_from_end_to_end_with_the_least_access_for_each_part() {
    let db = Db::new().await;
    let (producer, worker, viewer) =
        (login(&db, "producer").await.0, login(&db, "worker").await.0, login(&db, "viewer").await.0);
    let (admin, admin_url) = login(&db, "admin").await;
    configure_pool(&admin, json!({"min_workers": 2})).await;
    admin.call("put_daemon", json!({"name": "warm", "kind": "other"})).await;
    let ids = producer.enqueue_many(vec![json!({"unique_key": null, "sticky_key": "s"}); 2]).await;
    let id = worker.call("register_worker", json!({"name": "a", "kinds": ["task"]})).await;
    db.run(&["scheduler", "--once", "--database-url", &admin_url]).await;

    for view in db.column(VIEWS).await {
        viewer.rows(format!("select * from slotwise.{}", view.as_str().unwrap())).await;
    }
    assert_eq!(viewer.explain(ids[0]).await["reason"], "running");
    let held = worker.call("receive", json!({"worker": id})).await;
    assert_eq!(worker.call("complete", json!({"worker": id, "assignment": held["assignment"]})).await, true);
    worker.call("deregister_worker", json!({"worker": id})).await;
    worker.refuses_call("cancel", json!({"job_id": ids[1]})).await.is(DENIED, "cancel");
    assert!(operate(&admin, "cancel", ids[1]).await);
}

#[tokio::test]
async fn access_survives_an_upgrade_that_drops_a_function_unless_it_was_revoked() {
    let db = Db::new().await;
    let (kept, revoked) = (login(&db, "producer").await.0, login(&db, "worker").await.0);
    db.call("revoke_access", json!({"role": revoked.value("select current_user").await})).await;
    db.execute("drop function slotwise.enqueue").await;
    db.execute(format!(
        "{}{}",
        include_str!("../../../sql/enqueue/enqueue.sql"),
        include_str!("../../../sql/install/finish.sql")
    ))
    .await;
    db.run(&["migrate"]).await;
    assert_eq!(db.state(kept.enqueue(json!({})).await).await, "queued");
    assert_eq!(callable(&revoked).await, [""; 0]);
}

#[tokio::test]
async fn a_role_that_was_made_anew_does_not_inherit_the_levels_of_its_name() {
    let db = Db::new().await;
    let (role, _) = db.role("reused").await;
    db.call("grant_access", json!({"role": role, "access": "admin"})).await;
    db.execute(format!("drop owned by {role}; drop role {role}")).await;

    let (_, url) = db.role("reused").await;
    db.call("grant_access", json!({"role": role, "access": "producer"})).await;
    db.execute(include_str!("../../../sql/install/finish.sql")).await;
    Sql::connect(&url).await.refuses_call("pause_queue", json!({"queue": "default"})).await.is(DENIED, "pause_queue");
}

#[tokio::test]
async fn the_command_line_revokes_access() {
    let db = Db::new().await;
    let producer = login(&db, "producer").await.0;
    let role = producer.value("select current_user").await;
    assert_eq!(db.run(&["revoke-access", role.as_str().unwrap(), "--json"]).await.json(), json!({"role": role}));
    assert_eq!(callable(&producer).await, [""; 0]);
}

#[tokio::test]
async fn a_bad_role_or_level_is_refused() {
    let db = Db::new().await;
    for (role, access, cause) in
        [("public", "viewer", "role"), ("x; drop schema slotwise", "admin", "role"), ("pg_monitor", "root", "access")]
    {
        db.refuses_call("grant_access", json!({"role": role, "access": access})).await.is(BAD_ARGUMENT, cause);
    }
}

#[tokio::test]
async fn a_level_decides_on_every_public_function_and_names_none_that_is_missing() {
    let db = Db::new().await;
    let listed = "select unnest(functions) from slotwise._access_level";
    let defined = "select proname from pg_proc where pronamespace = 'slotwise'::regnamespace";
    let undecided = db.column(format!("{defined} and proname !~ '^_' except {listed}")).await;
    assert_eq!(undecided, [""; 0], "give these a level in sql/operators/access.sql");
    assert_eq!(db.column(format!("{listed} except {defined}")).await, [""; 0]);
}

#[tokio::test]
async fn a_client_follows_its_job_and_an_operator_steers_from_the_command_line() {
    let db = Db::new().await;
    let ((client, client_url), (_, operator_url)) = (login(&db, "client").await, login(&db, "operator").await);
    let worker = db.worker("w", json!({})).await;
    let waiting = db.slotwise(&["enqueue", "task", "--wait"]).env("DATABASE_URL", &client_url).spawn();
    let work = async || {
        db.round().await;
        worker.complete_all().await.len()
    };
    eventually_eq(work, 1).await;
    assert!(waiting.finish().await.status.success());

    let id = client.enqueue(json!({"payload": {"n": 1}})).await;
    assert_eq!(client.call("job", json!({"job_id": id})).await, db.job(id).await);
    client.refuses_call("job", json!({"job_id": id + 1})).await.is(UNKNOWN, "does not exist");
    let run =
        async |url: &str, line: &str| db.slotwise(&[]).args(line.split(' ')).env("DATABASE_URL", url).succeeds().await;
    for command in ["job", "explain", "cancel"] {
        run(&client_url, &format!("{command} {id}")).await;
    }
    for line in
        [&format!("retry {id}"), "pause-queue default", "resume-queue default", "drain w", "resume w", "evict w"]
    {
        run(&operator_url, line).await;
    }
    assert_eq!(db.state(id).await, "queued");
}
