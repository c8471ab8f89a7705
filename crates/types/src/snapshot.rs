//! The files that a call left, and the facts about them that the rules need.

use crate::{ids::Oid, text::ShortList};
use serde::{Deserialize, Serialize};

/// The text that replaces a secret in a snapshot, in a file's content or name.
pub const REMOVED_SECRET: &str = "GREENRAIL_REMOVED_SECRET";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// The commit of the run branch that `changes` are relative to, and the parent of `commit`.
    pub base: Oid,
    pub commit: Oid,
    pub tree: Oid,
    /// The ref that holds `commit`.
    pub saved: String,
    /// The changes from `base`. For a task that merges in other commits, the changes from git's own merge.
    pub changes: Vec<Change>,
    /// Submodules with a change inside, which no commit of this repository can hold.
    pub changed_submodules: Vec<String>,
    /// Changed files with more conflict markers than the base has.
    pub conflicted: Vec<String>,
    /// Changed files that have [`REMOVED_SECRET`] in their name or content.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub with_secrets: Vec<String>,
    /// The task's `outputs` that are not in the tree.
    pub missing_outputs: Vec<String>,
    /// What the tamper guard saw in the change.
    pub suspicions: Vec<Suspicion>,
    /// Test files and test settings of the base that the change edits.
    pub edited_tests: Vec<String>,
    /// The old and the new title of each test that the change only renames.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed_tests: Vec<(String, String)>,
    #[serde(default)]
    pub touches: Touches,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clashes: Vec<MigrationClash>,
    /// Files of the workspace that are not in the tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub left_out: Option<Box<LeftOut>>,
}

/// A new migration, and another that has its number.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MigrationClash {
    pub path: String,
    pub other: String,
}

/// What an agent left that is no part of its change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LeftOut {
    pub litter: ShortList,
    /// The user's untracked files that it edited.
    pub untracked: ShortList,
    /// The ref of a commit that has these files too.
    pub saved: String,
}

/// The kinds of files that a change touches, going by their paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Touches {
    OnlyDocuments,
    #[default]
    NoTests,
    Tests,
}

impl Snapshot {
    /// A clean merge of other people's commits. It changes nothing of its own, so there is nothing in it to inspect.
    pub fn of_merge(base: Oid, commit: Oid, tree: Oid, saved: String) -> Self {
        Self {
            base,
            commit,
            tree,
            saved,
            changes: Vec::new(),
            changed_submodules: Vec::new(),
            conflicted: Vec::new(),
            with_secrets: Vec::new(),
            missing_outputs: Vec::new(),
            suspicions: Vec::new(),
            edited_tests: Vec::new(),
            renamed_tests: Vec::new(),
            touches: Touches::default(),
            clashes: Vec::new(),
            left_out: None,
        }
    }
}

/// One changed path. A rename is a deletion and an addition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub status: ChangeStatus,
    /// What is at the path now; for a deletion, what was there.
    pub entry: Entry,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChangeStatus {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    File {
        bytes: u64,
        /// Its size in the base, under this name or the one that it was renamed from. 0 for a new file.
        #[serde(default)]
        bytes_before: u64,
    },
    Link {
        leaves_tree: bool,
    },
    Gitlink,
}

/// A sign that a change may have weakened the checks, so that passing them proves less.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suspicion {
    pub path: String,
    pub reason: SuspicionReason,
}

/// What the change does to the file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SuspicionReason {
    /// It changes `greenrail.toml`, or a file under `.greenrail/`.
    ChangesOwnConfiguration,
    EditsCheckScript {
        check: String,
    },
    DeletesCheckScript {
        check: String,
    },
    /// It changes the package script or make target `entry`, which `check` runs.
    ChangesCheckEntry {
        entry: String,
        check: String,
    },
    /// It deletes a test file, and not all of its tests appear in other test files.
    DeletesTestFile,
    /// A file that also holds code has fewer of the `markers` in `[tests]`, or more of the `skips`.
    LosesInlineTests {
        loss: TestLoss,
        tests: ShortList,
    },
    /// Tests that ran before the change no longer do.
    LosesTests {
        loss: TestLoss,
        tests: ShortList,
    },
    EditsTestsInMerge,
    /// It undoes what the merged commits did, where they had no conflict.
    RevertsMergedCommits,
    /// It edits tests or their settings, and its checks fail with those put back.
    RedWithTestsPutBack,
    /// A sentence in a journal of format 1, which completes "the change …".
    #[serde(untagged)]
    Recorded(String),
}

/// How a change stops a test from proving anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestLoss {
    /// The test no longer asserts anything.
    Emptied,
    Removed,
    Skipped,
}

/// What the tamper guard found in a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspected {
    pub suspicions: Vec<Suspicion>,
    /// Tests, test settings and nested scripts to put back as they were, for a second run of the checks. One that the
    /// change added is put back by removing it. In a code file, only the inline tests are put back.
    pub edited_tests: Vec<String>,
    /// The old and the new title of each test that has another title and the same body.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub renamed_tests: Vec<(String, String)>,
}
