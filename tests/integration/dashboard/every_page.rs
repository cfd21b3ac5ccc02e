//! What must hold on every page of the dashboard, in headless Chromium.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{
    dashboard::{Dashboard, LISTS},
    support::{browser::Browser, *},
};

const MARKUP: &str = r#""'></title></svg><img class=injected src=x>&amp;"#;

/// Puts `text` wherever users' text goes. Returns the pages that show it, and the worker, which lives while it is held.
async fn fill_with(db: &Db, text: &str) -> (Vec<String>, SqlWorker) {
    let declared =
        json!({"kinds": [text], "labels": {"zone": text}, "address": text, "slots": 3, "devices": {text: [text]}});
    let worker = db.worker(text, declared).await;
    let job = json!({"kind": text, "queue": text, "tenant": text, "sticky_key": text, "payload": [text]});
    let id = db.enqueue(merged(job.clone(), json!({"max_attempts": 1, "batch": text}))).await;
    db.round().await;
    let held = worker.only_held().await;
    worker.report("append_log", &held, json!({"text": format!("\x1b[31m{text}\n")})).await;
    worker.report("set_progress", &held, json!({"progress": text})).await;
    assert!(worker.fail(&held, &format!("\x1b[2Jtrace\n{text}")).await);
    db.enqueue(merged(job.clone(), json!({"resources": {text: 1}}))).await;
    db.round().await;
    db.enqueue(job.clone()).await;
    db.call("configure_queue", json!({"queue": text, "guarantee": {text: 1}})).await;
    db.call("put_daemon", json!({"name": text, "kind": text})).await;
    db.call("put_schedule", json!({"name": text, "cron": "0 3 * * *", "job": job})).await;

    for name in ["drained", "evicted"] {
        db.worker(name, json!({"pool": "other"})).await;
    }
    db.execute("select slotwise.drain_worker('drained'), slotwise.evict_worker('evicted')").await;

    let name = utf8_percent_encode(text, NON_ALPHANUMERIC);
    let by_name = ["worker?name", "queue?name", "batch?name", "daemon?name", "confirm?do=evict_worker&to"];
    let pages = LISTS.iter().map(|&page| page.to_owned()).chain(["job", "log"].map(|page| format!("{page}?id={id}")));
    (pages.chain(by_name.map(|page| format!("{page}={name}"))).collect(), worker)
}

#[tokio::test]
async fn in_a_browser_users_text_stays_text_and_nothing_comes_from_elsewhere() {
    let db = Db::new().await;
    let (pages, _worker) = fill_with(&db, &format!("{MARKUP}\u{202e}")).await;
    let (dashboard, browser) = (Dashboard::with_actions(&db).await, Browser::start().await);
    let origins =
        "[...new Set(performance.getEntriesByType('resource').map((entry) => new URL('/', entry.name).href))]";
    let controls = r"(document.title + document.body.textContent).match(/.{0,80}[\u202e\x1b]/g)";
    for page in pages {
        browser.open(dashboard.url(&page)).await;
        browser.shows("main", MARKUP).await;
        assert_eq!(browser.count(".injected").await, 0, "{page}");
        assert_eq!(browser.evaluate(controls).await, json!(null), "{page}");
        assert_eq!(browser.evaluate(origins).await, json!([dashboard.url("")]), "{page}");
    }
    assert_eq!(browser.console().await, json!([]));
}

/// Each colour scheme at one width, since the check is slow.
async fn is_accessible(text: &str, scheme: &str, width: u32) {
    let db = Db::new().await;
    let (pages, _worker) = fill_with(&db, text).await;
    let (dashboard, browser) = (Dashboard::with_actions(&db).await, Browser::start().await);
    browser.resize(width, 800).await;
    browser.prefer(scheme).await;
    let overflow =
        "Math.max(...[...document.querySelectorAll('html, .table')].map((box) => box.scrollWidth - box.clientWidth))";
    let mut faults = Vec::new();
    for page in pages.into_iter().chain(["preemptions", "confirm?do=update_jobs&to={}", "unknown"].map(str::to_owned)) {
        browser.open(dashboard.url(&page)).await;
        // A page that a busy machine could not read in time appears by itself.
        eventually_eq(async || browser.count("#failure").await, i32::from(page == "unknown")).await;
        let found = [browser.evaluate(overflow).await, browser.count("h1").await, browser.accessibility_faults().await];
        if json!(found) != json!([0, 1, []]) {
            faults.push(format!("{page:.40}: {}", json!(found)));
        }
    }
    assert!(faults.is_empty(), "overflow, first headings and faults:\n{}", faults.join("\n"));

    let is_dark = "getComputedStyle(document.body).backgroundColor.match(/\\d+/) < 128";
    assert_eq!(browser.evaluate(is_dark).await, scheme == "dark");
}

#[tokio::test]
async fn in_a_browser_it_meets_wcag_aa_in_light_on_a_wide_screen() {
    is_accessible("render-workers-production-7d9f8b6c5d-x2x4z", "light", 1280).await;
}

#[tokio::test]
async fn in_a_browser_it_meets_wcag_aa_in_dark_and_fits_a_phone_whatever_the_names() {
    is_accessible(&"W".repeat(255), "dark", 360).await;
}
