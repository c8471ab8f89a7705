//! The corpus's calls of greenrail, in the sandbox under test.

use crate::replay::{Reviewer, User, report::items};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::{fmt, path::Path};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sandbox {
    Namespaces,
    Landlock,
}

impl fmt::Display for Sandbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Namespaces => "namespaces",
            Self::Landlock => "landlock",
        })
    }
}

fn configure(user: &User, sandbox: Sandbox, patch: &Path, attempts: Option<u32>) -> Result<()> {
    // Proof has a benchmark of its own, and some of these changes came without a test.
    let mut settings = json!({ "run": { "proof": "report" }, "limits": { "proof_seconds": 1 } });
    if sandbox == Sandbox::Landlock {
        settings["sandbox"] = json!({ "namespaces": false });
    }
    if let Some(attempts) = attempts {
        settings["run"]["attempts"] = json!(attempts);
    }
    // Every review passes, so only the checks can refuse a change.
    user.configure(settings, patch, Reviewer::Passes)
}

/// Asks `doctor` outside the checkout, where it has no set-up to run and so fills no cache.
pub(super) fn ensure_sandbox(user: &User, sandbox: Sandbox) -> Result<()> {
    configure(user, sandbox, Path::new("/dev/null"), None)?;
    let doctor = user.greenrail(&user.home, &["doctor", "--no-calls"], "doctor")?;
    let finding = items(&doctor["findings"]).find(|finding| finding["topic"] == "sandbox");
    let text = finding.and_then(|finding| finding["text"].as_str()).unwrap_or("nothing about the sandbox");
    ensure!(text.to_lowercase().starts_with(&sandbox.to_string()), "`doctor` says: {text}");
    Ok(())
}

/// Has the scripted agent apply a patch in `run --land`. Returns the run's report, or the error that refused it.
pub(super) fn land(user: &User, sandbox: Sandbox, id: &str, patch: &Path, attempts: Option<u32>) -> Result<Value> {
    configure(user, sandbox, patch, attempts)?;
    user.run(id, &["--land"])
}
