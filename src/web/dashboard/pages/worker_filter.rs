//! Which workers the pages of workers and of GPUs list.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use maud::{Markup, html};
use serde::Deserialize;

use crate::{
    Error, LabelValue,
    client::fleet::{Outline, Traits},
    placement::{Operator, Term},
    views::WorkerStatus,
    web::dashboard::{
        failure::Failure,
        parts::{
            age, links,
            widgets::{choice, empty, text, text_field},
        },
        source::Source,
    },
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Filter {
    search: String,
    pool: String,
    status: String,
}

/// What the text of a search selects.
pub(super) enum Matches {
    All,
    Names(HashSet<String>),
    /// Why it cannot be read. That is shown below the form, which has the text to mend.
    Mistake(String),
}

impl Filter {
    pub(super) fn parameters(&self) -> [(&str, &str); 3] {
        [("search", &self.search), ("pool", &self.pool), ("status", &self.status)]
    }

    pub(super) fn with_status(&self, page: &str, status: &str) -> String {
        links::address(page, [("search", &*self.search), ("pool", &self.pool), ("status", status)])
    }

    pub(super) fn form(&self, page: &str) -> Markup {
        html! {
            form.filters.worker-search action=(page) {
                label {
                    "Name, kind or selector"
                    input name="search" value=(self.search) placeholder="rack=1, gpu>=4, memory>=64Gi"
                        autocomplete="off" spellcheck="false";
                }
                (text_field("pool", "Pool", &self.pool))
                (choice("status", "Status", WorkerStatus::WORDS, &self.status))
                button { "Filter" }
            }
        }
    }

    pub(super) async fn search(&self, source: &Source) -> Result<Matches, Arc<Error>> {
        let search = self.search.trim();
        if search.is_empty() {
            return Ok(Matches::All);
        }
        // A name may have spaces, which no selector does.
        let terms = if search.contains(['=', '<', '>', '!', ',', '(']) {
            match source.fleet.search_terms.rows(search.to_owned()).await {
                Err(error) if matches!(*error, Error::InvalidArgument(_) | Error::LimitExceeded(_)) => {
                    return Ok(Matches::Mistake(error.to_string()));
                }
                terms => terms?,
            }
        } else {
            [Term { key: search.to_owned(), op: Operator::Exists, values: Vec::new() }].into()
        };
        let traits = source.fleet.traits.rows().await?;
        let terms = &terms;
        let found = traits.iter().flat_map(|traits| {
            let workers = traits.labels_by_worker.iter();
            workers.filter(move |(name, labels)| terms.iter().all(|term| holds(term, name, labels, traits)))
        });
        Ok(Matches::Names(found.map(|(name, _)| name.clone()).collect()))
    }

    /// That of the oldest reading behind the list.
    pub(super) fn age(&self, source: &Source) -> Markup {
        let searched = (!self.search.trim().is_empty()).then(|| source.fleet.traits.age());
        age::of_oldest(searched.into_iter().chain([source.fleet.outline.age()]))
    }

    pub(super) fn apply<'a>(
        &self,
        matches: &Matches,
        workers: impl IntoIterator<Item = &'a Outline>,
    ) -> Result<Vec<&'a Outline>, Failure> {
        let status = (!self.status.is_empty()).then(|| self.status.parse::<WorkerStatus>()).transpose()?;
        let is_wanted = |worker: &&Outline| {
            (self.pool.is_empty() || worker.pool == self.pool)
                && status.as_ref().is_none_or(|status| worker.status == *status)
                && matches.include(&worker.name)
        };
        Ok(workers.into_iter().filter(is_wanted).collect())
    }
}

impl Matches {
    fn include(&self, name: &str) -> bool {
        match self {
            Self::All => true,
            Self::Names(names) => names.contains(name),
            Self::Mistake(_) => false,
        }
    }

    /// In place of an empty list.
    pub(super) fn none(&self) -> Markup {
        match self {
            Self::Mistake(mistake) => {
                empty("This search cannot be read", html! { (text(mistake)) ". Put a comma between terms." })
            }
            _ => {
                empty("No worker matches", "A selector is written as in requires, and also sees devices and resources.")
            }
        }
    }
}

/// A key such as `gpu` may be both a label and a resource. Either meets a term, and either fails a negative one.
fn holds(term: &Term, name: &str, labels: &BTreeMap<String, LabelValue>, traits: &Traits) -> bool {
    let by_label = term.holds(labels.get(&term.key).map(ToString::to_string).as_deref());
    let by_amount = term.holds(traits.amounts.get(&term.key).map(String::as_str));
    match term.op {
        Operator::NotIn | Operator::Absent => by_label && by_amount,
        Operator::Exists => by_label || by_amount || mentions(&term.key.to_lowercase(), name, labels, traits),
        _ => by_label || by_amount,
    }
}

fn mentions(word: &str, name: &str, labels: &BTreeMap<String, LabelValue>, traits: &Traits) -> bool {
    let has = |text: &str| text.to_lowercase().contains(word);
    has(name)
        || traits.kinds.iter().any(|kind| has(kind))
        || labels.values().any(|value| has(&value.to_string()))
        || traits.devices.values().flatten().any(|unit| unit.eq_ignore_ascii_case(word))
}
