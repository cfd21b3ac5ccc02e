//! The text of one attempt's log that has yet to be sent. When it must shrink, it loses its middle.

use std::collections::VecDeque;

/// Text is kept and dropped in pieces of at most this size, which end with a line where they can.
const PIECE_BYTES: usize = 4 << 10;
/// The last piece may be nearly empty, so the one before it stays too.
const PIECES_OF_THE_END: usize = 2;

#[derive(Default)]
pub(super) struct LogBuffer {
    pieces: VecDeque<Piece>,
    bytes: usize,
    written: u64,
    /// The position in the log up to which all has been taken, or counted as dropped.
    taken_to: u64,
}

struct Piece {
    position: u64,
    text: String,
}

impl LogBuffer {
    /// How much it holds.
    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// How much it was ever given.
    pub(super) fn written(&self) -> u64 {
        self.written
    }

    pub(super) fn push(&mut self, mut text: &str) {
        while !text.is_empty() {
            let fitting = self.pieces.back().map_or(0, |last| last.room_for(text));
            match self.pieces.back_mut() {
                Some(last) if fitting > 0 => last.append(&text[..fitting]),
                _ => self.pieces.push_back(Piece { position: self.written, text: String::new() }),
            }
            self.bytes += fitting;
            self.written += fitting as u64;
            text = &text[fitting..];
        }
    }

    /// Whether it holds more than the little that [`Self::shrink_to`] always leaves.
    pub(super) fn can_shrink(&self) -> bool {
        self.pieces.len() > 1 + PIECES_OF_THE_END
    }

    /// Drops the oldest text. What lies before the position `start_ends` is spared, up to half of `max_bytes`.
    pub(super) fn shrink_to(&mut self, max_bytes: usize, start_ends: u64) {
        if self.bytes <= max_bytes {
            return;
        }
        let of_the_start = self.pieces.partition_point(|piece| piece.position < start_ends);
        let spared = of_the_start.min((max_bytes / 2 / PIECE_BYTES).max(1));
        let mut end = spared;
        while self.bytes > max_bytes && end + PIECES_OF_THE_END < self.pieces.len() {
            self.bytes -= self.pieces[end].text.len();
            end += 1;
        }
        self.pieces.drain(spared..end);
    }

    /// The oldest text as far as a gap, or about `max_bytes`, with the number of bytes that were dropped before it.
    pub(super) fn take(&mut self, max_bytes: usize) -> Option<(u64, String)> {
        let Piece { position, mut text } = self.pieces.pop_front()?;
        while let Some(next) =
            self.pieces.pop_front_if(|next| text.len() < max_bytes && next.position == position + text.len() as u64)
        {
            text.push_str(&next.text);
        }
        let dropped = position - self.taken_to;
        self.taken_to = position + text.len() as u64;
        self.bytes -= text.len();
        Some((dropped, text))
    }
}

impl Piece {
    /// How many bytes from the start of `text` belong in this piece.
    fn room_for(&self, text: &str) -> usize {
        let fitting = &text[..text.floor_char_boundary(PIECE_BYTES - self.text.len())];
        match fitting.rfind('\n') {
            _ if fitting.len() == text.len() => fitting.len(),
            Some(newline) => newline + 1,
            None if self.text.ends_with('\n') && self.text.len() > PIECE_BYTES / 8 * 7 => 0,
            None => fitting.len(),
        }
    }

    /// Grows in one step, so that memory is neither doubled past a piece nor left in fragments.
    fn append(&mut self, text: &str) {
        self.text.reserve_exact(PIECE_BYTES - self.text.len());
        self.text.push_str(text);
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn take_all(buffer: &mut LogBuffer) -> Vec<(u64, String)> {
        std::iter::from_fn(|| buffer.take(usize::MAX)).collect()
    }

    #[test]
    fn shrinking_keeps_whole_lines_of_the_start_and_the_end() {
        let mut buffer = LogBuffer::default();
        (0..100_000).for_each(|number| buffer.push(&format!("line {number}\n")));
        buffer.shrink_to(64 << 10, u64::MAX);
        assert!(buffer.bytes() <= 64 << 10);
        let [(0, start), (dropped, end)] = &take_all(&mut buffer)[..] else { panic!("not a start and an end") };
        assert!(start.starts_with("line 0\n") && start.ends_with('\n'));
        assert!(end.starts_with("line ") && end.ends_with("line 99999\n"));
        assert_eq!(dropped + (start.len() + end.len()) as u64, buffer.written());
    }

    proptest! {
        #[test]
        fn what_is_taken_lies_where_it_was_written_and_includes_the_end(
            steps in prop::collection::vec(("[aé🦀\n]{1,9}", 1..3000_usize, 0..40_000_usize, any::<bool>()), 1..20),
        ) {
            let (mut buffer, mut written, mut taken) = (LogBuffer::default(), String::new(), Vec::new());
            for (text, times, size, takes) in steps {
                buffer.push(&text.repeat(times));
                written.push_str(&text.repeat(times));
                match takes {
                    true => taken.extend(buffer.take(size)),
                    false => buffer.shrink_to(size, 10_000),
                }
            }
            taken.extend(take_all(&mut buffer));
            let mut rest = written.as_str();
            for (dropped, text) in taken {
                rest = rest[dropped as usize..].strip_prefix(&text).unwrap();
            }
            prop_assert_eq!((rest, buffer.bytes()), ("", 0));
        }
    }
}
