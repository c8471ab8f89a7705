//! The result of inference, and the helpers by which each language adds to it.

use super::tree::TrackedFiles;
use greenrail_types::check::{Argv, Check};
use std::collections::BTreeMap;

/// The checks and workspace settings that a repository's files suggest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inferred {
    pub checks: Vec<Check>,
    pub setup: Vec<Argv>,
    /// The files that set-up reads.
    pub setup_inputs: Vec<String>,
    /// Ignored paths, such as build folders, that are kept from task to task.
    pub keep: Vec<String>,
    /// Ignored files that the project seems to need. They may hold secrets, so only the user adds them to `copy`.
    pub copy_hints: Vec<String>,
    /// For `[workspace]`, where `${NAME}` stands for a variable.
    pub env: BTreeMap<String, String>,
    /// What was found and why, a sentence each.
    pub notes: Vec<String>,
}

impl Inferred {
    pub(super) fn add_check(&mut self, name: &str, command: Argv) {
        self.checks.push(Check { name: name.into(), ..Check::new(command) });
    }

    pub(super) fn add_note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Keeps a folder from task to task. That works only if git ignores it, so a note asks for that if need be.
    pub(super) fn keep_folder(&mut self, tree: &TrackedFiles, folder: &str) {
        self.keep.push(folder.into());
        if !tree.text(".gitignore").contains(folder) {
            self.add_note(format!(
                ".gitignore does not name `{folder}`. Add it, so that it is reused and never committed."
            ));
        }
    }
}

/// Splits a command at its spaces. Only for this crate's own commands, whose words contain none.
pub(super) fn argv(command: &str) -> Argv {
    Argv(command.split(' ').map(String::from).collect())
}
