//! How the dashboard behaves in headless Chromium: updates, outages and navigation.

use crate::{
    dashboard::Dashboard,
    support::{browser::Browser, *},
};

#[tokio::test]
async fn a_refresh_keeps_the_scroll_position_and_what_is_being_typed() {
    let db = Db::new().await;
    db.enqueue_many(vec![json!({}); 40]).await;
    let (dashboard, browser) = (Dashboard::of(&db).await, Browser::start().await);
    browser.resize(710, 600).await;
    browser.open(dashboard.url("jobs")).await;
    browser.type_into("input[name=kind]", "la").await;
    browser.evaluate("scrollTo(0, 500)").await;
    let row = "document.querySelector('#job-25').getBoundingClientRect().top";
    let place = browser.evaluate(row).await;

    db.enqueue(json!({"kind": "late"})).await;
    browser.shows("tbody", "late").await;
    // The browser scrolls by whole pixels, and a row's height is a fraction.
    let is_in_place = format!("Math.abs({row} - {place}) <= 1");
    let kept = format!("[{is_in_place}, document.activeElement.value]");
    assert_eq!(browser.evaluate(&kept).await, json!([true, "la"]));

    browser.type_into("input[name=kind]", "te\n").await;
    eventually_eq(async || browser.count("tbody tr").await, 1).await;
}

#[tokio::test]
async fn an_open_page_says_when_the_database_or_the_dashboard_is_gone() {
    let db = Server::dedicated().await.db().await;
    db.enqueue(json!({"queue": "before"})).await;
    let (dashboard, browser) = (Dashboard::of(&db).await, Browser::start().await);
    browser.open(dashboard.url("")).await;
    browser.shows("main", "before").await;

    db.server.stop().await;
    browser.shows("#notice", "The database is unreachable").await;
    assert!(browser.text("main").await.contains("before"));

    db.server.start_again().await;
    db.enqueue(json!({"queue": "afterwards"})).await;
    browser.shows("main", "afterwards").await;
    eventually_eq(async || browser.text("#notice").await, "").await;

    dashboard.process.stop(Signal::SIGTERM).await;
    browser.shows("#notice", "The dashboard does not answer").await;
}

#[tokio::test]
async fn the_focus_stays_with_its_job_and_a_paused_page_says_so() {
    let db = Db::new().await;
    let first = db.enqueue(json!({})).await;
    let (dashboard, browser) = (Dashboard::of(&db).await, Browser::start().await);
    browser.open(dashboard.url("jobs")).await;
    browser.evaluate("document.querySelector('tbody a').focus()").await;
    db.enqueue(json!({"kind": "second"})).await;
    browser.shows("tbody", "second").await;
    assert_eq!(browser.evaluate("document.activeElement.innerText").await, format!("#{first}"));

    browser.evaluate("getSelection().selectAllChildren(document.querySelector('tbody'))").await;
    browser.shows("#paused", "paused while text is selected").await;
    db.enqueue(json!({"kind": "third"})).await;
    browser.evaluate("import('./refresh.js').then((page) => page.refresh())").await;
    assert!(!browser.text("tbody").await.contains("third"));
    browser.evaluate("getSelection().empty()").await;
    browser.shows("tbody", "third").await;

    for state in ["Paused", "Live"] {
        browser.click("#live").await;
        browser.shows("#live", state).await;
    }
}

#[tokio::test]
async fn an_open_row_stays_with_its_item_when_another_comes_before_it() {
    let db = Db::new().await;
    let (worker, job) = (db.worker("a", json!({})).await, db.enqueue(json!({"max_attempts": 1})).await);
    let fail = async |cause: &str| {
        db.round().await;
        assert!(worker.fail(&worker.only_held().await, &format!("{cause}\n  at a frame")).await);
    };
    fail("first cause").await;
    let (dashboard, browser) = (Dashboard::of(&db).await, Browser::start().await);
    browser.open(dashboard.url(&format!("job?id={job}"))).await;
    browser.click("tbody summary").await;

    db.call("retry", json!({"job_id": job})).await;
    fail("second cause").await;
    browser.shows("tbody", "second cause").await;
    assert_eq!(browser.count("tbody details[open]").await, 1);
    browser.shows("tbody details[open]", "first cause").await;
}

#[tokio::test]
async fn the_search_back_and_an_unknown_path_lead_where_was_meant() {
    let db = Db::new().await;
    db.enqueue(json!({"queue": "mail", "batch": "a/b"})).await;
    let (dashboard, browser) = (Dashboard::of(&db).await, Browser::start().await);
    let arrives_at = async |page: &str| {
        eventually_eq(async || browser.evaluate("location.href").await, dashboard.url(page)).await;
    };

    browser.open(dashboard.url("no/such/page")).await;
    browser.shows("h1", "Not found").await;
    assert_eq!(browser.evaluate("getComputedStyle(document.querySelector('.message')).display").await, "grid");
    for (typed, page) in [(" #1", "job?id=1"), ("mail", "queue?name=mail"), ("a/b", "batch?name=a%2Fb")] {
        browser.type_into("[role=search] input", &format!("{typed}\n")).await;
        arrives_at(page).await;
    }

    browser.open(dashboard.url("jobs?queue=mail")).await;
    browser.type_into(".filters [name=kind]", "other\n").await;
    eventually_eq(async || browser.count("tbody tr").await, 0).await;
    browser.back().await;
    arrives_at("jobs?queue=mail").await;
    let typed = "['queue', 'kind'].map((name) => document.querySelector(`.filters [name=${name}]`).value)";
    eventually_eq(async || browser.evaluate(typed).await, json!(["mail", ""])).await;
}

#[tokio::test]
async fn a_page_that_is_opened_in_an_outage_appears_by_itself() {
    let db = Server::dedicated().await.db().await;
    db.enqueue(json!({"queue": "mail"})).await;
    let (dashboard, browser) = (Dashboard::of(&db).await, Browser::start().await);
    db.server.stop().await;
    browser.open(dashboard.url("jobs")).await;
    browser.shows("#failure", "unreachable").await;
    db.server.start_again().await;
    browser.shows("tbody", "mail").await;
}
