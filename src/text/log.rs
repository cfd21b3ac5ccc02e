//! The end of a job's log, as lines that are safe to show.

use std::collections::BTreeMap;

use super::{controls::harmless, values::shortened};
use crate::views::LogChunk;

/// How much of a log to read for [`last_lines`].
pub(crate) const LOG_END_BYTES: i32 = 32 << 10;
const LONGEST_LINE: usize = 500;

/// The last lines of the latest attempt among `chunks`. In a gang each names its member.
pub(crate) fn last_lines(chunks: &[LogChunk], most: usize) -> Vec<String> {
    let latest = chunks.last().map(|chunk| chunk.attempt);
    let mut lines: Vec<(Option<u32>, String)> = Vec::new();
    let mut unfinished = BTreeMap::new();
    for chunk in chunks.iter().filter(|chunk| Some(chunk.attempt) == latest) {
        for part in chunk.text.split_inclusive('\n') {
            let line = *unfinished.entry(chunk.member).or_insert_with(|| {
                lines.push((chunk.member, String::new()));
                lines.len() - 1
            });
            lines[line].1.push_str(part);
            if part.ends_with('\n') {
                unfinished.remove(&chunk.member);
            }
        }
    }
    let shown = lines[lines.len().saturating_sub(most)..].iter();
    shown.map(|(member, line)| member.map(|member| format!("[{member}] ")).unwrap_or_default() + &plain(line)).collect()
}

/// A progress bar redraws its line after a carriage return, so only the last state is shown.
fn plain(line: &str) -> String {
    let last_state = line.trim_end_matches(['\r', '\n']).rsplit('\r').next().unwrap_or_default();
    harmless(&shortened(last_state, LONGEST_LINE).replace('\t', "    "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chunks<const N: usize>(written: [(u32, Option<u32>, &str); N]) -> [LogChunk; N] {
        written.map(|(attempt, member, text)| LogChunk {
            chunk: 0,
            attempt,
            member,
            at: <_>::default(),
            text: text.into(),
        })
    }

    #[test]
    fn the_lines_of_members_stay_whole() {
        let log = chunks([(1, Some(0), "old\n"), (2, Some(0), "a"), (2, Some(1), "x\ny"), (2, Some(0), "b\nc\n")]);
        assert_eq!(last_lines(&log, 9), ["[0] ab", "[1] x", "[1] y", "[0] c"]);
        assert_eq!(last_lines(&log, 1), ["[0] c"]);
    }

    #[test]
    fn control_characters_are_escaped_and_a_redrawn_line_shows_its_last_state() {
        assert_eq!(last_lines(&chunks([(1, None, "10%\r90%\r\n\x1b[2J\n")]), 9), ["90%", "\\u{1b}[2J"]);
        assert_eq!(last_lines(&chunks([(1, None, "a\tb\u{202e}c")]), 9), ["a    b\\u{202e}c"]);
    }
}
