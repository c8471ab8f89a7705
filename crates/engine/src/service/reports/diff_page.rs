//! A diff for reading: its files, and then a page of one file at a time.

use super::line_endings::LineEndings;
use crate::{
    error::{Error, Kind, OrRefuse, Result},
    files::path_text,
    measure,
    service::Service,
};
use greenrail_core::{
    brief::CommitRange,
    proof::Function,
    run::{Run, rules},
};
use greenrail_git::{FileChange, FileChangeStatus, PatchOptions, Repo};
use greenrail_languages::source::{self, Token};
use greenrail_types::{
    change_size::FileSize,
    ids::{Oid, RunId, TaskId},
    text,
};
use greenrail_view::work_of;
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    ops::{ControlFlow, RangeInclusive},
    path::PathBuf,
};

const PAGE_LINES: usize = 500;
const LINE_CHARS: usize = 2000;
/// Only this much of a file is parsed, and searched for its line endings.
const SOURCE_BYTES: u64 = 512 << 10;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum DiffOf {
    Run,
    /// The task's latest files.
    Task(TaskId),
    /// From this commit to the run branch's tip.
    Since(Oid),
    /// A diff that was opened before, whatever the run has done since.
    Range(CommitRange),
}

impl DiffOf {
    pub fn run_or(task: Option<&TaskId>) -> Self {
        task.cloned().map_or(Self::Run, Self::Task)
    }
}

/// The diff between two fixed commits. Its pages therefore fit together, even while the run goes on.
pub struct Diff {
    repo: Repo,
    pub range: CommitRange,
    /// First those with code that no test notices, and then by path.
    pub files: Vec<DiffFile>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffFile {
    /// Its place by path. That stays the same when the same range is opened again.
    pub number: usize,
    pub path: String,
    pub status: FileStatus,
    pub renamed_from: Option<String>,
    /// The size of the file after the change.
    pub bytes: u64,
    pub unnoticed: Vec<UnnoticedFunction>,
    paths: Vec<PathBuf>,
    /// Before and after the change.
    blobs: [Option<Oid>; 2],
}

/// A changed function that no test of the change notices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnnoticedFunction {
    pub name: String,
    /// In the file as this diff leaves it.
    pub lines: RangeInclusive<usize>,
}

/// Which of a file's unchanged lines are shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffContext {
    NearChanges,
    WholeFile,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileStatus {
    Added,
    Modified,
    Deleted,
    Renamed,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DiffPage {
    pub lines: Vec<DiffLine>,
    /// The `skip` of the next page, if there is one.
    pub next: Option<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DiffLine {
    pub kind: DiffLineKind,
    /// The line's number in the old file. `new` is its number in the new file.
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// The line without its leading `+`, `-` or space. It may hold control characters.
    pub text: String,
    /// Whether it is a new line in one of the file's [`DiffFile::unnoticed`] functions.
    pub is_unnoticed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffLineKind {
    Hunk,
    Context,
    Added,
    Removed,
    /// A remark: a binary file, a new mode, other line endings, or no newline at the end.
    Note,
}

impl Service {
    pub(super) fn change_of(&self, id: &RunId, which: &DiffOf) -> Result<(Run, Repo, CommitRange)> {
        let follows_branch = matches!(which, DiffOf::Run | DiffOf::Since(_));
        let run = if follows_branch { self.load_with_branch_changes(id)? } else { self.load(id)? };
        let range = match which {
            DiffOf::Run => run.own_change(),
            DiffOf::Task(task) => work_of(&run, task).or_refuse(id)?,
            DiffOf::Since(from) => CommitRange { from: from.clone(), to: run.own_change().to },
            DiffOf::Range(range) => range.clone(),
        };
        let repo = self.repo_with(&run, &range)?;
        Ok((run, repo, range))
    }

    pub fn open_diff(&self, id: &RunId, which: &DiffOf) -> Result<Diff> {
        let (run, repo, range) = self.change_of(id, which)?;
        let changes = repo.changes(&range.from, &range.to)?;
        let by_path: HashMap<_, _> = changes.iter().map(|change| (&change.path, change)).collect();
        let moved: HashSet<_> = changes.iter().filter_map(|change| change.renamed_from.as_ref()).collect();
        let shown = changes.iter().filter(|change| !moved.contains(&change.path));
        let files = shown.enumerate().map(|(number, change)| {
            let before = change.renamed_from.as_ref().and_then(|old| by_path.get(old).copied()).unwrap_or(change);
            DiffFile::new(number, before, change)
        });
        let mut diff = Diff { files: files.collect(), repo, range };
        diff.put_unnoticed_first(&rules::proof_of_run(&run).unnoticed)?;
        Ok(diff)
    }
}

impl DiffFile {
    /// `before` is the other half of a rename, or else `change` itself.
    fn new(number: usize, before: &FileChange, change: &FileChange) -> Self {
        Self {
            number,
            path: path_text(&change.path),
            status: match change.status {
                _ if change.renamed_from.is_some() => FileStatus::Renamed,
                FileChangeStatus::Added => FileStatus::Added,
                FileChangeStatus::Modified => FileStatus::Modified,
                FileChangeStatus::Deleted => FileStatus::Deleted,
            },
            renamed_from: change.renamed_from.as_ref().map(path_text),
            bytes: change.size,
            unnoticed: Vec::new(),
            paths: change.renamed_from.iter().chain([&change.path]).cloned().collect(),
            blobs: [before.old_blob.clone(), change.new_blob.clone()],
        }
    }
}

impl Diff {
    /// The proof has each function's line as its own task left it, and later tasks may have moved it.
    fn put_unnoticed_first(&mut self, unnoticed: &[Function]) -> Result<()> {
        for at in 0..self.files.len() {
            let file = &self.files[at];
            let mut functions = unnoticed.iter().filter(|function| function.path == file.path).peekable();
            if functions.peek().is_none() {
                continue;
            }
            let [_, new] = self.sources(file)?;
            let find = |Function { path, line, name }: &Function| {
                Some(UnnoticedFunction {
                    name: name.clone(),
                    lines: source::lines_of_function(path, &new, name, *line)?,
                })
            };
            let mut found: Vec<_> = functions.filter_map(find).collect();
            found.sort_by_key(|function| *function.lines.start());
            found.dedup();
            self.files[at].unnoticed = found;
        }
        self.files.sort_by_key(|file| file.unnoticed.is_empty());
        Ok(())
    }

    /// The start of the file before and after the change.
    fn sources(&self, file: &DiffFile) -> Result<[String; 2]> {
        let read = |blob: &Option<Oid>| {
            let found = self.repo.read_blobs(blob, SOURCE_BYTES)?.pop().flatten();
            Ok::<_, Error>(found.map(|blob| String::from_utf8_lossy(&blob.content).into_owned()).unwrap_or_default())
        };
        Ok([read(&file.blobs[0])?, read(&file.blobs[1])?])
    }

    pub fn file(&self, number: usize) -> Result<&DiffFile> {
        let found = self.files.iter().find(|file| file.number == number);
        found.ok_or_else(|| Error::refused(Kind::InvalidArgument, "the diff has no such file; open it again"))
    }

    pub fn sizes(&self) -> Result<Vec<FileSize>> {
        Ok(measure::files(&self.repo, &self.range)?)
    }

    /// The tokens of each line of the file, before and after the change.
    pub fn tokens(&self, file: &DiffFile) -> Result<[Vec<Vec<Token>>; 2]> {
        Ok(self.sources(file)?.map(|text| source::highlight(&file.path, &text)))
    }

    /// Up to 500 lines of the file, after skipping the first `skip`.
    pub fn page(&self, file: &DiffFile, skip: usize, context: DiffContext) -> Result<DiffPage> {
        let endings = LineEndings::of(&self.sources(file)?);
        let note = endings.note();
        let is_whole_file = context == DiffContext::WholeFile;
        let options = PatchOptions { files: &file.paths, is_whole_file, ignores_line_endings: note.is_some() };
        let mut page = DiffPage::default();
        let mut position = None;
        let mut seen = 0;
        let mut notes = BTreeSet::from_iter(if skip == 0 { note } else { None });
        self.repo.patch_lines(&self.range.from, &self.range.to, options, |line| {
            let Some((kind, old, new, text)) = read_line(&mut position, line) else { return ControlFlow::Continue(()) };
            if page.lines.len() == PAGE_LINES {
                page.next = Some(seen);
                return ControlFlow::Break(());
            }
            seen += 1;
            if seen > skip {
                let whole = String::from_utf8_lossy(text);
                if matches!(kind, DiffLineKind::Added | DiffLineKind::Removed) {
                    notes.extend(why_lines_may_look_alike(&whole));
                }
                let text = text::head(endings.trim(&whole), LINE_CHARS);
                let is_in = |function: &UnnoticedFunction| function.lines.contains(&(new.unwrap_or(0) as usize));
                let is_unnoticed = kind == DiffLineKind::Added && file.unnoticed.iter().any(is_in);
                page.lines.push(DiffLine { kind, old, new, text, is_unnoticed });
            }
            ControlFlow::Continue(())
        })?;
        let as_line = |text| DiffLine { kind: DiffLineKind::Note, old: None, new: None, text, is_unnoticed: false };
        page.lines.splice(..0, notes.into_iter().map(as_line));
        Ok(page)
    }
}

/// What the page cannot show of a changed line.
fn why_lines_may_look_alike(line: &str) -> Option<String> {
    if line.contains(char::REPLACEMENT_CHARACTER) {
        return Some(
            "Bytes that are not UTF-8 all show as \u{fffd}, so lines that look alike may differ there.".into(),
        );
    }
    let is_cut = line.chars().nth(LINE_CHARS).is_some();
    is_cut.then(|| {
        format!(
            "Lines are cut at {LINE_CHARS} characters, and may differ after that. greenrail diff prints them whole."
        )
    })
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
        (b"new file mode 120000\n", _) => (DiffLineKind::Note, None, None, b"A symbolic link, which leads to:"),
        _ => {
            *position = None;
            let tells =
                ["Binary files ", "old mode ", "new mode "].iter().any(|start| line.starts_with(start.as_bytes()));
            return tells.then_some((DiffLineKind::Note, None, None, line));
        }
    })
}
