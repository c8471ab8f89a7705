//! Looks for migrations that a commit adds under a number that is taken.

use super::error::Result;
use crate::files::path_text;
use greenrail_git::{FileChange, FileChangeStatus, Repo};
use greenrail_languages::migrations;
use greenrail_types::{ids::Oid, snapshot::MigrationClash};

/// `changes` are those that lead to `commit`.
pub(super) fn clashes(repo: &Repo, commit: &Oid, changes: &[FileChange]) -> Result<Vec<MigrationClash>> {
    let added =
        changes.iter().filter(|change| change.status == FileChangeStatus::Added).map(|change| path_text(&change.path));
    let added: Vec<_> = added.filter(|path| migrations::is_migration(path)).collect();
    if added.is_empty() {
        return Ok(Vec::new());
    }
    let all: Vec<_> = repo.tracked_files(commit)?.iter().map(|file| path_text(&file.path)).collect();
    Ok(migrations::clashes(&added.iter().map(String::as_str).collect(), all.iter().map(String::as_str)))
}

pub(super) fn clashes_between(repo: &Repo, from: &Oid, to: &Oid) -> Result<Vec<MigrationClash>> {
    clashes(repo, to, &repo.changes(from, to)?)
}
