//! The limit on what aliases may add to a whole run.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::diagnose::SyntaxError;

/// The nodes that aliases may add to all the documents of a run, so that many documents,
/// each within its own limit, cannot exhaust memory together.
pub struct AliasBudget(AtomicUsize);

impl Default for AliasBudget {
    fn default() -> Self {
        Self::for_input_of(0)
    }
}

impl AliasBudget {
    pub fn for_input_of(bytes: usize) -> Self {
        Self(AtomicUsize::new(4_000_000 + bytes))
    }

    /// For reading again what a run has admitted.
    pub fn unlimited() -> Self {
        Self(AtomicUsize::new(usize::MAX))
    }

    /// Refuses every anchor and alias.
    pub fn spent() -> Self {
        Self(AtomicUsize::new(0))
    }

    pub(super) fn spend(&self, nodes: usize) -> bool {
        let spend = |left: usize| Some(left.saturating_sub(nodes));
        self.0
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend)
            .is_ok_and(|left| left > nodes)
    }

    /// Which document met the limit depends on the threads, so a caller with several reports it for the whole run.
    pub fn refusal(&self) -> Option<SyntaxError> {
        (self.0.load(Ordering::Relaxed) == 0).then(|| SyntaxError::too_many_aliases(0))
    }
}
