//! Measures a change: its lines file by file, its binaries, and the packages that it adds.

use crate::{files::path_text, log::OrLog};
use greenrail_core::{
    brief::CommitRange,
    run::{Input, MeasuredChange, Record, Run, World},
};
use greenrail_git::{Repo, Result};
use greenrail_languages::dependencies;
use greenrail_types::change_size::{FileSize, Size};
use std::path::Path;

/// The most files of one change that the journal lists.
const MOST_FILES: usize = 500;
const MANIFEST_BYTES: u64 = 1 << 20;

pub(crate) fn files(repo: &Repo, CommitRange { from, to }: &CommitRange) -> Result<Vec<FileSize>> {
    let text_in = |commit, path: &Path| {
        let blob = repo.read_files(commit, &[path], MANIFEST_BYTES)?.pop().flatten();
        Ok::<_, greenrail_git::Error>(
            blob.map(|blob| String::from_utf8_lossy(&blob.content).into_owned()).unwrap_or_default(),
        )
    };
    let mut files = Vec::new();
    for count in repo.line_counts(from, to)? {
        let path = path_text(&count.path);
        let mut new_dependencies = Vec::new();
        if dependencies::is_manifest(&path) {
            let before = text_in(from, count.renamed_from.as_ref().unwrap_or(&count.path))?;
            new_dependencies = dependencies::added(&path, &before, &text_in(to, &count.path)?);
        }
        let (added, removed) = count.added_and_removed.unwrap_or_default();
        let binary = count.added_and_removed.is_none();
        files.push(FileSize {
            path,
            renamed_from: count.renamed_from.map(path_text),
            added,
            removed,
            binary,
            new_dependencies,
        });
    }
    Ok(files)
}

/// Records the size of the run's change, so that a list of many runs need not ask git. A run is as good without it.
pub(crate) fn at_rest(repo: &Repo, run: &mut Run, world: &World) -> Vec<Record> {
    let range = run.own_change();
    if !run.lifecycle().is_at_rest() || range.from == range.to || run.measured().is_some() {
        return Vec::new();
    }
    let change = for_journal(repo, range).or_log("measure the run's change");
    change.and_then(|change| run.receive(Input::Measured(change), world).ok()).unwrap_or_default()
}

fn for_journal(repo: &Repo, range: CommitRange) -> Result<MeasuredChange> {
    let mut files = files(repo, &range)?;
    let total = Size::of(&files);
    files.sort_by_key(|file| !file.is_marked());
    files.truncate(MOST_FILES);
    Ok(MeasuredChange { range, total, files })
}
