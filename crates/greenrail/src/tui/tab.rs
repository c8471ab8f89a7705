//! The tabs of the pane on the right of the screen.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Tab {
    Overview,
    Transcript,
    Checks,
    Diff,
    Plan,
    Help,
}
