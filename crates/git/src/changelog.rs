//! Two additions at the same place in a changelog conflict for git, though any person would just keep both.

use std::path::{Path, PathBuf};

use crate::process::bytes_of;
use crate::{Mode, Oid, Repo, Result, files, listing};

const NAMES: [&str; 7] = ["changelog", "changes", "history", "news", "releasenotes", "releases", "whatsnew"];
/// `history.py` is code, in which two additions may well contradict each other.
const EXTENSIONS: [&str; 7] = ["", "md", "markdown", "mdx", "rst", "txt", "adoc"];
const MOST_BYTES: u64 = 16 << 20;
/// Longer than any underline of a heading, so that no line of the text is taken for a marker.
const MARKER_SIZE: usize = 251;

fn is_changelog(path: &Path) -> bool {
    let lowercase = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_lowercase();
    let name = lowercase(path.file_stem()).replace(['-', '_'], "");
    NAMES.contains(&name.as_str()) && EXTENSIONS.contains(&lowercase(path.extension()).as_str())
}

impl Repo {
    /// Resolves those of a merge's conflicts in which both sides only add lines to a changelog. Gives the tree, and the
    /// paths that still conflict. The three commits are as for [`Repo::merge`].
    pub(crate) fn keep_both_additions(
        &self,
        [base, theirs, onto]: [&Oid; 3],
        tree: Oid,
        conflicts: Vec<PathBuf>,
    ) -> Result<(Oid, Vec<PathBuf>)> {
        let mut edits = Vec::new();
        let mut unresolved = Vec::new();
        for path in &conflicts {
            match self.joined_changelog([base, theirs, onto], path)? {
                Some(blob) => edits.push((bytes_of(path), Some((Mode::File, blob)))),
                None => unresolved.push(path.clone()),
            }
        }
        edits.sort_by_key(|(path, _)| *path);
        Ok((self.edit_tree(&tree, &edits)?, unresolved))
    }

    fn joined_changelog(&self, [base, theirs, onto]: [&Oid; 3], path: &Path) -> Result<Option<Oid>> {
        if !is_changelog(path) {
            return Ok(None);
        }
        let scratch = files::scratch_dir()?;
        for (name, commit) in [("base", base), ("theirs", theirs), ("ours", onto)] {
            let mode = listing::find(&self.listing(commit)?, path).map(|file| file.mode);
            let mut text = match self.read_files(commit, &[path], MOST_BYTES)?.pop().flatten() {
                Some(blob) if blob.is_whole() && mode == Some(Mode::File) => blob.content,
                // Both sides may have started the changelog.
                None if name == "base" => Vec::new(),
                _ => return Ok(None),
            };
            // Otherwise an addition at the end would change the last line too.
            if !text.is_empty() && !text.ends_with(b"\n") {
                text.extend(if text.contains(&b'\r') { &b"\r\n"[..] } else { b"\n" });
            }
            files::write(&scratch.path().join(name), text)?;
        }
        let git = self.git().args(["merge-file", "--stdout", "--diff3", &format!("--marker-size={MARKER_SIZE}")]);
        let merged = git.args(["ours", "base", "theirs"].map(|name| scratch.path().join(name))).attempt()?;
        // The exit code is the number of conflicts, and more than 127 for a binary file, as one that is encrypted.
        let is_text = merged.status.code().is_some_and(|code| code <= 127);
        match join_additions(&merged.stdout) {
            Some(text) if is_text => {
                self.git().args(["hash-object", "-w", "--no-filters", "--stdin"]).input(text).oid().map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// The text with both sides of each conflict. `None` if a conflict is about lines that were there before.
fn join_additions(marked: &[u8]) -> Option<Vec<u8>> {
    let is_marker = |line: &[u8], sign: u8| line.starts_with(&[sign; MARKER_SIZE]);
    let mut lines = marked.split_inclusive(|byte| *byte == b'\n');
    let mut text = Vec::new();
    while let Some(line) = lines.next() {
        if !is_marker(line, b'<') {
            text.extend(line);
            continue;
        }
        let mut up_to = |sign| lines.by_ref().take_while(|line| !is_marker(line, sign)).collect::<Vec<_>>();
        let ours = up_to(b'|');
        let before = up_to(b'=');
        let theirs = up_to(b'>');
        if !before.is_empty() {
            return None;
        }
        text.extend(join(&ours, &theirs).concat());
    }
    Some(text)
}

/// Ours and then theirs. If both start with the same heading it stands once, and their entries go on with our list.
fn join<'a>(mut ours: &[&'a [u8]], theirs: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let is_entry = |line: &[u8]| matches!(line.trim_ascii_start(), [b'-' | b'*' | b'+', b' ', ..]);
    let is_blank = |line: &&[u8]| line.trim_ascii().is_empty();
    let shared = ours.iter().zip(theirs).take_while(|(one, other)| one == other && !is_entry(one)).count();
    let theirs = &theirs[shared..];
    if theirs.first().is_some_and(|line| is_entry(line))
        && ours.last().is_some_and(is_blank)
        && theirs.last().is_some_and(is_blank)
    {
        ours = &ours[..ours.len() - 1];
    }
    [ours, theirs].concat()
}
