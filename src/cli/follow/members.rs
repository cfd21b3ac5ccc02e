//! Merges the logs of a gang's members into lines that each start with their member's number.

use std::{collections::BTreeMap, mem};

/// More than this of a line is not held back.
const LONGEST_HELD: usize = 64 * 1024;

#[derive(Default)]
pub(super) struct MemberLines {
    /// The start of each member's line, which waits for its end so that no other member's comes between.
    held: BTreeMap<u32, Held>,
    /// Whose line has been printed in part.
    open: Option<u32>,
    /// Whether a carriage return has gone back over that line's label.
    has_returned: bool,
}

#[derive(Default)]
struct Held {
    text: String,
    is_overdue: bool,
}

impl MemberLines {
    /// What can be printed now.
    pub(super) fn add(&mut self, member: u32, text: &str) -> String {
        let held = self.held.entry(member).or_default();
        let whole = text.rfind(['\n', '\r']).map_or(0, |end| end + 1);
        let whole = if held.text.len() + text.len() - whole > LONGEST_HELD { text.len() } else { whole };
        if whole == 0 {
            held.text += text;
            return String::new();
        }
        let ready = mem::replace(held, Held { text: text[whole..].to_owned(), is_overdue: false }).text;
        self.label(member, &(ready + &text[..whole]))
    }

    /// What has been held since before the previous call.
    pub(super) fn release_overdue(&mut self) -> String {
        let mut overdue = Vec::new();
        for (&member, held) in self.held.iter_mut().filter(|(_, held)| !held.text.is_empty()) {
            if mem::replace(&mut held.is_overdue, true) {
                overdue.push((member, mem::take(held).text));
            }
        }
        overdue.iter().map(|(member, text)| self.label(*member, text)).collect()
    }

    /// All that is held, and the end of the last line.
    pub(super) fn finish(&mut self) -> String {
        let rest: String =
            mem::take(&mut self.held).iter().map(|(&member, held)| self.label(member, &held.text)).collect();
        rest + if self.open.take().is_some() { "\n" } else { "" }
    }

    fn label(&mut self, member: u32, text: &str) -> String {
        let mut labelled = String::new();
        for piece in text.split_inclusive(['\n', '\r']) {
            if self.open.is_some_and(|open| open != member) {
                labelled.push('\n');
            }
            if self.open != Some(member) || self.has_returned && piece != "\n" {
                labelled += &format!("[{member}] ");
            }
            labelled += piece;
            self.open = (!piece.ends_with('\n')).then_some(member);
            self.has_returned = piece.ends_with('\r');
        }
        labelled
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_stays_whole_between_those_of_other_members() {
        let mut lines = MemberLines::default();
        let printed = [(0, "a\nb"), (1, "c\r\n\nd"), (0, "e\n1%\r2%\r")].map(|(member, text)| lines.add(member, text));
        assert_eq!(printed.concat() + &lines.finish(), "[0] a\n[1] c\r\n[1] \n[0] be\n[0] 1%\r[0] 2%\r\n[1] d\n");
    }

    #[test]
    fn a_line_without_an_end_is_not_held_for_long() {
        let mut lines = MemberLines::default();
        assert_eq!(lines.add(0, "loading") + &lines.release_overdue(), "");
        assert_eq!(lines.release_overdue(), "[0] loading");
        assert_eq!(lines.add(0, " done\n"), " done\n");
        assert!(lines.add(1, &"x".repeat(LONGEST_HELD + 1)).starts_with("[1] x"));
    }
}
