//! Reading trees and blobs.

use std::io::{self, BufRead, Read};
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};

use crate::process::{path_from, records, split_once};
use crate::{Error, Oid, Repo, Result, files};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Gitlink,
}

impl Mode {
    pub(crate) fn parse(octal: &[u8]) -> Option<Mode> {
        [Mode::File, Mode::Executable, Mode::Symlink, Mode::Gitlink]
            .into_iter()
            .find(|mode| mode.octal().as_bytes() == octal)
    }

    pub(crate) fn octal(self) -> &'static str {
        match self {
            Mode::File => "100644",
            Mode::Executable => "100755",
            Mode::Symlink => "120000",
            Mode::Gitlink => "160000",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TreeEntry {
    pub path: PathBuf,
    pub mode: Mode,
    pub oid: Oid,
}

impl TreeEntry {
    /// Whether this is a `.gitignore` or `.gitattributes` that git would read: it follows no link to one.
    pub(crate) fn is_rule_file(&self, name: &str) -> bool {
        matches!(self.mode, Mode::File | Mode::Executable) && self.path.ends_with(name)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    /// The start of the blob, up to the limit that was asked for.
    pub content: Vec<u8>,
    /// The size of the whole.
    pub size: u64,
}

impl Blob {
    pub fn is_whole(&self) -> bool {
        self.content.len() as u64 == self.size
    }
}

impl Repo {
    /// Every file, link and gitlink of a commit or tree, in git's order.
    pub fn tracked_files(&self, commit: &Oid) -> Result<Vec<TreeEntry>> {
        let listing = self.git().args(["ls-tree", "-r", "-z", "--full-tree"]).arg(commit).run()?;
        records(&listing).map(|record| tree_entry(record).ok_or_else(|| Error::unexpected("ls-tree", record))).collect()
    }

    /// The tracked files that match a glob, or lie under a directory that does. Globs start at the root, and only
    /// `**` crosses a `/`.
    pub fn files_matching(&self, commit: &Oid, globs: &[impl AsRef<str>]) -> Result<Vec<TreeEntry>> {
        let globs = glob_set(globs)?;
        let mut files = self.tracked_files(commit)?;
        files.retain(|file| covers(&globs, &file.path));
        Ok(files)
    }

    /// Reads blobs in one process, at most `limit` bytes of each. One that is missing is `None`.
    pub fn read_blobs<'a>(&self, oids: impl IntoIterator<Item = &'a Oid>, limit: u64) -> Result<Vec<Option<Blob>>> {
        self.batch("--batch", oids, |reader, size| {
            let mut content = Vec::new();
            let kept = reader.take(size.min(limit)).read_to_end(&mut content)? as u64;
            io::copy(&mut reader.take(size - kept + 1), &mut io::sink())?;
            Ok(Blob { content, size })
        })
    }

    /// Reads files of a commit by path, at most `limit` bytes of each. One that is not there is `None`.
    pub fn read_files(&self, commit: &Oid, paths: &[impl AsRef<Path>], limit: u64) -> Result<Vec<Option<Blob>>> {
        let files = self.tracked_files(commit)?;
        let blobs: std::collections::HashMap<&Path, &Oid> =
            files.iter().filter(|file| file.mode != Mode::Gitlink).map(|file| (&*file.path, &file.oid)).collect();
        let wanted: Vec<Option<&Oid>> = paths.iter().map(|path| blobs.get(path.as_ref()).copied()).collect();
        let mut read = self.read_blobs(wanted.iter().flatten().copied(), limit)?.into_iter();
        Ok(wanted.iter().map(|oid| oid.and_then(|_| read.next().flatten())).collect())
    }

    pub(crate) fn sizes<'a>(&self, oids: impl IntoIterator<Item = &'a Oid>) -> Result<Vec<Option<u64>>> {
        self.batch("--batch-check", oids, |_, size| Ok(size))
    }

    fn batch<'a, T>(
        &self,
        mode: &str,
        oids: impl IntoIterator<Item = &'a Oid>,
        read: impl Fn(&mut dyn BufRead, u64) -> io::Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let requests: Vec<String> = oids.into_iter().map(|oid| format!("{oid}\n")).collect();
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        self.git().args(["cat-file", "--buffer", mode]).input(requests.concat()).stream(|reader| {
            let answer = |_| {
                let mut header = String::new();
                reader.read_line(&mut header)?;
                let size = header.split_whitespace().nth(2).and_then(|size| size.parse().ok());
                size.map(|size| read(reader, size)).transpose()
            };
            requests.iter().map(answer).collect()
        })
    }

    /// A directory with only the commit's files of one name, so that git reads its rules from that commit.
    pub(crate) fn rule_files(&self, commit: &Oid, name: &str) -> Result<tempfile::TempDir> {
        let dir = files::scratch_dir()?;
        let mut rules = self.tracked_files(commit)?;
        rules.retain(|file| file.is_rule_file(name));
        for (file, blob) in rules.iter().zip(self.read_blobs(rules.iter().map(|file| &file.oid), u64::MAX)?) {
            if let Some(blob) = blob {
                files::write(&dir.path().join(&file.path), blob.content)?;
            }
        }
        Ok(dir)
    }
}

fn tree_entry(record: &[u8]) -> Option<TreeEntry> {
    let (head, path) = split_once(record, b'\t')?;
    let mut fields = head.split(|&byte| byte == b' ');
    let (mode, oid) = (Mode::parse(fields.next()?)?, Oid::from_output(fields.nth(1)?).ok()?);
    // Git refuses to check such a path out, and so must we.
    let safe = path.split(|&byte| byte == b'/').all(|name| !matches!(name, b"" | b"." | b".."));
    safe.then(|| TreeEntry { path: path_from(path), mode, oid })
}

/// A pattern without the `./` or `/` that people put around it.
pub(crate) fn bare_pattern(pattern: &str) -> &str {
    pattern.trim_start_matches("./").trim_matches('/')
}

pub(crate) fn glob_set(patterns: &[impl AsRef<str>]) -> Result<GlobSet> {
    let invalid = |pattern: &str, reason: String| Error::InvalidPattern { pattern: pattern.to_owned(), reason };
    let glob = |pattern: &str| -> Result<Glob> {
        let bare = bare_pattern(pattern);
        if bare.split('/').any(|name| matches!(name, "" | "." | ".." | ".git")) {
            return Err(invalid(pattern, "it names no path inside the checkout".to_owned()));
        }
        let built = GlobBuilder::new(bare).literal_separator(true).build();
        built.map_err(|error| invalid(pattern, error.kind().to_string()))
    };
    let globs = patterns.iter().map(|pattern| glob(pattern.as_ref())).collect::<Result<Vec<_>>>()?;
    GlobSet::new(globs).map_err(|error| invalid(error.glob().unwrap_or_default(), error.kind().to_string()))
}

/// Whether `path`, or a directory above it, matches.
pub(crate) fn covers(globs: &GlobSet, path: &Path) -> bool {
    path.ancestors().any(|part| part != Path::new("") && globs.is_match(part))
}
