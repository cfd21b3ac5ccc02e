//! The rows of `health`, each with its remedy and the page that shows more.

use maud::{Markup, html};

use super::{
    sentences::with_command,
    widgets::{counted, key, number},
};
use crate::{
    text::shortened,
    views::{Problem, ProblemKind},
};

const IN_VIEW: usize = 5;
const MOST: usize = 100;

pub fn list(problems: &[Problem]) -> Markup {
    let rest = &problems[problems.len().min(IN_VIEW)..problems.len().min(MOST)];
    html! {
        @if !problems.is_empty() {
            div.panel.problems {
                ul { @for problem in problems.iter().take(IN_VIEW) { (row(problem)) } }
                @if !rest.is_empty() {
                    details id=(key("problems", "more")) {
                        summary { (number(problems.len() - IN_VIEW)) " more" }
                        ul { @for problem in rest { (row(problem)) } }
                        @if problems.len() > MOST { p.aside { code { "slotwise health" } " lists them all." } }
                    }
                }
            }
        }
    }
}

/// For the heading.
pub fn verdict(problems: &[Problem]) -> Markup {
    html! {
        @if problems.is_empty() { span.badge.good { "no problems" } } @else {
            span.badge.bad { (counted(problems.len() as u64, "problem")) }
        }
    }
}

fn row(Problem { problem, detail }: &Problem) -> Markup {
    html! {
        li {
            div.line {
                strong { (problem) }
                @if let Some((address, name)) = page_about(problem) { a href=(address) { (name) } }
            }
            p { (with_command(&shortened(detail, 2000))) }
        }
    }
}

fn page_about(problem: &ProblemKind) -> Option<(&'static str, &'static str)> {
    use ProblemKind::*;
    match problem {
        TooFewWorkers | StuckWorker | ShortStopTimeout | FailingProvisioner => Some(("workers", "Workers")),
        BrokenSchedule => Some(("schedules", "Schedules")),
        FailingDaemon | UnplacedDaemon | StalledDaemon => Some(("daemons", "Daemons")),
        FailingQueue => Some(("failures", "Failures")),
        StuckJobs => Some(("waiting", "Waiting jobs")),
        CircularWait => Some(("jobs?state=blocked", "Blocked jobs")),
        ExcessGuarantees => Some(("teams", "Teams")),
        _ => None,
    }
}
