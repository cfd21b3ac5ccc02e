//! What `explain`, `demand` and `health` say, with its jobs as links and its command set as code.

use maud::{Markup, html};

use super::widgets::text;
use crate::{JobId, text::controls::harmless};

pub fn with_command(remedy: &str) -> Markup {
    match remedy.rsplit_once("run: ") {
        Some((purpose, command)) => html! { (with_links(purpose)) "run: " code { (text(command)) } },
        None => with_links(remedy),
    }
}

/// Links the numbers in `job 7` and in `jobs 7, 8`.
pub fn with_links(sentence: &str) -> Markup {
    let mut expects_job = false;
    let words = sentence.split_inclusive(' ').map(|word| {
        let id = word.trim_end_matches([' ', ',', ';', ':', ')']);
        let job = id.parse::<JobId>().ok().filter(|_| expects_job);
        expects_job = matches!(word, "job " | "jobs ") || job.is_some() && word.ends_with(", ");
        html! { @if let Some(job) = job { a href={ "job?id=" (job) } { (id) } (word[id.len()..]) } @else { (harmless(word)) } }
    });
    html! { bdi { @for word in words { (word) } } }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_numbers_of_jobs_are_links() {
        assert_eq!(
            with_links("2 jobs wait for jobs 7, 8 and 4 more, as job 9: <b>").0,
            "<bdi>2 jobs wait for jobs <a href=\"job?id=7\">7</a>, <a href=\"job?id=8\">8</a> and 4 more, \
             as job <a href=\"job?id=9\">9</a>: &lt;b&gt;</bdi>"
        );
    }
}
