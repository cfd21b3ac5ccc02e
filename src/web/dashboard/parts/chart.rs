//! A queue's recent past, as bars from the oldest on the left to now on the right.

use std::time::Duration;

use maud::{Markup, html};

use super::widgets::{number, percent};
use crate::{
    client::steps::Step,
    text::duration,
    web::dashboard::span::{STEPS, Span},
};

/// A pale bar, with a strong one in front of it.
struct Bar {
    whole: f64,
    part: f64,
    caption: String,
}

pub fn throughput(steps: &[Step], span: Span) -> Markup {
    let (completed, failed) = steps.iter().fold((0, 0), |sum, step| (sum.0 + step.completed, sum.1 + step.failed));
    let summary = html! {
        span { b { (number(completed)) } " completed" }
        @if failed > 0 { span.failed { (number(failed)) " failed" } }
    };
    chart("throughput", summary, steps, span, |step| Bar {
        whole: (step.completed + step.failed) as f64,
        part: step.failed as f64,
        caption: format!("{} completed, {} failed", number(step.completed), number(step.failed)),
    })
}

pub fn wait(steps: &[Step], span: Span) -> Markup {
    let started: u64 = steps.iter().map(|step| step.started).sum();
    let total: f64 = steps.iter().map(|step| step.total_wait).sum();
    let longest = steps.iter().map(|step| step.max_wait).fold(0.0, f64::max);
    let summary = html! {
        @if started == 0 { span { "none started" } } @else {
            span { b { (seconds(total / started as f64)) } " mean" }
            span { (seconds(longest)) " longest" }
        }
    };
    chart("wait", summary, steps, span, |step| {
        let mean = step.total_wait / step.started.max(1) as f64;
        let caption = format!("mean {}, longest {}", seconds(mean), seconds(step.max_wait));
        Bar { whole: step.max_wait, part: mean, caption }
    })
}

fn chart(class: &str, summary: Markup, steps: &[Step], span: Span, bar: impl Fn(&Step) -> Bar) -> Markup {
    let bars: Vec<Bar> = steps.iter().map(bar).collect();
    let tallest = bars.iter().map(|bar| bar.whole).fold(0.0, f64::max);
    html! {
        figure.chart.(class) {
            figcaption { (summary) }
            // The style sheet turns it upside down, so that bars grow from y = 0.
            svg viewBox={ "0 0 " (STEPS) " 100" } preserveAspectRatio="none" aria-hidden="true" {
                @for (step, Bar { whole, part, caption }) in steps.iter().zip(bars) {
                    @let x = (STEPS - 1).saturating_sub(step.age);
                    g {
                        title { (age(step.age * span.minutes_a_step())) ": " (caption) }
                        @for (class, value) in [("whole", whole), ("part", part)] {
                            @if value > 0.0 {
                                // A small bar must not look like none.
                                rect class=(class) x=(x) width="0.78" height=(percent(value.max(tallest / 30.0), tallest)) {}
                            }
                        }
                    }
                }
            }
        }
    }
}

fn age(minutes: u16) -> String {
    if minutes == 0 { "now".to_owned() } else { format!("{} ago", duration(Duration::from_mins(minutes.into()))) }
}

fn seconds(seconds: f64) -> String {
    duration(Duration::try_from_secs_f64(seconds).unwrap_or_default())
}
