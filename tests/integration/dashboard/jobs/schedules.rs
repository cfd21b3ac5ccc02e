//! Schedules.

use super::*;

#[tokio::test]
async fn a_schedule_shows_its_next_time_in_its_own_zone_and_the_state_of_its_last_job() {
    let db = Db::new().await;
    for (name, cron, zone) in
        [("summer", "0 3 1 7 *", "CET"), ("soon", "0 3 * * *", "Asia/Kolkata"), ("unknown", "0 3 * * *", "UTC")]
    {
        db.call("put_schedule", json!({"name": name, "cron": cron, "timezone": zone, "job": {"kind": "report"}})).await;
    }
    let job = db.enqueue(json!({})).await;
    db.call("cancel", json!({"job_id": job})).await;
    db.execute(format!(
        "update slotwise.schedule set next_run_at = now() + interval '1:59:59', last_run_at = now(), last_job_id = {job} where name = 'soon';
         update slotwise.schedule set timezone = 'Mars/Olympus' where name = 'unknown'"
    ))
    .await;

    let dashboard = Dashboard::of(&db).await;
    let shown = rows(&dashboard.page("schedules").await);
    assert!(shown[0].contains(" IST in 1h 5") && shown[0].contains(&format!("#{job} cancelled")), "{shown:?}");
    assert!(shown[1].contains("-07-01 03:00:00 CEST in ") && shown[1].contains("It has not fired."), "{shown:?}");
    assert!(shown[2].contains("03:00:00 UTC") && shown[2].contains("report in default"), "{shown:?}");
    assert_eq!(rows(&dashboard.page("schedules?search=SUM").await).len(), 1);
}
