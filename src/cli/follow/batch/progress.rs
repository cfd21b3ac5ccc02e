//! How far a batch is, on standard error: a bar on a terminal, and plain lines elsewhere.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::{
    cli::output::note,
    text::{duration, joined},
    views::Batch,
};

const TEMPLATE: &str = "{wide_bar:.green/dim} {percent:>3}%\n{wide_msg}";
const BETWEEN_LINES: Duration = Duration::from_secs(5);
/// A rate decays while nothing ends. Below one job a day it says nothing.
const LOWEST_RATE: f64 = 1.0 / 86_400.0;

pub(super) struct Progress {
    /// It estimates the rate, also where it is hidden.
    bar: ProgressBar,
    /// When the last plain line was printed, and its counts.
    last_line: Option<(Instant, String)>,
}

impl Progress {
    pub(super) fn starting_at(batch: &Batch) -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid").progress_chars("━╸─");
        let bar = ProgressBar::new(batch.total).with_style(style).with_finish(ProgressFinish::AndClear);
        // What had ended before is no part of the rate.
        bar.update(|state| state.set_pos(batch.ended()));
        bar.reset_eta();
        Self { bar, last_line: None }
    }

    pub(super) fn show(&mut self, batch: &Batch) {
        self.bar.update(|state| {
            state.set_len(batch.total);
            state.set_pos(batch.ended());
        });
        let counts = tally(batch);
        let line = counts.clone() + &pace(self.bar.per_sec(), batch.waiting + batch.running);
        if !self.bar.is_hidden() {
            self.bar.set_message(line);
        } else if self.last_line.as_ref().is_none_or(|(at, last)| at.elapsed() >= BETWEEN_LINES && *last != counts) {
            note(&line);
            self.last_line = Some((Instant::now(), counts));
        }
    }
}

/// Such as `70 of 100 completed, 2 failed, 8 running`.
pub(super) fn tally(batch: &Batch) -> String {
    let Batch { total, completed, failed, cancelled, expired, running, .. } = *batch;
    let others = [(failed, "failed"), (cancelled, "cancelled"), (expired, "expired"), (running, "running")];
    let others = others.into_iter().filter(|&(jobs, _)| jobs > 0).map(|(jobs, state)| format!("{jobs} {state}"));
    joined([format!("{completed} of {total} completed")].into_iter().chain(others))
}

/// Empty until there is a rate.
fn pace(per_second: f64, jobs_left: u64) -> String {
    if !(LOWEST_RATE..f64::INFINITY).contains(&per_second) {
        return String::new();
    }
    let (rate, unit) = match per_second {
        1.0.. => (per_second, "s"),
        _ if per_second * 60.0 >= 1.0 => (per_second * 60.0, "min"),
        _ => (per_second * 3600.0, "h"),
    };
    let left = Duration::from_secs((jobs_left as f64 / per_second).ceil() as u64);
    format!("; {rate:.*}/{unit}, {} left", usize::from(rate < 100.0), duration(left))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_has_a_unit_that_suits_it() {
        let shown = [1250.0, 2.5, 0.5, 1.0 / 1024.0].map(|rate| pace(rate, 500));
        assert_eq!(
            shown,
            ["; 1250/s, 1s left", "; 2.5/s, 3m 20s left", "; 30.0/min, 16m 40s left", "; 3.5/h, 5d 22h left"]
        );
        assert_eq!([0.0, 1e-300, f64::NAN, f64::INFINITY].map(|rate| pace(rate, 500)).concat(), "");
    }
}
