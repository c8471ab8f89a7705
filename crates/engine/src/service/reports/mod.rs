//! Shows runs: lists, reports, diffs and live changes. Nothing here changes a run.

pub(crate) mod bug_report;
pub(crate) mod diff_page;
pub(crate) mod digest;
mod experience;
pub(crate) mod landings;
mod line_endings;
pub(crate) mod listing;
pub(crate) mod merged;
pub(crate) mod read;
pub(crate) mod watch;
