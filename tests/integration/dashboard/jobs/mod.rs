//! The dashboard's pages about jobs.

mod batches;
mod failures;
mod job;
mod list;
mod log;
mod schedules;
mod waiting;

use crate::{
    dashboard::Dashboard,
    support::{http::get, *},
};

/// What stands between each `start` and the next `end`.
fn between<'a>(page: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    page.split(start).skip(1).map(|rest| rest.split_once(end).unwrap().0).collect()
}

/// The jobs in the rows of one of a page's lists.
fn listed(page: &str, list: &str) -> Vec<i64> {
    between(page, &format!("<tr id=\"{list}-"), "\"").into_iter().map(|id| id.parse().unwrap()).collect()
}

/// The text that a reader sees, with one space wherever there is markup.
fn words(markup: &str) -> String {
    let pieces = markup.split('<').map(|piece| piece.split_once('>').map_or(piece, |(_, text)| text));
    pieces.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

fn rows(page: &str) -> Vec<String> {
    between(page, "<tr id", "</tr>").into_iter().map(words).collect()
}

/// Where the first link with this text leads.
fn link(page: &str, text: &str) -> Option<String> {
    let main = page.split_once("<main").unwrap().1;
    let link = between(main, "<a ", "</a>").into_iter().find(|link| words(link) == text)?;
    Some(between(link, "href=\"", "\"")[0].replace("&amp;", "&"))
}

/// The page at `address`, and each that the link `next` leads to in turn.
async fn pages(dashboard: &Dashboard, address: &str, next: &str) -> Vec<String> {
    let mut pages = vec![dashboard.page(address).await];
    while let Some(address) = link(pages.last().unwrap(), next) {
        assert!(pages.len() < 100, "{address}");
        pages.push(dashboard.page(&address).await);
    }
    pages
}

/// Fails the attempt of `job` that the worker holds.
async fn fail(worker: &SqlWorker, job: i64, error: &str) {
    let held = worker.held().await.into_iter().find(|held| held["job_id"] == job).unwrap();
    assert!(worker.fail(&held, error).await);
}

#[tokio::test]
async fn an_empty_installation_says_how_to_begin() {
    let db = Db::new().await;
    let dashboard = Dashboard::of(&db).await;
    for (page, hint) in [
        ("jobs", "slotwise enqueue KIND PAYLOAD"),
        ("jobs?kind=other", "No job matches"),
        ("failures", "Nothing has failed"),
        ("batches", "--batch NAME"),
        ("schedules", "slotwise put-schedule"),
        ("waiting", "No job waits"),
    ] {
        dashboard.shows(page, &[hint]).await;
    }
}

#[tokio::test]
async fn a_bad_parameter_is_named_and_an_extreme_one_is_harmless() {
    let db = Db::new().await;
    db.enqueue(json!({"batch": "b"})).await;
    let dashboard = Dashboard::of(&db).await;
    dashboard.page("jobs").await;
    for (page, status, cause) in [
        ("jobs?finished_after=yesterday", 400, "how long ago"),
        ("jobs?finished_after=yesterday", 400, "value=\"yesterday\""),
        ("jobs?order=size", 400, "ended"),
        ("failures?finished_before=x", 400, "finished_before cannot be"),
        ("job?id=1&children=x", 400, "children cannot be"),
        ("log?id=1&member=x", 400, "member cannot be"),
        ("log?id=1&from=7", 400, "from cannot be"),
        ("log?id=2", 404, "job 2 does not exist"),
        ("log.txt?id=2", 404, "job 2 does not exist"),
        ("value?id=1&of=result", 404, "no such value"),
        ("batch?name=c", 404, "has no jobs"),
        ("jobs?order=ended&page=4000000000", 200, "past the last"),
        ("jobs?before=-9223372036854775808&batch=b", 200, "No job matches"),
        ("jobs?finished_after=100000years", 200, "No job matches"),
        ("job?id=1&parents=4000000000&attempts=0", 200, "Payload"),
        ("log?id=1&from=9223372036854775807.0&attempt=-1", 200, "Nothing has been written"),
    ] {
        let reply = get(dashboard.url(page)).await;
        assert!(reply.status == status && reply.body.contains(cause), "{page}: {reply:?}");
    }
}
