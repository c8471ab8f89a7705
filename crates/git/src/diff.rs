//! Compares two commits or trees, as a list of changed files or as a patch. The user's settings, attributes and diff
//! drivers do not affect the result.

use std::{
    collections::BTreeMap,
    io::{self, BufRead, Read, Write},
    ops::ControlFlow,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};

use crate::{
    Error, Mode, Repo, Result, files,
    git_text::{file_pathspec, nul_records, path_from},
    listing,
    object_types::ModeAndOid,
    process::Git,
    process_pool::{ProcessPool, expect_line, field},
};
use greenrail_types::ids::Oid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileChangeStatus {
    Added,
    Modified,
    Deleted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    File,
    /// `leaves_tree` is true if the link can point outside the repository, or into its `.git`.
    Symlink {
        leaves_tree: bool,
    },
    Gitlink,
}

/// How one path differs between two trees.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileChange {
    pub path: PathBuf,
    /// A rename is two changes, so that no rule misses a path: the old path `Deleted`, the new one `Added`.
    pub status: FileChangeStatus,
    /// The old path. Set only on the `Added` half of a rename.
    pub renamed_from: Option<PathBuf>,
    /// What this path held before.
    pub old_blob: Option<Oid>,
    pub new_blob: Option<Oid>,
    /// What the path now is; for a deletion, what it was.
    pub kind: FileKind,
    /// The new blob's size; 0 for a deletion or a gitlink.
    pub size: u64,
    /// The size of the file before the change, under this name or the one it was renamed from. 0 if the file is new,
    /// deleted or a gitlink.
    pub size_before: u64,
}

/// How many lines a change adds to one file and removes from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineCount {
    pub path: PathBuf,
    pub renamed_from: Option<PathBuf>,
    /// `None` for a binary file.
    pub added_and_removed: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct PatchOptions<'a> {
    /// With none, the patch has all files.
    pub files: &'a [PathBuf],
    /// Whether all unchanged lines are shown, and not only those near a change.
    pub is_whole_file: bool,
    pub ignores_line_endings: bool,
}

/// The text of a diff, which may have been cut at a limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    pub text: String,
    pub truncated: bool,
}

/// What one path holds in the old tree and in the new tree. A side is `None` if the path is absent there.
pub(crate) struct Difference {
    pub(crate) path: PathBuf,
    pub(crate) old: Option<ModeAndOid>,
    pub(crate) new: Option<ModeAndOid>,
    renamed_from: Option<PathBuf>,
}

/// How much of a link's target is read.
const MAX_LINK_BYTES: u64 = 4096;
/// How much of each line is read when looking for conflict markers.
const MAX_MARKER_LINE_BYTES: u64 = 4096;
/// Git treats a file as binary if there is a NUL within this many bytes of its start.
const BINARY_PROBE_BYTES: u64 = 8000;

impl Repo {
    /// The files that differ between `from` and `to`, sorted by path.
    pub fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<FileChange>> {
        let differences = self.raw_diff(from, to, &self.batch_processes().find_renames, "-M")?;
        let new_blobs = |wanted: fn(Mode) -> bool| {
            differences.iter().flat_map(|diff| &diff.new).filter(move |(mode, _)| wanted(*mode)).map(|(_, oid)| oid)
        };
        let mut sizes = self.sizes(new_blobs(|mode| mode != Mode::Gitlink))?.into_iter();
        let mut targets = self.read_blobs(new_blobs(|mode| mode == Mode::Symlink), MAX_LINK_BYTES)?.into_iter();
        let sizes_before = self.sizes_before(&differences)?;
        let mut changes = Vec::new();
        for Difference { path, old, new, renamed_from } in differences {
            let (status, mode) = match (&old, &new) {
                (None, Some((mode, _))) => (FileChangeStatus::Added, *mode),
                (Some(_), Some((mode, _))) => (FileChangeStatus::Modified, *mode),
                (Some((mode, _)), None) => (FileChangeStatus::Deleted, *mode),
                (None, None) => continue,
            };
            let has_blob = new.is_some() && mode != Mode::Gitlink;
            let size = if has_blob { sizes.next().flatten().unwrap_or(0) } else { 0 };
            let kind = match mode {
                Mode::File | Mode::Executable => FileKind::File,
                Mode::Gitlink => FileKind::Gitlink,
                Mode::Symlink => {
                    let leaves = |target: crate::Blob| files::link_leaves_tree(&path, &path_from(&target.content));
                    FileKind::Symlink { leaves_tree: has_blob && targets.next().flatten().is_none_or(leaves) }
                }
            };
            let old_blob = old.map(|(_, oid)| oid);
            let new_blob = new.map(|(_, oid)| oid);
            let size_before = sizes_before.get(renamed_from.as_ref().unwrap_or(&path)).copied().unwrap_or(0);
            let size_before = if has_blob { size_before } else { 0 };
            changes.push(FileChange { path, status, renamed_from, old_blob, new_blob, kind, size, size_before });
        }
        changes.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(changes)
    }

    /// The size of each changed file in the old tree, by its path there.
    fn sizes_before(&self, differences: &[Difference]) -> Result<BTreeMap<PathBuf, u64>> {
        let old = differences.iter().filter_map(|diff| Some((&diff.path, diff.old.as_ref()?)));
        let old: Vec<_> = old.filter(|(_, (mode, _))| *mode != Mode::Gitlink).collect();
        let sizes = self.sizes(old.iter().map(|(_, (_, blob))| blob))?;
        Ok(old.into_iter().zip(sizes).filter_map(|((path, _), size)| Some((path.clone(), size?))).collect())
    }

    pub fn line_counts(&self, from: &Oid, to: &Oid) -> Result<Vec<LineCount>> {
        let output = self.diff_tree().args([from, to]).args(["--numstat", "-z", "-M", "--no-textconv"]).run()?;
        let mut records = nul_records(&output);
        let mut counts = Vec::new();
        while let Some(record) = records.next() {
            let [added, removed, path] = record.splitn(3, |byte| *byte == b'\t').collect::<Vec<_>>()[..] else {
                return Err(Error::unexpected("diff-tree", record));
            };
            let number = |digits| String::from_utf8_lossy(digits).parse().ok();
            // A rename has its two paths in records of their own.
            let renamed_from = if path.is_empty() { records.next().map(path_from) } else { None };
            let path = path_from(if path.is_empty() { records.next().unwrap_or_default() } else { path });
            counts.push(LineCount { path, renamed_from, added_and_removed: number(added).zip(number(removed)) });
        }
        Ok(counts)
    }

    /// A patch for reading, cut after `limit` bytes. Binary files are only named.
    pub fn patch(&self, from: &Oid, to: &Oid, limit: usize) -> Result<Patch> {
        self.patch_command(from, to).stream(|reader| {
            let mut bytes = Vec::new();
            reader.take(limit as u64).read_to_end(&mut bytes)?;
            let truncated = !reader.fill_buf()?.is_empty();
            let mut text = String::from_utf8_lossy(&bytes).into_owned();
            text.truncate(text.floor_char_boundary(limit));
            Ok(Patch { text, truncated })
        })
    }

    /// Streams the whole patch, which `git apply` takes, binary files included. A reader that goes away is no error.
    pub fn write_patch(&self, from: &Oid, to: &Oid, out: &mut dyn Write) -> Result<()> {
        self.patch_command(from, to).arg("--binary").stream(|reader| match io::copy(reader, out) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error),
            _ => Ok(()),
        })
    }

    /// Calls `on_line` with each line of the patch, until it returns `Break`.
    pub fn patch_lines(
        &self,
        from: &Oid,
        to: &Oid,
        options: PatchOptions,
        mut on_line: impl FnMut(&[u8]) -> ControlFlow<()>,
    ) -> Result<()> {
        let flags =
            [(options.is_whole_file, "--unified=100000000"), (options.ignores_line_endings, "--ignore-cr-at-eol")];
        let flags = flags.into_iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag);
        let files = options.files.iter().map(|path| file_pathspec(path));
        self.patch_command(from, to).args(flags).arg("--").args(files).stream(|reader| {
            let mut line = Vec::new();
            while reader.read_until(b'\n', &mut line)? > 0 && on_line(&line).is_continue() {
                line.clear();
            }
            Ok(())
        })
    }

    /// A hash of the patch that stays the same when the change only moves to other line numbers. Unlike in `git
    /// patch-id`, white space counts.
    pub fn patch_id(&self, from: &Oid, to: &Oid) -> Result<String> {
        self.patch_command(from, to).arg("--full-index").stream(|reader| {
            let mut hash = Sha256::new();
            let mut line = Vec::new();
            let mut blob_ids = Vec::new();
            while reader.read_until(b'\n', &mut line)? > 0 {
                if line.starts_with(b"index ") {
                    blob_ids.clone_from(&line);
                } else if line.starts_with(b"Binary files ") {
                    hash.update(&blob_ids);
                } else {
                    hash.update(if line.starts_with(b"@@ ") { b"@@\n" } else { &line[..] });
                }
                line.clear();
            }
            Ok(format!("{:x}", hash.finalize()))
        })
    }

    /// Counts the lines that open or close a merge conflict in each of these files. Files with none are left out.
    pub fn conflict_markers(&self, commit: &Oid, paths: &[impl AsRef<Path>]) -> Result<BTreeMap<PathBuf, usize>> {
        if paths.is_empty() {
            return Ok(BTreeMap::new());
        }
        let listing = self.tracked_files(commit)?;
        let files = paths.iter().filter_map(|path| listing::find(&listing, path.as_ref()));
        let files: Vec<_> = files.filter(|file| matches!(file.mode, Mode::File | Mode::Executable)).collect();
        let counts = self.scan_blobs(files.iter().map(|file| &file.oid), |blob, _| count_markers(blob))?;
        let counted = files.iter().zip(counts).filter_map(|(file, count)| Some((file.path.clone(), count?)));
        Ok(counted.filter(|(_, count)| *count > 0).collect())
    }

    /// The paths that differ between `from` and `to`. This is cheaper than [`Repo::changes`]: it finds no renames and
    /// reads no sizes.
    pub(crate) fn differences(&self, from: &Oid, to: &Oid) -> Result<Vec<Difference>> {
        self.raw_diff(from, to, &self.batch_processes().compare, "--no-renames")
    }

    fn diff_tree(&self) -> Git<'static> {
        self.git_on_objects()
            .settings(&["core.quotePath=false", "core.abbrev=12", "diff.suppressBlankEmpty=false"])
            .args(["diff-tree", "-r", "-l1000", "--ignore-submodules=none"])
    }

    fn patch_command(&self, from: &Oid, to: &Oid) -> Git<'static> {
        self.diff_tree().args([from, to]).args(["-p", "-M", "--no-ext-diff", "--no-textconv", "--indent-heuristic"])
    }

    fn raw_diff(&self, from: &Oid, to: &Oid, pool: &ProcessPool, renames: &str) -> Result<Vec<Difference>> {
        let trees = format!("{} {}", self.tree_id(from)?, self.tree_id(to)?);
        let command = || self.diff_tree().args(["--stdin", "--raw", "-z", "--no-abbrev", renames]);
        // Git echoes a line that names no object. The line `over` therefore marks the end of the answer.
        pool.request(command, format!("{trees}\nover\n").as_bytes(), |answer| {
            expect_line(answer, &trees)?;
            let mut differences = Vec::new();
            while answer.fill_buf()?.starts_with(b":") {
                read_difference(answer, &mut differences)?;
            }
            expect_line(answer, "over").map(|()| differences)
        })
    }
}

fn count_markers(blob: &mut dyn BufRead) -> io::Result<usize> {
    let mut start = Vec::new();
    blob.take(BINARY_PROBE_BYTES).read_to_end(&mut start)?;
    if start.contains(&0) {
        return Ok(0);
    }
    let mut text = start.as_slice().chain(blob);
    let mut line = Vec::new();
    let mut count = 0;
    while text.by_ref().take(MAX_MARKER_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        if let [sign @ (b'<' | b'>'), ..] = line[..] {
            let signs = line.iter().take_while(|&&byte| byte == sign).count();
            count += usize::from(signs >= 7 && line.get(signs) == Some(&b' '));
        }
        if !line.ends_with(b"\n") {
            text.skip_until(b'\n')?;
        }
        line.clear();
    }
    Ok(count)
}

/// Reads one record of `git diff-tree --raw -z`. A rename adds two differences.
fn read_difference(answer: &mut dyn BufRead, differences: &mut Vec<Difference>) -> io::Result<()> {
    let header = field(answer, 0)?;
    let [old_mode, new_mode, old_oid, new_oid, status] =
        header[1..].split(|&byte| byte == b' ').collect::<Vec<_>>()[..]
    else {
        return Err(io::Error::other(format!("it printed {:?}", String::from_utf8_lossy(&header))));
    };
    let side = |mode, oid| Mode::parse(mode).zip(Oid::from_output(oid).ok());
    let old = side(old_mode, old_oid);
    let new = side(new_mode, new_oid);
    let path = path_from(&field(answer, 0)?);
    if status.starts_with(b"R") {
        let renamed_from = Some(path.clone());
        differences.push(Difference { path, old, new: None, renamed_from: None });
        differences.push(Difference { path: path_from(&field(answer, 0)?), old: None, new, renamed_from });
    } else {
        differences.push(Difference { path, old, new, renamed_from: None });
    }
    Ok(())
}
