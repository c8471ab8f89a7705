//! Knows the files in which people write instructions for coding agents.

use std::path::Path;

/// The ends of their paths. They count in any folder.
pub(crate) const INSTRUCTION_FILES: [&str; 12] = [
    "AGENTS.md",
    "AGENTS.override.md",
    "AGENTS.local.md",
    "AGENT.md",
    "CLAUDE.md",
    "CLAUDE.local.md",
    "GEMINI.md",
    "QWEN.md",
    ".cursorrules",
    ".claude/CLAUDE.md",
    ".gemini/GEMINI.md",
    ".github/copilot-instructions.md",
];

pub(crate) fn is_instruction_file(path: &Path) -> bool {
    INSTRUCTION_FILES.iter().any(|name| path.ends_with(name))
}
