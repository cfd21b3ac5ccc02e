//! The fleet at work, redrawn in place. It shows only on a terminal.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::report::tally;
use crate::views;

const TEMPLATE: &str = "\n{msg}\n\n{bar:40.green/dim} {pos}/{len} jobs finished";

pub(super) struct Progress(ProgressBar);

impl Progress {
    pub(super) fn new() -> Self {
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid").progress_chars("━╸─");
        Self(ProgressBar::no_length().with_style(style).with_finish(ProgressFinish::AndClear))
    }

    /// `running` has the kind and the worker of each open attempt.
    pub(super) fn update(&self, finished: usize, all: usize, workers: &[views::Worker], running: &[(&str, String)]) {
        let lines = workers.iter().map(|worker| {
            let kinds: Vec<_> = running.iter().filter(|(_, on)| *on == worker.name).map(|(kind, _)| kind).collect();
            let slots = "● ".repeat(kinds.len()) + &"· ".repeat((worker.slots as usize).saturating_sub(kinds.len()));
            format!("{:<7} {slots:<17} {}", worker.name, tally(kinds))
        });
        self.0.set_message(lines.collect::<Vec<_>>().join("\n"));
        self.0.update(|state| {
            state.set_len(all as u64);
            state.set_pos(finished as u64);
        });
    }
}
