//! Guarantees, usage and preemptions.

use super::*;

#[tokio::test]
async fn teams_show_what_they_hold_and_borrow_and_who_preempted_whom() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 9, "devices": {"gpu": ["0", "1", "2", "3", "4"]}})).await;
    let limits = json!({"queue": "vision", "guarantee": {"gpu": 1}, "max_resources": {"gpu": 6}, "preemptible": true});
    db.call("configure_queue", limits).await;
    db.call("configure_queue", json!({"queue": "speech", "guarantee": {"gpu": 2}})).await;
    db.call("put_daemon", json!({"name": "agent", "kind": KIND, "queue": "vision", "resources": {"gpu": 1}})).await;
    db.round().await;
    db.enqueue_many(vec![json!({"queue": "vision", "resources": {"gpu": 1}}); 4]).await;
    db.round().await;
    let owner = db.enqueue(json!({"queue": "speech", "resources": {"gpu": 1}})).await;
    db.round().await;
    let victim = db.row("select job_id, assignment from slotwise.attempts where stop = 'preempted'").await;
    worker.report("release", &victim, json!({})).await;
    db.round().await;

    let dashboard = Dashboard::of(&db).await;
    let (page, victim) = (dashboard.page("teams").await, &victim["job_id"]);
    // The daemon's GPU counts toward no guarantee.
    assert_reads(section(&page, "Now"), &["speech 1 2 0 – vision 3 1 2 6"]);
    assert_reads(&page, &["Held 4 gpu Guaranteed 3 gpu Borrowed 2 gpu Unused guarantee 1"]);
    let pair = format!("speech vision 1 #{owner} stopped #{victim}");
    assert_reads(section(&page, "Who preempted whom"), &[&pair]);
    assert_reads(&dashboard.page("queue?name=vision").await, &["gpu 3 1 2 6 slots 3 – – –", &pair]);
    assert_reads(
        &dashboard.page("preemptions?queue=speech").await,
        &[&format!("#{owner} speech #{victim} vision a preempted")],
    );
    assert!(jobs_in(&dashboard.page("preemptions?queue=other").await).is_empty());
}

#[tokio::test]
async fn usage_is_charted_by_team_and_by_tenant_over_the_chosen_span() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "t8", "guarantee": {"gpu": 4}})).await;
    db.execute(
        "insert into slotwise.usage_hour
         select date_trunc('hour', now(), 'UTC') - age::interval, gen_random_uuid(), 'default', queue, tenant, resource, 3600 * hours
         from (select 't' || n, null, 'gpu', '2 h', n from generate_series(1, 8) n
               union all values ('t8', 'ann', 'gpu', '3 days', 100), ('t8', 'ann', 'cpu', '2 h', 55))
             as used (queue, tenant, resource, age, hours)",
    )
    .await;
    let dashboard = Dashboard::of(&db).await;
    for (page, legend) in [
        ("teams", "gpu-hours in each hour, by team t3 3 t4 4 t5 5 t6 6 t7 7 t8 8 all others 3 40 20 0"),
        ("teams?span=7d", "t8 108 all others 3"),
        ("teams?resource=cpu", "by team t8 55 60 30 0"),
        ("queue?name=t8&usage=30d", "in each 24 hours, by tenant no tenant 8 ann 100 guarantee"),
    ] {
        assert_reads(section(&dashboard.page(page).await, "Usage"), &[legend]);
    }
}
