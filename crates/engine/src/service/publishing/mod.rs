//! Publishes a run as a branch and a pull request, and reads the review of it.

pub(crate) mod publish;
pub(crate) mod remote;
pub(crate) mod review;
