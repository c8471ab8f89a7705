//! Reads a branch's reflog and history: what the user has done to it, how they write, and which runs have landed.

use crate::{Repo, Result, git_text::line, refs::branch_ref};
use greenrail_types::ids::Oid;

impl Repo {
    /// Whether the newest entry of the branch's reflog was written by greenrail.
    pub fn was_last_moved_by_us(&self, branch: &str) -> Result<bool> {
        Ok(line(&self.reflog(branch, &["-1", "--format=%gs"])?) == b"greenrail")
    }

    /// The subjects of the latest commits that are no merges, newest first.
    pub fn recent_subjects(&self, tip: &Oid, count: usize) -> Result<Vec<String>> {
        let commits = self.list_commits(&["--no-merges", &format!("--max-count={count}"), tip.as_str()])?;
        Ok(commits.iter().filter_map(|commit| commit.message.lines().next()).map(str::to_owned).collect())
    }

    /// The messages of the last year's commits that hold these words, newest first.
    pub fn messages_with(&self, tip: &Oid, words: &str) -> Result<Vec<String>> {
        let search = format!("--grep={words}");
        let commits = self.list_commits(&["--since=1.year.ago", "--fixed-strings", &search, tip.as_str()])?;
        Ok(commits.into_iter().map(|commit| commit.message).collect())
    }

    /// Whether the branch's reflog shows it at this commit.
    pub fn has_been_at(&self, branch: &str, commit: &Oid) -> Result<bool> {
        let entries = self.reflog(branch, &["--format=%H"])?;
        Ok(String::from_utf8_lossy(&entries).lines().any(|entry| entry == commit.as_str()))
    }

    fn reflog(&self, branch: &str, options: &[&str]) -> Result<Vec<u8>> {
        self.git().args(["log", "-g", "--no-show-signature"]).args(options).args([&branch_ref(branch), "--"]).run()
    }

    /// Whether `base..tip` has a commit with the same message as `original`. Rebasing or amending `original` leaves
    /// such a commit.
    pub fn has_copy_of(&self, original: &Oid, base: &Oid, tip: &Oid) -> Result<bool> {
        let message = self.read_commit(original)?.message;
        let search = format!("--grep={}", message.lines().next().unwrap_or_default());
        let found = self.list_commits(&["--fixed-strings", &search, &format!("{base}..{tip}")])?;
        Ok(found.iter().any(|commit| commit.message == message))
    }
}
