//! What the dashboard's actions do, and who may use them.

use std::fs;

use tempfile::NamedTempFile;

use crate::{
    dashboard::Dashboard,
    support::{
        browser::{Browser, ENTER, ESCAPE, TAB},
        http::*,
        *,
    },
};

const OWN_PAGE: &str = "Sec-Fetch-Site: same-origin";
const PASSWORD: &str = "correct: horse é";
/// Reserved for documentation, so that nothing can listen there even if the start is not refused.
const BEYOND_LOOPBACK: &str = "192.0.2.1:7568";

async fn post(dashboard: &Dashboard, action: &str, headers: &[&str], form: &str) -> Reply {
    let headers = headers.iter().flat_map(|header| ["--header", header]);
    request(dashboard.url(&format!("act?{action}")), &headers.chain(["--data-raw", form]).collect::<Vec<_>>()).await
}

async fn answers(dashboard: &Dashboard, action: &str, form: &str, status: u16, text: &str) {
    let reply = post(dashboard, action, &[OWN_PAGE], form).await;
    assert!(reply.status == status && reply.body.contains(text), "{action}: {reply:?}");
}

/// Clicks the button of the page's heading that has this text, once it is there.
async fn press_button(browser: &Browser, label: &str) {
    let buttons = "[...document.querySelectorAll('.heading .controls :is(a, button)')]";
    let focus = format!("{buttons}.filter((button) => button.innerText === {label:?}).map((button) => button.focus())");
    eventually(async || browser.evaluate(&focus).await != json!([])).await;
    browser.press(ENTER).await;
}

async fn confirm(browser: &Browser, question: &str, outcome: &str) {
    browser.shows("dialog[open]", question).await;
    browser.click("dialog button").await;
    browser.shows("#toast", outcome).await;
}

#[tokio::test]
async fn an_operator_runs_a_real_fleet_from_the_browser() {
    let db = Db::new().await;
    let _scheduler = db.spawn(&["scheduler"]);
    let _worker = db.spawn(&["worker", "--name", "node", "--kind", KIND, "--slots", "1", "--", "sleep", "600"]);
    let job = db.enqueue(json!({})).await;
    let status = async || db.value("select status from slotwise.workers").await;
    let (dashboard, browser) = (Dashboard::with_actions(&db).await, Browser::start().await);
    eventually_eq(async || db.state(job).await, "running").await;

    browser.open(dashboard.url("queue?name=default")).await;
    press_button(&browser, "Pause").await;
    browser.shows("#toast", "Paused the queue default").await;

    browser.open(dashboard.url(&format!("job?id={job}"))).await;
    press_button(&browser, "Cancel…").await;
    browser.shows("dialog[open]", &format!("Cancel job #{job}?")).await;
    assert_eq!(browser.accessibility_faults().await, json!([]));
    browser.press(ESCAPE).await;
    assert_eq!(browser.evaluate("document.activeElement.innerText").await, "Cancel…");
    assert_eq!(db.job(job).await["cancel_requested"], false);
    browser.press(ENTER).await;
    browser.shows("dialog[open]", "Cancel the job").await;
    browser.press(&format!("{TAB}{ENTER}")).await;
    browser.shows("#toast", &format!("Cancelled job #{job}.")).await;
    browser.shows("h1", "cancelled").await;

    press_button(&browser, "Retry").await;
    browser.shows("h1", "queued").await;
    // The button has gone, so the keyboard goes on from the page's content.
    eventually_eq(async || browser.evaluate("document.activeElement.localName").await, "main").await;
    press_button(&browser, "Update…").await;
    browser.shows("dialog[open]", "Priority").await;
    browser.type_into("dialog [name=priority]", "7").await;
    browser.type_into("dialog [name=timeout]", "1\n").await;
    browser.shows("dialog .error", "timeout cannot be \"1\"").await;
    assert_eq!(browser.accessibility_faults().await, json!([]));
    browser.type_into("dialog [name=timeout]", "h\n").await;
    browser.shows("#toast", "Updated job").await;
    assert_eq!(db.job(job).await["priority"], 7);

    browser.open(dashboard.url("queue?name=default")).await;
    press_button(&browser, "Resume").await;
    eventually_eq(async || db.state(job).await, "running").await;

    browser.open(dashboard.url("worker?name=node")).await;
    press_button(&browser, "Drain").await;
    eventually_eq(status, "draining").await;
    press_button(&browser, "Resume").await;
    eventually_eq(status, "busy").await;
    press_button(&browser, "Evict…").await;
    confirm(&browser, "Evict the worker node?", "Evicted the worker node.").await;
    // The worker hands the job back, unless the scheduler is first.
    eventually(async || db.outcomes(job).await.iter().any(|outcome| outcome == "lost" || outcome == "released")).await;
}

#[tokio::test]
async fn in_a_browser_a_change_of_many_jobs_shows_its_count_first_and_spares_later_ones() {
    let db = Db::new().await;
    db.enqueue_many(vec![json!({"queue": "mail & more", "batch": "b"}); 60]).await;
    let other = db.enqueue(json!({})).await;
    let (dashboard, browser) = (Dashboard::with_actions(&db).await, Browser::start().await);

    browser.open(dashboard.url("jobs?queue=mail+%26+more")).await;
    press_button(&browser, "Retry all…").await;
    browser.shows("dialog[open]", "No job to retry").await;
    browser.click("dialog a").await;
    press_button(&browser, "Cancel all…").await;
    browser.shows("dialog[open]", "mail & more").await;
    let later = db.enqueue(json!({"queue": "mail & more"})).await;
    confirm(&browser, "Cancel 60 jobs?", "Cancelled 60 jobs.").await;
    assert_eq!([db.state(other).await, db.state(later).await], ["queued", "queued"]);

    browser.open(dashboard.url("batch?name=b")).await;
    press_button(&browser, "Retry failures…").await;
    confirm(&browser, "Retry 60 jobs of the batch b?", "Retried 60 jobs.").await;
    press_button(&browser, "Cancel…").await;
    confirm(&browser, "Cancel 60 jobs of the batch b?", "Cancelled 60 jobs.").await;

    browser.open(dashboard.url("jobs?state=cancelled")).await;
    press_button(&browser, "Retry all…").await;
    browser.shows("dialog[open]", "Retry 60 jobs?").await;
    db.call("revoke_access", json!({"role": format!("{}_operator", db.name)})).await;
    browser.click("dialog button").await;
    browser.shows("dialog .error", "Not allowed").await;
    assert_eq!(db.count("cancelled").await, 60);
}

#[tokio::test]
async fn an_action_says_why_it_changed_nothing_and_each_is_logged() {
    let db = Db::new().await;
    let job = db.enqueue(json!({"requires": "a"})).await;
    let dashboard = Dashboard::with_actions(&db).await;
    let (retry, update, cancel) = ("do=retry&to=1", "do=update_job&to=1", "do=cancel&to=1");
    let everything = "priority=&queue=q&delay=1h&resources=gpu%3D1,+cpu%3D2&max_attempts=3&reset=requires";
    for (action, form, status, text) in [
        (retry, "", 409, "job 1 is queued"),
        (update, "priority=", 400, "nothing is to change"),
        (update, "resources=gpu", 400, "as in gpu=1"),
        (update, "requires=%3E%3D", 400, "requires"),
        ("do=update_jobs&to={}", everything, 200, "Updated 1 job."),
        ("do=cancel_jobs&to={%22queu%22:%22q%22}", "", 400, "unknown field"),
        ("do=cancel_jobs&to=", "", 400, "the filter is wrong"),
        ("do=cancel&to=2", "", 404, "job 2 does not exist"),
        ("do=drain_worker&to=no%0Abody", "", 404, "no worker has the name"),
        ("do=evict_worker&to=nobody", "", 404, "nobody"),
        ("do=stop_daemon&to=a", "", 400, "there is no action"),
        (cancel, "", 200, "Cancelled job #1."),
        (cancel, "", 409, "already ended"),
        (update, "priority=1", 409, "only a job that waits"),
        ("do=retry_jobs&to={%22queue%22:%22q%22}", "", 200, "Retried 1 job."),
    ] {
        answers(&dashboard, action, form, status, text).await;
    }
    let changed = db.job(job).await;
    let options = ["queue", "resources", "max_attempts", "requires"].map(|option| changed[option].clone());
    assert_eq!(json!(options), json!(["q", {"gpu": "1", "cpu": "2"}, 3, null]));

    dashboard.process.logs(r#"action="cancel" target="1" from=127.0.0.1 outcome="Cancelled job #1.""#).await;
    dashboard.process.logs(r#"an action failed action="drain_worker" target="no\nbody""#).await;
    dashboard.process.logs(r#"("queue", "q")"#).await;
}

#[tokio::test]
async fn it_is_read_only_unless_told_otherwise_and_does_no_more_than_its_role() {
    let db = Db::new().await;
    let job = db.enqueue(json!({})).await;
    let read_only = Dashboard::with(&db, "operator", &[]).await;
    for page in ["jobs", "job?id=1", "queue?name=default"] {
        assert!(!read_only.page(page).await.contains("?do="), "{page}");
    }
    answers(&read_only, "do=cancel&to=1", "", 403, "--allow-actions").await;

    let viewer = Dashboard::with(&db, "viewer", &["--allow-actions"]).await;
    answers(&viewer, "do=cancel&to=1", "", 403, "grant_access").await;
    assert_eq!(db.state(job).await, "queued");
}

#[tokio::test]
async fn only_a_post_from_its_own_page_acts() {
    let db = Db::new().await;
    let job = db.enqueue(json!({})).await;
    let dashboard = Dashboard::with_actions(&db).await;
    let own_origin = format!("Origin: {}", dashboard.origin);
    for headers in [
        &[][..],
        &["Origin: null"],
        &["Origin: http://127.0.0.1:1"],
        &["Sec-Fetch-Site: cross-site"],
        &["Sec-Fetch-Site: same-site", &own_origin],
        &[OWN_PAGE, "Host: rebound.example", "Origin: http://rebound.example"],
    ] {
        assert_eq!(post(&dashboard, "do=cancel&to=1", headers, "").await.status, 403, "{headers:?}");
    }
    assert_eq!(request(dashboard.url("act?do=cancel&to=1"), &["--header", OWN_PAGE]).await.status, 405);
    dashboard.shows("confirm?do=cancel&to=1", &["Cancel job #1?"]).await;
    assert_eq!(db.state(job).await, "queued");

    assert_eq!(post(&dashboard, "do=cancel&to=1", &[&own_origin], "").await.status, 200);
}

#[tokio::test]
async fn a_password_guards_pages_and_actions_and_the_log_names_the_user() {
    let db = Db::new().await;
    let job = db.enqueue(json!({})).await;
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, format!("{PASSWORD}\n")).unwrap();
    let flags = ["--allow-actions", "--password-file", file.path().to_str().unwrap()];
    let dashboard = Dashboard::with(&db, "operator", &flags).await;
    let cancel = async |login: &str| {
        let options = ["--user", login, "--header", OWN_PAGE, "--header", "X-Forwarded-User: eve", "--data-raw", ""];
        request(dashboard.url("act?do=cancel&to=1"), &options).await.status
    };

    let refusal = get(dashboard.url("job?id=1")).await;
    assert!(refusal.status == 401 && refusal.head.contains("www-authenticate: Basic"), "{refusal:?}");
    assert_eq!([cancel("ada:").await, cancel("ada:correct").await], [401, 401]);
    assert_eq!(db.state(job).await, "queued");

    assert_eq!(cancel(&format!("ada:{PASSWORD}")).await, 200);
    dashboard.process.logs(r#"user="ada""#).await;
    assert!(!dashboard.process.stderr().contains("correct"));
}

#[tokio::test]
async fn behind_a_proxy_only_the_pages_at_its_address_act() {
    let db = Db::new().await;
    let flags = ["--allow-actions", "--behind-proxy", "https://Jobs.example/slotwise/"];
    let dashboard = Dashboard::with(&db, "operator", &flags).await;
    for (origin, status) in
        [("https://rebound.example", 403), ("http://jobs.example", 403), ("https://jobs.example", 200)]
    {
        let headers = [OWN_PAGE, "Host: jobs.example", "X-Forwarded-User: ada", &format!("Origin: {origin}")];
        assert_eq!(post(&dashboard, "do=pause_queue&to=mail", &headers, "").await.status, status, "{origin}");
    }
    dashboard.process.logs(r#"action="pause_queue" target="mail" user="ada""#).await;
}

#[tokio::test]
async fn it_does_not_start_with_actions_that_anyone_could_use() {
    let db = Db::new().await;
    let start = || db.slotwise(&["dashboard", "--allow-actions", "--listen", BEYOND_LOOPBACK]);
    let directory = open_directory();
    for (program, cause) in [
        (start(), "--password-file"),
        (slotwise(&["dev", "--listen", BEYOND_LOOPBACK]).env("SLOTWISE_DATA_DIR", directory.path()), "--behind-proxy"),
        (start().env("SLOTWISE_DASHBOARD_PASSWORD", ""), "at least 12"),
        (start().args(["--password-file", "missing"]), "cannot read the password file"),
        (start().args(["--behind-proxy", "yes"]), "such as https://"),
        // These get as far as the address, which is not this machine's.
        (start().env("SLOTWISE_DASHBOARD_PASSWORD", PASSWORD), "cannot listen"),
        (start().args(["--behind-proxy", "https://jobs.example"]), "cannot listen"),
    ] {
        let line = program.fails().await;
        assert!(line.contains(cause), "{line}");
    }
}

#[tokio::test]
async fn dev_allows_actions_at_the_address_that_it_is_given() {
    let directory = open_directory();
    let process = slotwise(&["dev", "--listen", "127.0.0.1:0"]).env("SLOTWISE_DATA_DIR", directory.path()).spawn();
    Sql::connect(&process.first_line().await).await.enqueue(json!({})).await;
    let dashboard = Dashboard { origin: origin_of(&process).await, process };
    assert!(!dashboard.origin.ends_with(":7568"));
    answers(&dashboard, "do=cancel&to=1", "", 200, "Cancelled job #1.").await;
    assert!(dashboard.process.stop(Signal::SIGTERM).await.status.success());
}
