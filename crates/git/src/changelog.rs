//! Resolves one common merge conflict automatically: two changes that add lines at the same place in a changelog. Git
//! reports a conflict there, but a person would simply keep both additions.

use std::path::{Path, PathBuf};

use crate::{Mode, Repo, Result, files, git_text::bytes_of, listing};
use greenrail_types::ids::Oid;

/// The names of changelog files, in lower case and without `-`, `_` or an extension.
const NAMES: [&str; 7] = ["changelog", "changes", "history", "news", "releasenotes", "releases", "whatsnew"];
/// Only text files count. A file such as `history.py` is code, in which two additions may contradict each other.
const EXTENSIONS: [&str; 7] = ["", "md", "markdown", "mdx", "rst", "txt", "adoc"];
const MAX_CHANGELOG_BYTES: u64 = 16 << 20;
/// The length of conflict markers. It is more than any heading's underline, so that no line of text is taken for a
/// marker.
const MARKER_SIZE: usize = 251;

/// One line of a file, with its line ending.
type Line<'a> = &'a [u8];

fn is_changelog(path: &Path) -> bool {
    let lowercase = |part: Option<&std::ffi::OsStr>| part.unwrap_or_default().to_string_lossy().to_lowercase();
    let name = lowercase(path.file_stem()).replace(['-', '_'], "");
    NAMES.contains(&name.as_str()) && EXTENSIONS.contains(&lowercase(path.extension()).as_str())
}

impl Repo {
    /// Resolves the conflicts of a merge in which both sides only add lines to a changelog. Returns the new tree, and
    /// the paths that still conflict. The three commits are as for [`Repo::merge`].
    pub(crate) fn keep_both_additions(
        &self,
        [base, theirs, onto]: [&Oid; 3],
        tree: Oid,
        conflicts: Vec<PathBuf>,
    ) -> Result<(Oid, Vec<PathBuf>)> {
        let mut edits = Vec::new();
        let mut unresolved = Vec::new();
        for path in &conflicts {
            match self.merge_changelog([base, theirs, onto], path)? {
                Some(blob) => edits.push((bytes_of(path), Some((Mode::File, blob)))),
                None => unresolved.push(path.clone()),
            }
        }
        edits.sort_by_key(|(path, _)| *path);
        Ok((self.edit_tree(&tree, &edits)?, unresolved))
    }

    /// Merges one conflicting file and returns the new blob. `None` if it is no changelog, or cannot be merged safely.
    fn merge_changelog(&self, [base, theirs, onto]: [&Oid; 3], path: &Path) -> Result<Option<Oid>> {
        if !is_changelog(path) {
            return Ok(None);
        }
        let scratch = files::scratch_dir()?;
        for (name, commit) in [("base", base), ("theirs", theirs), ("ours", onto)] {
            let mode = listing::find(&self.tracked_files(commit)?, path).map(|file| file.mode);
            let mut text = match self.read_files(commit, &[path], MAX_CHANGELOG_BYTES)?.pop().flatten() {
                Some(blob) if blob.is_whole() && mode == Some(Mode::File) => blob.content,
                // Both sides may have started the changelog.
                None if name == "base" => Vec::new(),
                _ => return Ok(None),
            };
            // End the text with a newline. Otherwise an addition at the end would count as a change of the last line.
            if !text.is_empty() && !text.ends_with(b"\n") {
                text.extend(if text.contains(&b'\r') { &b"\r\n"[..] } else { b"\n" });
            }
            files::write(&scratch.path().join(name), text)?;
        }
        let git = self.git().args(["merge-file", "--stdout", "--diff3", &format!("--marker-size={MARKER_SIZE}")]);
        let merged = git.args(["ours", "base", "theirs"].map(|name| scratch.path().join(name))).output()?;
        // The exit code is the number of conflicts. It is over 127 for a binary file, such as an encrypted one.
        let is_text = merged.status.code().is_some_and(|code| code <= 127);
        match join_additions(&merged.stdout) {
            Some(text) if is_text => {
                self.git().args(["hash-object", "-w", "--no-filters", "--stdin"]).input(text).oid().map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// Replaces each conflict in `marked`, the output of `git merge-file --diff3`, with both of its sides. `None` if a
/// conflict changes lines that were there before, or if it is unclear which heading an entry belongs under.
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
        text.extend(join(&ours, &theirs)?.concat());
    }
    Some(text)
}

/// Joins the two sides of one conflict. Each side's entries stay under the heading that it gave them, and a heading
/// that both sides add appears once.
fn join<'a>(ours: &[Line<'a>], theirs: &[Line<'a>]) -> Option<Vec<Line<'a>>> {
    let (our_entries, our_rest) = ours.split_at(first_heading(ours));
    let (their_entries, their_rest) = theirs.split_at(first_heading(theirs));
    let mut joined = join_entries(our_entries, their_entries);
    let shared = heading_length(our_rest);
    if our_rest.is_empty() || their_rest.is_empty() {
        joined.extend([our_rest, their_rest].concat());
    } else if their_rest.starts_with(&our_rest[..shared]) {
        joined.extend(&our_rest[..shared]);
        joined.extend(join(&our_rest[shared..], &their_rest[shared..])?);
    } else {
        let level = |line: Line| line.iter().take_while(|byte| **byte == b'#').count();
        let repeats_ours = |at: usize| heading_length(&their_rest[at..]) > 0 && our_rest.contains(&their_rest[at]);
        if level(our_rest[0]) != level(their_rest[0]) || (0..their_rest.len()).any(repeats_ours) {
            return None;
        }
        // Their section is the newer one, and goes first. Placed last, it would take in the existing entries below,
        // which belong to the release that our side has just named.
        joined.extend([their_rest, our_rest].concat());
    }
    Some(joined)
}

/// Joins our entries and then theirs into one list. Blank lines that both sides have around the list appear once.
fn join_entries<'a>(mut ours: &[Line<'a>], mut theirs: &[Line<'a>]) -> Vec<Line<'a>> {
    let is_blank = |line: &Line| line.trim_ascii().is_empty();
    if ours.first().is_some_and(is_blank) && theirs.first().is_some_and(is_blank) {
        theirs = &theirs[1..];
    }
    let is_item = |line: &Line| matches!(line.trim_ascii_start(), [b'-' | b'*' | b'+', b' ', ..]);
    if theirs.first().is_some_and(is_item) && ours.last().is_some_and(is_blank) && theirs.last().is_some_and(is_blank) {
        ours = &ours[..ours.len() - 1];
    }
    [ours, theirs].concat()
}

/// The index of the first heading, or the number of lines if there is none.
fn first_heading(lines: &[Line]) -> usize {
    (0..lines.len()).find(|at| heading_length(&lines[*at..]) > 0).unwrap_or(lines.len())
}

/// How many lines the heading at the start of `lines` has: 1 if it starts with `#` or `=`, 2 if it is underlined, and 0
/// if there is no heading.
fn heading_length(lines: &[Line]) -> usize {
    let is_underline = |line: &[u8]| line.len() >= 3 && b"=-~^".iter().any(|sign| line.iter().all(|byte| byte == sign));
    match lines {
        [title, below, ..] if !title.trim_ascii().is_empty() && is_underline(below.trim_ascii_end()) => 2,
        [[b'#' | b'=', ..], ..] => 1,
        _ => 0,
    }
}

#[cfg(test)]
mod tests {
    fn join(ours: &str, theirs: &str) -> Option<String> {
        let [ours, theirs] =
            [ours, theirs].map(|text| text.split_inclusive('\n').map(str::as_bytes).collect::<Vec<_>>());
        super::join(&ours, &theirs).map(|lines| String::from_utf8(lines.concat()).unwrap())
    }

    #[test]
    fn entries_stay_under_their_own_headings() {
        for (ours, theirs, joined) in [
            ("### Added\n- a\n\n### Fixed\n- f\n\n", "### Added\n- b\n\n", "### Added\n- a\n- b\n\n### Fixed\n- f\n\n"),
            ("## 1.3\n\n", "- b\n\n", "- b\n\n## 1.3\n\n"),
            ("### Added\n- a\n", "### Fixed\n- b\n", "### Fixed\n- b\n### Added\n- a\n"),
            ("Next\n----\n\n* a\n\n", "Next\n----\n\n* b\n\n", "Next\n----\n\n* a\n* b\n\n"),
            ("- a\n  Thanks.\n", "- b\n  Thanks.\n", "- a\n  Thanks.\n- b\n  Thanks.\n"),
        ] {
            assert_eq!(join(ours, theirs).as_deref(), Some(joined));
        }
    }

    #[test]
    fn sections_that_do_not_line_up_are_left_to_an_agent() {
        assert_eq!(join("## 1.3\n### Added\n- a\n", "### Added\n- b\n"), None);
        assert_eq!(join("### Added\n- a\n### Fixed\n- f\n", "### Fixed\n- b\n"), None);
    }
}
