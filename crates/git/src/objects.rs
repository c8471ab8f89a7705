//! Reads and writes git objects (blobs, trees and commits) through long-lived git processes.

use std::{
    io::{self, BufRead, Read, Write},
    path::{Path, PathBuf},
};

use crate::{
    Blob, Error, Mode, Repo, Result, TreeEntry,
    error::IoContext,
    files,
    git_text::{bytes_of, quoted},
    git_text::{nul_records, path_from},
    globs::{glob_set, matches_path_or_parent},
    listing,
    object_types::ObjectKind,
    process_pool::field,
};
use greenrail_types::ids::Oid;

/// How many requests are sent to `git cat-file` at once. This many fit into any pipe, so writing them never blocks
/// while git waits for us to read its answers.
const REQUESTS_AT_ONCE: usize = 48;

impl Repo {
    /// The tracked files that match a glob, or lie under a directory that does. Globs start at the root, and only
    /// `**` crosses a `/`.
    pub fn files_matching(&self, commit: &Oid, globs: &[impl AsRef<str>]) -> Result<Vec<TreeEntry>> {
        let globs = glob_set(globs)?;
        Ok(self
            .tracked_files(commit)?
            .iter()
            .filter(|file| matches_path_or_parent(&globs, &file.path))
            .cloned()
            .collect())
    }

    /// The text files of a commit that hold one of `words`. Only those that match one of `pathspecs`, in any letter case,
    /// are searched.
    pub fn files_with_words(
        &self,
        commit: &Oid,
        words: &[impl AsRef<str>],
        pathspecs: &[&str],
    ) -> Result<Vec<PathBuf>> {
        let grep = ["grep", "-lzIwF", "--no-color", "--full-name", "--no-recurse-submodules", "--no-textconv"];
        let words = words.iter().flat_map(|word| ["-e", word.as_ref()]);
        let pathspecs = pathspecs.iter().map(|pathspec| format!(":(top,icase){pathspec}"));
        let found = self
            .git()
            .args(grep)
            .args(words)
            .args([commit.as_str(), "--"])
            .args(pathspecs)
            .query()?
            .unwrap_or_default();
        let prefix = format!("{commit}:");
        Ok(nul_records(&found).filter_map(|name| name.strip_prefix(prefix.as_bytes())).map(path_from).collect())
    }

    /// Reads at most `limit` bytes of each blob. One that is missing is `None`.
    pub fn read_blobs<'a>(&self, oids: impl IntoIterator<Item = &'a Oid>, limit: u64) -> Result<Vec<Option<Blob>>> {
        self.scan_blobs(oids, |blob, size| {
            let mut content = Vec::new();
            blob.take(limit).read_to_end(&mut content)?;
            Ok(Blob { content, size })
        })
    }

    /// Calls `read` with the content and the size of each blob, and returns its results, with `None` for a missing
    /// blob. `read` need not read to the end.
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
        let files = self.tracked_files(commit)?;
        let blob = |path: &Path| listing::find(&files, path).filter(|file| file.mode != Mode::Gitlink);
        let wanted: Vec<Option<&Oid>> = paths.iter().map(|path| Some(&blob(path.as_ref())?.oid)).collect();
        let mut read = self.read_blobs(wanted.iter().flatten().copied(), limit)?.into_iter();
        Ok(wanted.iter().map(|oid| if oid.is_some() { read.next().flatten() } else { None }).collect())
    }

    /// The size of each object in bytes, or `None` for one that is missing.
    pub(crate) fn sizes<'a>(&self, oids: impl IntoIterator<Item = &'a Oid>) -> Result<Vec<Option<u64>>> {
        self.cat_file(oids.into_iter().map(|oid| format!("info {oid}\n")), |_, _, size| Ok(size))
    }

    /// Resolves `oid` to an object of this kind, as git's `OID^{tree}` does. An object of that kind resolves to itself.
    pub(crate) fn peel(&self, oid: &Oid, kind: ObjectKind) -> Result<Oid> {
        let request = format!("info {oid}^{{{}}}\n", kind.name());
        let found =
            self.cat_file([request].into_iter(), |_, found, _| Ok(found.parse().map_err(Error::from)))?.pop().flatten();
        found.unwrap_or_else(|| Err(Error::UnknownRevision { rev: oid.to_string() }))
    }

    /// Sends requests to `git cat-file`. For each object that exists, `read` is called with the rest of the answer, the
    /// object's id and its size.
    fn cat_file<T>(
        &self,
        requests: impl Iterator<Item = String>,
        read: impl Fn(&mut dyn BufRead, &str, u64) -> io::Result<T>,
    ) -> Result<Vec<Option<T>>> {
        let requests = Vec::from_iter(requests);
        let mut all = Vec::new();
        for requests in requests.chunks(REQUESTS_AT_ONCE) {
            let command = || self.git().args(["cat-file", "--batch-command"]);
            self.batch_processes().read_objects.request(command, requests.concat().as_bytes(), |answer| {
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

    /// Stores `content` in the repository as an object of this kind, and returns its id.
    pub(crate) fn write_object(&self, kind: ObjectKind, content: &[u8]) -> Result<Oid> {
        let file = tempfile::NamedTempFile::new().and_then(|mut file| file.write_all(content).map(|()| file));
        let file = file.cannot("write a file in", &std::env::temp_dir())?;
        self.store_file(kind, file.path())
    }

    /// Like [`Repo::write_object`], with the bytes of the file at this absolute path.
    pub(crate) fn store_file(&self, kind: ObjectKind, file: &Path) -> Result<Oid> {
        let writers = match kind {
            ObjectKind::Blob => &self.batch_processes().write_blobs,
            ObjectKind::Tree => &self.batch_processes().write_trees,
            ObjectKind::Commit => &self.batch_processes().write_commits,
        };
        let command = || self.git().args(["hash-object", "-w", "--no-filters", "--stdin-paths", "-t", kind.name()]);
        let request = [quoted(bytes_of(file)), vec![b'\n']].concat();
        Ok(Oid::from_output(&writers.request(command, &request, |answer| field(answer, b'\n'))?)?)
    }

    /// Makes a temporary directory that holds only the commit's files called `name`, such as `.gitignore`. Git, run
    /// there, follows that commit's rules instead of the checkout's.
    pub(crate) fn rule_files(&self, commit: &Oid, name: &str) -> Result<tempfile::TempDir> {
        let dir = files::scratch_dir()?;
        let files = self.tracked_files(commit)?;
        let rules: Vec<_> = files.iter().filter(|file| file.is_rule_file(name)).collect();
        for (file, blob) in rules.iter().zip(self.read_blobs(rules.iter().map(|file| &file.oid), u64::MAX)?) {
            if let Some(blob) = blob {
                files::write(&dir.path().join(&file.path), blob.content)?;
            }
        }
        Ok(dir)
    }
}
