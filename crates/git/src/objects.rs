//! Reading and writing objects.

use std::io::{self, BufRead, Read, Write};
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};

use crate::{
    Error, Repo, Result,
    error::IoContext,
    files, listing,
    process::{bytes_of, quoted},
    resident::field,
};
use greenrail_types::ids::Oid;

/// So many requests fit into any pipe, so writing them cannot wait for answers to be read.
const REQUESTS_AT_ONCE: usize = 48;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Tree,
    Commit,
}

impl Kind {
    fn name(self) -> &'static str {
        match self {
            Kind::Tree => "tree",
            Kind::Commit => "commit",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Gitlink,
}

impl Mode {
    pub(crate) const ALL: [Mode; 4] = [Mode::File, Mode::Executable, Mode::Symlink, Mode::Gitlink];

    pub(crate) fn parse(octal: &[u8]) -> Option<Mode> {
        Mode::ALL.into_iter().find(|mode| mode.octal().as_bytes() == octal)
    }

    pub(crate) fn bits(self) -> u32 {
        self.octal().bytes().fold(0, |bits, digit| bits << 3 | u32::from(digit - b'0'))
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
        let before = bytes_of(&self.path).strip_suffix(name.as_bytes());
        matches!(self.mode, Mode::File | Mode::Executable) && matches!(before, Some([] | [.., b'/']))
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
    /// The tracked files that match a glob, or lie under a directory that does. Globs start at the root, and only
    /// `**` crosses a `/`.
    pub fn files_matching(&self, commit: &Oid, globs: &[impl AsRef<str>]) -> Result<Vec<TreeEntry>> {
        let globs = glob_set(globs)?;
        let mut files = self.tracked_files(commit)?;
        files.retain(|file| covers(&globs, &file.path));
        Ok(files)
    }

    /// Reads at most `limit` bytes of each blob. One that is missing is `None`.
    pub fn read_blobs<'a>(&self, oids: impl IntoIterator<Item = &'a Oid>, limit: u64) -> Result<Vec<Option<Blob>>> {
        self.scan_blobs(oids, |blob, size| {
            let mut content = Vec::new();
            blob.take(limit).read_to_end(&mut content)?;
            Ok(Blob { content, size })
        })
    }

    /// Gives `read` the content and the size of each blob. It may stop early.
    pub(crate) fn scan_blobs<'a, T>(
        &self,
        oids: impl IntoIterator<Item = &'a Oid>,
        read: impl Fn(&mut dyn BufRead, u64) -> io::Result<T>,
    ) -> Result<Vec<Option<T>>> {
        self.cat_file(oids.into_iter().map(|oid| format!("contents {oid}\n")), |answer, _, size| {
            let mut content = answer.take(size);
            let value = read(&mut content, size)?;
            io::copy(&mut content, &mut io::sink())?;
            field(answer, b'\n').map(|_| value)
        })
    }

    /// Reads files of a commit by path, at most `limit` bytes of each. One that is not there is `None`.
    pub fn read_files(&self, commit: &Oid, paths: &[impl AsRef<Path>], limit: u64) -> Result<Vec<Option<Blob>>> {
        let files = self.listing(commit)?;
        let blob = |path: &Path| listing::find(&files, path).filter(|file| file.mode != Mode::Gitlink);
        let wanted: Vec<Option<&Oid>> = paths.iter().map(|path| Some(&blob(path.as_ref())?.oid)).collect();
        let mut read = self.read_blobs(wanted.iter().flatten().copied(), limit)?.into_iter();
        Ok(wanted.iter().map(|oid| oid.and_then(|_| read.next().flatten())).collect())
    }

    pub(crate) fn sizes<'a>(&self, oids: impl IntoIterator<Item = &'a Oid>) -> Result<Vec<Option<u64>>> {
        self.cat_file(oids.into_iter().map(|oid| format!("info {oid}\n")), |_, _, size| Ok(size))
    }

    /// The object itself if it is of this kind, or else the one of this kind that it leads to.
    pub(crate) fn peel(&self, oid: &Oid, kind: Kind) -> Result<Oid> {
        let request = format!("info {oid}^{{{}}}\n", kind.name());
        let found =
            self.cat_file([request].into_iter(), |_, found, _| Ok(found.parse().map_err(Error::from)))?.pop().flatten();
        found.unwrap_or_else(|| Err(Error::UnknownRevision { rev: oid.to_string() }))
    }

    /// `read` gets what follows the line that gives an object's id and size.
    fn cat_file<T>(
        &self,
        requests: impl Iterator<Item = String>,
        read: impl Fn(&mut dyn BufRead, &str, u64) -> io::Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let requests = Vec::from_iter(requests);
        let mut all = Vec::new();
        for requests in requests.chunks(REQUESTS_AT_ONCE) {
            let command = || self.git().args(["cat-file", "--batch-command"]);
            self.staff().read_objects.ask(command, requests.concat().as_bytes(), |answer| {
                for _ in requests {
                    let header = field(answer, b'\n')?;
                    let header = String::from_utf8_lossy(&header);
                    let mut words = header.split(' ');
                    let found = words.next().zip(words.nth(1).and_then(|size| size.parse().ok()));
                    all.push(found.map(|(oid, size)| read(answer, oid, size)).transpose()?);
                }
                Ok(())
            })?;
        }
        Ok(all)
    }

    pub(crate) fn write_object(&self, kind: Kind, content: &[u8]) -> Result<Oid> {
        let file = tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(content).map(|()| file));
        let file = file.cannot("write a file in", &std::env::temp_dir())?;
        let writers = match kind {
            Kind::Tree => &self.staff().write_trees,
            Kind::Commit => &self.staff().write_commits,
        };
        let command = || self.git().args(["hash-object", "-w", "--no-filters", "--stdin-paths", "-t", kind.name()]);
        let request = [quoted(bytes_of(file.path())), vec![b'\n']].concat();
        Ok(Oid::from_output(&writers.ask(command, &request, |answer| field(answer, b'\n'))?)?)
    }

    /// A directory with only the commit's files of one name, so that git reads its rules from that commit.
    pub(crate) fn rule_files(&self, commit: &Oid, name: &str) -> Result<tempfile::TempDir> {
        let dir = files::scratch_dir()?;
        let files = self.listing(commit)?;
        let rules: Vec<_> = files.iter().filter(|file| file.is_rule_file(name)).collect();
        for (file, blob) in rules.iter().zip(self.read_blobs(rules.iter().map(|file| &file.oid), u64::MAX)?) {
            if let Some(blob) = blob {
                files::write(&dir.path().join(&file.path), blob.content)?;
            }
        }
        Ok(dir)
    }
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
