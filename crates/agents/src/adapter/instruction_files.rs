//! Reads a repository's instructions for agents, such as `AGENTS.md`.
//!
//! greenrail switches off an agent's use of the repository's settings, since those could disable the shell gate. Some
//! agents then stop reading these files too, so greenrail adds their text to the role's instructions.

use std::{fs::File, io::Read, path::Path};
use tracing::{debug, warn};

/// At most this much of each file is passed on.
const MAX_BYTES: u64 = 128 << 10;

/// The text of the usual instruction files, each under a heading.
pub(super) fn repository_instructions(workspace: &Path) -> String {
    // As in Codex, an override takes the place of `AGENTS.md`.
    let agents = if workspace.join("AGENTS.override.md").is_file() { "AGENTS.override.md" } else { "AGENTS.md" };
    read_instruction_files(workspace, &[agents, "CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"])
}

/// The text of those of `names` that exist. A file that is a link to an earlier one is left out.
pub(super) fn read_instruction_files(workspace: &Path, names: &[&str]) -> String {
    let root = workspace.canonicalize().unwrap_or_else(|_| workspace.to_owned());
    let mut seen = Vec::new();
    let mut text = String::new();
    for name in names {
        let Ok(path) = root.join(name).canonicalize() else { continue };
        // A link must not bring a file from outside the repository into the prompt.
        if !path.starts_with(&root) || !path.is_file() {
            debug!(name, "leaving out an instruction file that is not an ordinary file in the repository");
            continue;
        }
        if seen.contains(&path) {
            continue;
        }
        let mut bytes = Vec::new();
        if let Err(error) = File::open(&path).and_then(|file| file.take(MAX_BYTES).read_to_end(&mut bytes)) {
            warn!(name, %error, "cannot read the repository's instruction file; leaving it out");
            continue;
        }
        seen.push(path);
        text += &format!("\n\n# The repository's {name}\n\n{}", encoding_rs::UTF_8.decode(&bytes).0);
    }
    text
}
