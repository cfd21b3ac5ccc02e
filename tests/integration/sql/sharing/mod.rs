//! Maxima, guarantees and preemption.

mod settings;

use super::*;
