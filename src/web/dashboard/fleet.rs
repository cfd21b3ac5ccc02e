//! The readings that the pages about the fleet share.

use super::span::{STEPS, Span, UsageSpan};
use crate::{
    client::{
        fleet::{
            Activity, AttemptList, AttemptPage, ListedCopy, Outline, Portrait, Preemption, Step, TeamAmount, Traits,
            UsageSeries,
        },
        job_pages::Window,
    },
    placement::Term,
    web::cached::{Cached, CachedBy, Installation},
};

pub(super) const MOST_PREEMPTIONS: u16 = 1000;
/// As many as there are colours.
const MOST_SERIES: u16 = 6;

pub(super) struct Fleet {
    pub(super) outline: Cached<Outline>,
    pub(super) traits: Cached<Traits>,
    pub(super) search_terms: CachedBy<String, Term>,
    pub(super) portraits: CachedBy<Vec<String>, Portrait>,
    /// By worker, list and start.
    pub(super) attempts: CachedBy<(String, AttemptList, i64), AttemptPage>,
    pub(super) activity: Cached<Activity>,
    /// Without queues, of all as one.
    pub(super) steps: CachedBy<(Option<Vec<String>>, Span), Step>,
    pub(super) team_amounts: Cached<TeamAmount>,
    pub(super) used_resources: Cached<String>,
    /// By resource and, for the tenants of one, queue.
    pub(super) usage: CachedBy<(String, Option<String>, UsageSpan), UsageSeries>,
    pub(super) preemptions: Cached<Preemption>,
    pub(super) copies: CachedBy<(String, Window), ListedCopy>,
}

impl Fleet {
    pub(super) fn new(installation: &Installation) -> Self {
        Self {
            outline: Cached::new(installation, |client| async move { client.fleet_outline().await }),
            traits: Cached::new(installation, |client| async move { client.fleet_traits().await }),
            search_terms: CachedBy::new(installation, |client, search: String| async move {
                client.parse_worker_search(&search).await
            }),
            portraits: CachedBy::new(installation, |client, names: Vec<String>| async move {
                client.worker_portraits(&names).await
            }),
            attempts: CachedBy::new(
                installation,
                |client, (name, list, start): (String, AttemptList, i64)| async move {
                    let max_count = if list == AttemptList::Running { 50 } else { 20 };
                    client.worker_attempts(&name, list, start, max_count).await
                },
            ),
            activity: Cached::new(installation, |client| async move { client.queue_activity().await }),
            steps: CachedBy::new(installation, |client, (queues, span): (Option<Vec<String>>, Span)| async move {
                client.steps(queues.as_deref(), STEPS, span.minutes_a_step()).await
            }),
            team_amounts: Cached::new(installation, |client| async move { client.team_amounts().await }),
            used_resources: Cached::new(installation, |client| async move { client.used_resources().await }),
            usage: CachedBy::new(
                installation,
                |client, (resource, queue, span): (String, Option<String>, UsageSpan)| async move {
                    client.usage_steps(&resource, queue.as_deref(), span.steps(), MOST_SERIES).await
                },
            ),
            copies: CachedBy::new(installation, |client, (name, window): (String, Window)| async move {
                client.page_of_copies(&name, window).await
            }),
            preemptions: Cached::new(installation, |client| async move {
                client.latest_preemptions(MOST_PREEMPTIONS).await
            }),
        }
    }

    /// Drops the readings that an action can change.
    pub(super) fn forget(&self) {
        self.outline.forget();
        self.portraits.forget();
        self.attempts.forget();
        self.activity.forget();
        self.team_amounts.forget();
        self.copies.forget();
    }
}
