//! What a workspace remembers of its last set-up, so that the next job can tell how much of it still stands.

use super::{fingerprint::Fingerprint, setup_sources::TreePart};
use crate::files::path_text;
use greenrail_git::{Listing, TreeEntry};
use greenrail_types::ids::Oid;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Serialize, Deserialize)]
pub(super) struct SetupRecord {
    /// A hash of the commands, and of the files that say what to install.
    pub(super) inputs: String,
    /// The other files that it is known to have read or copied.
    pub(super) sources: TreePart,
    /// What agents had changed in the tree that it ran on. It may have run any of that, so until that tree has landed, it
    /// serves only trees that have the same changes.
    pub(super) agents_changes: TreePart,
    /// The mark of the one run that may use it, if it may have run an agent's code.
    pub(super) only_for: Option<String>,
    /// The tree that it ran on, if it took nothing over from an earlier set-up. Once that tree has landed, it is the
    /// user's own, and any run may use the set-up.
    pub(super) only_from: Option<Oid>,
    pub(super) lasts: Lasts,
    /// What it installed. That is kept while the inputs stay the same, even if `keep` does not name it.
    pub(super) installed: Products,
    /// What it built from the tree's own code, apart from `keep` paths.
    pub(super) built: Products,
}

/// What a job needs of a set-up.
pub(super) struct Wanted {
    pub(super) inputs: String,
    /// The [mark](super::runner::WorkspaceRunner::run_mark) of the job's run.
    pub(super) run: String,
    pub(super) tree: Listing,
    /// The agent's tree that `tree` is a variant of, if it is one.
    pub(super) varied: Option<Listing>,
    /// No verdict comes from an agent's workspace, so a correction need not wait for a new install.
    pub(super) is_for_an_agent: bool,
}

impl Wanted {
    pub(super) fn agents_tree(&self) -> &[TreeEntry] {
        self.varied.as_ref().unwrap_or(&self.tree)
    }
}

impl SetupRecord {
    /// Whether what it installed is what a set-up would install for this job.
    pub(super) fn serves(&self, wanted: &Wanted) -> bool {
        self.inputs == wanted.inputs
            && self.only_for.as_ref().is_none_or(|run| *run == wanted.run)
            && self.sources.is_same_in(&wanted.tree)
            && (wanted.is_for_an_agent || self.agents_changes.is_same_in(wanted.agents_tree()))
    }
}

/// What a reset has found, for the set-up that may follow it.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct AfterReset {
    /// The digest of set-up's inputs, if it has to run.
    pub(super) setup_due: Option<String>,
    pub(super) dotenv_files: Vec<String>,
    /// The build caches that were there before set-up.
    #[serde(default)]
    pub(super) caches: Vec<PathBuf>,
    /// Whether the last set-up built something from the tree. If that is among the caches, the next need not touch it.
    #[serde(default)]
    pub(super) setup_builds: bool,
    /// Whether what the last set-up installed is still there.
    #[serde(default)]
    pub(super) is_installed: bool,
    /// Whether git does not ignore some of what set-up has left.
    #[serde(default)]
    pub(super) has_unignored: bool,
    #[serde(default)]
    pub(super) borrowed: Vec<PathBuf>,
}

/// When the commands have to run again, although what they installed still stands.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Lasts {
    WhileInputsStay,
    /// Set-up built something from these files.
    WhileFilesAre(Oid),
    /// A reset or a teardown undoes a part of it.
    OneJob,
}

/// Ignored paths of the workspace, and the state of all in them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Products {
    pub(super) paths: Vec<PathBuf>,
    pub(super) fingerprint: Fingerprint,
}

/// The same file, read without the fingerprints, which can be large.
#[derive(Deserialize)]
pub(super) struct RecordedPaths {
    pub(super) only_for: Option<String>,
    pub(super) installed: OnlyPaths,
    pub(super) built: OnlyPaths,
}

#[derive(Deserialize)]
pub(super) struct OnlyPaths {
    pub(super) paths: Vec<PathBuf>,
}

/// `keep` patterns that match exactly these paths.
pub(super) fn patterns<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Vec<String> {
    paths.into_iter().map(|path| format!("/{}", globset::escape(&path_text(path)).replace('\\', "\\\\"))).collect()
}
