//! Decides which of a log's control sequences reach a terminal.
//!
//! Those that style text or edit the current line pass, as colours and progress bars need. All others are dropped, so a
//! log cannot set the title or the clipboard, make the terminal answer, change its modes, or rewrite earlier lines.

use anstyle_parse::{Params, Parser, Perform};

use crate::text::controls::is_harmful;

/// A sequence that is never finished swallows no more than its line, and no more bytes than this.
const LONGEST_SEQUENCE: usize = 64 * 1024;

/// For one writer's text, in which a sequence may be split between chunks.
#[derive(Default)]
pub(super) struct SequenceFilter {
    parser: Parser,
    swallowed: usize,
}

impl SequenceFilter {
    pub(super) fn pass(&mut self, text: &str) -> String {
        let mut passed = Passed(String::with_capacity(text.len()));
        for byte in text.bytes() {
            if byte == b'\n' || self.swallowed > LONGEST_SEQUENCE {
                *self = Self::default();
            }
            let before = passed.0.len();
            self.parser.advance(&mut passed, byte);
            self.swallowed = if passed.0.len() > before { 0 } else { self.swallowed + 1 };
        }
        passed.0
    }
}

struct Passed(String);

impl Perform for Passed {
    fn print(&mut self, character: char) {
        if !is_harmful(character) {
            self.0.push(character);
        }
    }

    fn execute(&mut self, byte: u8) {
        if matches!(byte, b'\n' | b'\r' | b'\t' | b'\x08') {
            self.0.push(byte.into());
        }
    }

    /// Written anew from what was parsed, so that no terminal can read more into it.
    fn csi_dispatch(&mut self, parameters: &Params, intermediates: &[u8], is_malformed: bool, action: u8) {
        // Style, erase in line, right, left, and to a column.
        if matches!(action, b'm' | b'K' | b'C' | b'D' | b'G') && intermediates.is_empty() && !is_malformed {
            let parts = |parameter: &[u16]| Vec::from_iter(parameter.iter().map(u16::to_string)).join(":");
            let parameters = Vec::from_iter(parameters.iter().map(parts)).join(";");
            self.0 += &format!("\x1b[{parameters}{}", char::from(action));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The same, whole or a character at a time.
    fn passed(text: &str) -> String {
        let mut filter = SequenceFilter::default();
        let piecemeal: String = text.chars().map(|character| filter.pass(&character.to_string())).collect();
        assert_eq!(SequenceFilter::default().pass(text), piecemeal);
        piecemeal
    }

    #[test]
    fn colours_and_progress_bars_pass() {
        for text in ["\x1b[1;38;5;208mwärm 🔥\x1b[0m\tok\r\n", "10%\r\x1b[2K\x1b[1G20%\x08", "\x1b[4:3mwavy"] {
            assert_eq!(passed(text), text);
        }
    }

    #[test]
    fn titles_the_clipboard_queries_and_modes_do_not() {
        for sequence in [
            "\x1b]0;title\x07",
            "\x1b]52;c;aGk=\x1b\\",
            "\x1bP$qm\x1b\\",
            "\x1b_Gi=1\x1b\\",
            "\x1b[6n\x1b[c\x1b[21t\x1bZ\x05",
            "\x1b[?1049h\x1b[>4;2m\x1b[?4m\x1bc\x1b(0\x0e",
            "\x1b[2J\x1b[H\x1b[3A",
            "\u{9b}\u{9d}\u{202e}\x7f",
        ] {
            assert_eq!(passed(&format!("a{sequence}b")), "ab", "{sequence:?}");
        }
    }

    #[test]
    fn an_unfinished_sequence_does_not_hide_the_rest() {
        assert_eq!(passed("a\x1b]0;never ends\nb"), "a\nb");
        assert!(passed(&format!("\x1b]{}", "x".repeat(2 * LONGEST_SEQUENCE))).ends_with('x'));
    }
}
