//! A job's log.

use super::*;
use crate::support::browser::Browser;

fn lines(page: &str) -> Vec<String> {
    between(page, "<div id=\"line-", "</div>").into_iter().map(words).collect()
}

async fn write(worker: &SqlWorker, held: &Value, text: &str) {
    assert!(worker.report("append_log", held, json!({"text": text})).await);
}

async fn one_running(db: &Db) -> (SqlWorker, Value) {
    let worker = db.worker("a", json!({})).await;
    db.enqueue(json!({"retry_delay": "0"})).await;
    db.round().await;
    let held = worker.only_held().await;
    (worker, held)
}

#[tokio::test]
async fn its_pages_have_each_line_once_in_either_direction_and_its_file_has_every_byte() {
    let db = Db::new().await;
    let (worker, held) = one_running(&db).await;
    let written: Vec<String> = (0..3000).map(|line| format!("line {line} {}", "é".repeat(250))).collect();
    let whole = written.join("\n");
    // Chunks of both sizes end within lines.
    let (small, large) = whole.split_at(whole.floor_char_boundary(300_000));
    for piece in small.chars().collect::<Vec<_>>().chunks(9000) {
        write(&worker, &held, &String::from_iter(piece)).await;
    }
    write(&worker, &held, large).await;

    let dashboard = Dashboard::of(&db).await;
    let backwards = pages(&dashboard, "log?id=1", "Earlier").await;
    assert!(backwards.iter().rev().flat_map(|page| lines(page)).eq(written.iter().cloned()));
    let forwards = pages(&dashboard, &link(&backwards[0], "Start").unwrap(), "Later").await;
    assert!(forwards.iter().flat_map(|page| lines(page)).eq(written.iter().cloned()));

    let file = get(dashboard.url(&link(&backwards[0], "Download").unwrap())).await;
    assert!(file.body == whole && file.head.contains("attachment; filename=\"job-1-1.log\""), "{}", file.head);

    let found = dashboard.page("log?id=1&attempt=&search=LINE+7+").await;
    assert!(found.contains("<mark>line 7 </mark>") && lines(&found) == written[7..8], "{found}");
    assert_eq!(lines(&dashboard.page(&link(&found, &written[7]).unwrap()).await)[..2], written[7..9]);
}

#[tokio::test]
async fn it_is_read_by_attempt_and_member_and_escapes_stay_text() {
    let db = Db::new().await;
    let worker = db.worker("a", json!({"slots": 2})).await;
    db.enqueue(json!({"gang": 2, "retry_delay": "0"})).await;
    for attempt in 1..=2 {
        db.round().await;
        let mut members = worker.held().await;
        members.sort_by_key(|held| held["member"].as_i64());
        write(&worker, &members[0], "10%\rattempt ").await;
        write(&worker, &members[1], "\x1b[31m<b>\u{202e}\n").await;
        write(&worker, &members[0], &format!("{attempt}\n")).await;
        for held in &members {
            worker.fail(held, "no").await;
        }
    }

    let dashboard = Dashboard::of(&db).await;
    let escaped = "[1] \\u{1b}[31m&lt;b&gt;\\u{202e}";
    assert_eq!(lines(&dashboard.page("log?id=1").await), ["[0] attempt 2", escaped]);
    assert_eq!(lines(&dashboard.page("log?id=1&member=1").await), [escaped]);
    assert_eq!(lines(&dashboard.page("log?id=1&attempt=1&member=0").await), ["[0] attempt 1"]);
    dashboard.shows("job?id=1", &["log?id=1&amp;attempt=1&amp;member=1", "attempt 2"]).await;
    assert_eq!(get(dashboard.url("log.txt?id=1&attempt=1&member=0")).await.body, "10%\rattempt 1\n");
    let both = get(dashboard.url("log.txt?id=1")).await.body;
    assert!(both.starts_with("==> member 0 <==\n10%\rattempt \n==> member 1 <==\n\x1b[31m"), "{both:?}");
}

#[tokio::test]
async fn a_search_finds_what_lies_far_into_a_line_and_the_note_of_a_gap() {
    let db = Db::new().await;
    db.call("configure_queue", json!({"queue": "default", "log_limit": 65536})).await;
    let (worker, held) = one_running(&db).await;
    write(&worker, &held, &format!("{}needle\n{}", "é".repeat(9000), "filler\n".repeat(20_000))).await;
    let dashboard = Dashboard::of(&db).await;
    dashboard.shows("log?id=1&search=needle", &["…éé", "é<mark>needle</mark>", ">1 line<"]).await;
    dashboard.shows("log?id=1&search=missing", &["passed the log_limit"]).await;
    dashboard.shows("log?id=1&search=filler", &["and there are more"]).await;
}

#[tokio::test]
async fn a_search_of_very_many_lines_stops_and_can_go_on() {
    let db = Db::new().await;
    let (worker, held) = one_running(&db).await;
    write(&worker, &held, &format!("needle\n{}", "\n".repeat(700_000))).await;
    let steps = pages(&Dashboard::of(&db).await, "log?id=1&search=needle", "Earlier").await;
    assert!(steps[0].contains("before the search stopped"), "{}", steps[0]);
    assert_eq!(steps.iter().flat_map(|page| lines(page)).collect::<Vec<_>>(), ["needle"]);
}

#[tokio::test]
async fn a_page_that_is_open_in_a_browser_follows_the_log() {
    let db = Db::new().await;
    let (worker, held) = one_running(&db).await;
    write(&worker, &held, &"early\n".repeat(200)).await;
    let (dashboard, browser) = (Dashboard::of(&db).await, Browser::start().await);
    browser.open(dashboard.url("log?id=1")).await;
    browser.shows("#lines", "early").await;

    write(&worker, &held, &"late\n".repeat(200)).await;
    browser.shows("#lines", "late").await;
    let at_end = "((box) => box.scrollTop > 0 && box.scrollHeight - box.scrollTop - box.clientHeight < 2)(document.querySelector('#lines'))";
    eventually_eq(async || browser.evaluate(at_end).await, true).await;
}
