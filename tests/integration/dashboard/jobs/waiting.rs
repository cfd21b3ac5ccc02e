//! Why jobs wait.

use super::*;

#[tokio::test]
async fn every_group_can_be_reached_and_chosen_by_reason_and_queue() {
    let db = Db::new().await;
    db.enqueue_many((0..60).map(|number| json!({"queue": format!("q{number}")}))).await;
    db.call("pause_queue", json!({"queue": "q7"})).await;

    let dashboard = Dashboard::of(&db).await;
    let all = pages(&dashboard, "waiting", "Next").await;
    assert_eq!(all.iter().map(|page| rows(page).len()).collect::<Vec<_>>(), [50, 10]);
    for address in [link(&all[0], "paused 1").unwrap(), "waiting?queue=q7".to_owned()] {
        let shown = rows(&dashboard.page(&address).await);
        assert!(
            shown.len() == 1 && shown[0].starts_with("1 paused task q7 ") && shown[0].contains("run:"),
            "{shown:?}"
        );
    }
}
