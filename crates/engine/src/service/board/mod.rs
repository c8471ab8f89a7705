//! Starts runs from the items of a tracker, and shows runs on a project board.

pub(crate) mod intake;
pub(crate) mod sync;
pub(crate) mod ticket;
