//! Makes a sweep's steps smaller when they meet the database's `statement_timeout`, and wins the size back by degrees.

use crate::Error;

/// Leaves a step of three rows.
const LARGEST_DIVISOR: i32 = 128;
const PASSES_BEFORE_GROWING: u32 = 16;

pub(super) struct StepSize {
    divisor: i32,
    passes: u32,
}

impl Default for StepSize {
    fn default() -> Self {
        Self { divisor: 1, passes: 0 }
    }
}

impl StepSize {
    /// What the budget of a step is divided by.
    pub(super) fn divisor(&self) -> i32 {
        self.divisor
    }

    pub(super) fn note_success(&mut self) {
        self.passes += 1;
        if self.passes == PASSES_BEFORE_GROWING {
            *self = Self { divisor: (self.divisor / 2).max(1), passes: 0 };
        }
    }

    /// Says whether the pass that failed with `error` is worth repeating, now with a smaller step.
    pub(super) fn shrink_after(&mut self, error: &Error) -> bool {
        let shrinks = error.is_cancelled_statement() && self.divisor < LARGEST_DIVISOR;
        if shrinks {
            tracing::warn!(%error, "a sweep took too long, and goes on in smaller steps");
            *self = Self { divisor: (self.divisor * 4).min(LARGEST_DIVISOR), passes: 0 };
        }
        shrinks
    }
}
