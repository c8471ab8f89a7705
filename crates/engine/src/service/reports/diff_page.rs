//! A diff for reading: its files, and then a page of one file at a time.

use crate::{
    error::{Error, Kind, OrRefuse, Result},
    service::Service,
};
use greenrail_core::brief::CommitRange;
use greenrail_git::{FileChangeStatus, Repo};
use greenrail_types::{
    ids::{Oid, RunId, TaskId},
    text,
};
use greenrail_view::work_of;
use serde::Serialize;
use std::{collections::HashSet, ops::ControlFlow, path::PathBuf};

const PAGE_LINES: usize = 500;
const LINE_CHARS: usize = 2000;

/// The diff between two fixed commits. Its pages therefore fit together, even while the run goes on.
pub struct Diff {
    repo: Repo,
    range: (Oid, Oid),
    /// Sorted by path.
    pub files: Vec<DiffFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DiffFile {
    pub path: String,
    pub status: FileStatus,
    pub renamed_from: Option<String>,
    /// The size of the file after the change.
    pub bytes: u64,
    #[serde(skip)]
    paths: Vec<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct DiffPage {
    pub lines: Vec<DiffLine>,
    /// The `skip` of the next page, if there is one.
    pub next: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct DiffLine {
    pub kind: DiffLineKind,
    /// The line's number in the old file. `new` is its number in the new file.
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// The line without its leading `+`, `-` or space. It may hold control characters.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DiffLineKind {
    Hunk,
    Context,
    Added,
    Removed,
    /// A remark from git: a binary file, a new mode, or no newline at the end.
    Note,
}

impl Service {
    /// Opens the diff of the whole run, or of one task's latest files.
    pub fn open_diff(&self, id: &RunId, task: Option<&TaskId>) -> Result<Diff> {
        let run = if task.is_some() { self.load(id)? } else { self.load_with_branch_changes(id)? };
        let change: CommitRange = match task {
            Some(task) => work_of(&run, task).or_refuse(id)?,
            None => run.own_change(),
        };
        let repo = self.repo_with(&run, &change)?;
        let range = (change.from.clone(), change.to.clone());
        let changes = repo.changes(&range.0, &range.1)?;
        let moved: HashSet<_> = changes.iter().filter_map(|change| change.renamed_from.as_ref()).collect();
        let files = changes.iter().filter(|change| !moved.contains(&change.path)).map(|change| DiffFile {
            path: change.path.to_string_lossy().into_owned(),
            status: match change.status {
                _ if change.renamed_from.is_some() => FileStatus::Renamed,
                FileChangeStatus::Added => FileStatus::Added,
                FileChangeStatus::Modified => FileStatus::Modified,
                FileChangeStatus::Deleted => FileStatus::Deleted,
            },
            renamed_from: change.renamed_from.as_ref().map(|path| path.to_string_lossy().into_owned()),
            bytes: change.size,
            paths: change.renamed_from.iter().chain([&change.path]).cloned().collect(),
        });
        Ok(Diff { files: files.collect(), repo, range })
    }
}

impl Diff {
    /// A key for caching: it changes whenever the diff changes.
    pub fn key(&self) -> String {
        format!("{}..{}", self.range.0, self.range.1)
    }

    /// Up to 500 lines of the file at index `file`, after skipping the first `skip`.
    pub fn page(&self, file: usize, skip: usize) -> Result<DiffPage> {
        let file = self
            .files
            .get(file)
            .ok_or_else(|| Error::refused(Kind::InvalidArgument, "the diff has no such file; open it again"))?;
        let mut page = DiffPage::default();
        let mut position = None;
        let mut seen = 0;
        self.repo.patch_lines(&self.range.0, &self.range.1, &file.paths, |line| {
            let Some((kind, old, new, text)) = read_line(&mut position, line) else { return ControlFlow::Continue(()) };
            if page.lines.len() == PAGE_LINES {
                page.next = Some(seen);
                return ControlFlow::Break(());
            }
            seen += 1;
            if seen > skip {
                let text = text::head(String::from_utf8_lossy(text).trim_end_matches(['\n', '\r']), LINE_CHARS);
                page.lines.push(DiffLine { kind, old, new, text });
            }
            ControlFlow::Continue(())
        })?;
        Ok(page)
    }
}

/// A [`DiffLine`] that borrows its text. Most lines are skipped, so copying them all would be wasteful.
type RawLine<'a> = (DiffLineKind, Option<u64>, Option<u64>, &'a [u8]);

/// Parses one line of a patch. Inside a hunk, `position` holds the old and new numbers of the next line. Returns `None`
/// for a header that the reader does not need.
fn read_line<'a>(position: &mut Option<(u64, u64)>, line: &'a [u8]) -> Option<RawLine<'a>> {
    let take = |number: &mut u64| Some(std::mem::replace(number, *number + 1));
    Some(match (line, position.as_mut()) {
        ([b'@', ..], _) => {
            let header = String::from_utf8_lossy(line);
            let mut starts = header.split(' ').skip(1).map(|side| side.get(1..)?.split(',').next()?.parse().ok());
            *position = starts.next().flatten().zip(starts.next().flatten());
            (DiffLineKind::Hunk, None, None, line)
        }
        ([b' ', text @ ..], Some((old, new))) => (DiffLineKind::Context, take(old), take(new), text),
        ([b'+', text @ ..], Some((_, new))) => (DiffLineKind::Added, None, take(new), text),
        ([b'-', text @ ..], Some((old, _))) => (DiffLineKind::Removed, take(old), None, text),
        ([b'\\', b' ', text @ ..], _) => (DiffLineKind::Note, None, None, text),
        _ => {
            *position = None;
            let tells =
                ["Binary files ", "old mode ", "new mode "].iter().any(|start| line.starts_with(start.as_bytes()));
            return tells.then_some((DiffLineKind::Note, None, None, line));
        }
    })
}
