//! How long a fuzzer runs, and what it has found.

use std::{
    collections::BTreeMap,
    env,
    time::{Duration, Instant},
};

use fastrand::Rng;

use crate::text::shortened;

/// What a parser rightly did with an input.
pub(crate) enum Verdict {
    Accepted,
    Refused,
}

pub(crate) struct Run {
    pub rng: Rng,
    name: &'static str,
    seed: u64,
    extent: Extent,
    tried: u64,
    accepted: u64,
    /// By kind: the shortest input, and what went wrong with it.
    findings: BTreeMap<String, (String, String)>,
}

enum Extent {
    Inputs(u64),
    Until(Instant),
}

impl Run {
    /// Without `FUZZ_SECONDS`, it ends after so many `inputs`.
    pub(crate) fn new(name: &'static str, inputs: u64) -> Self {
        let seed = number_in("FUZZ_SEED").unwrap_or(1);
        let until = number_in("FUZZ_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
        let extent = until.map_or(Extent::Inputs(inputs), Extent::Until);
        Self { rng: Rng::with_seed(seed), name, seed, extent, tried: 0, accepted: 0, findings: BTreeMap::new() }
    }

    pub(crate) fn goes_on(&self) -> bool {
        match self.extent {
            Extent::Inputs(inputs) => self.tried < inputs,
            Extent::Until(end) => Instant::now() < end,
        }
    }

    /// Whether an input that took so long is a finding. Only a run by the clock looks at the clock.
    pub(crate) fn finds_slow(&self, took: Duration) -> bool {
        matches!(self.extent, Extent::Until(_)) && took > Duration::from_secs(1)
    }

    /// An error is a finding, whose kind is its text up to the first colon.
    pub(crate) fn record(&mut self, input: &str, verdict: anyhow::Result<Verdict>) {
        self.tried += 1;
        match verdict {
            Ok(Verdict::Accepted) => self.accepted += 1,
            Ok(Verdict::Refused) => {}
            Err(finding) => {
                let finding = format!("{finding:#}");
                let kind = finding.split(':').next().unwrap_or_default().to_owned();
                if self.findings.get(&kind).is_none_or(|(shortest, _)| input.len() < shortest.len()) {
                    self.findings.insert(kind, (input.to_owned(), finding));
                }
            }
        }
    }

    pub(crate) fn finish(self) {
        let Self { name, seed, tried, accepted, findings, .. } = self;
        println!("{name}: {tried} inputs from FUZZ_SEED={seed}, of which {accepted} were accepted");
        for (input, finding) in findings.values() {
            println!("- {}\n  for {} bytes: {:?}", shortened(finding, 600), input.len(), shortened(input, 600));
        }
        assert!(findings.is_empty(), "{name} has {} kinds of finding", findings.len());
        assert!((tried / 10..tried * 9 / 10).contains(&accepted), "the inputs are nearly all good or all bad");
    }
}

fn number_in(variable: &str) -> Option<u64> {
    let text = env::var(variable).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{variable} must be a whole number, not {text:?}")))
}
