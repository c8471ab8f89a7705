//! rustfmt and clippy, on the whole workspace.

use crate::process::{self, cargo};
use anyhow::Result;

pub(crate) fn format() -> Result<()> {
    process::run(cargo().args(["fmt", "--all", "--check"]))
}

/// Like the tests, this takes the whole workspace, so that both agree on features and share build scripts and macros.
pub(crate) fn clippy() -> Result<()> {
    process::run(cargo().args(["clippy", "--workspace", "--all-targets", "--", "-D", "warnings"]))
}
