//! Reads files for the tamper guard, with few git processes and bounded memory. It reads ahead, because the guard asks
//! for changed files in order.

use crate::files::path_text;
use greenrail_git::{self as git, Blob, FileKind, Repo};
use greenrail_languages::tamper::Side;
use greenrail_types::ids::Oid;
use std::collections::HashMap;

/// How many changed files one git process reads, and how much of each. A longer one is read by itself.
const BATCH_FILES: usize = 64;
const BATCH_FILE_BYTES: u64 = 256 << 10;

pub(super) struct FileReader<'a> {
    repo: &'a Repo,
    /// The commits before and after the change.
    commits: [&'a Oid; 2],
    changes: &'a [git::FileChange],
    positions: HashMap<String, usize>,
    limit: u64,
    batch: HashMap<&'a Oid, Option<Blob>>,
    unchanged: HashMap<(Side, String), Option<String>>,
}

impl<'a> FileReader<'a> {
    pub(super) fn new(repo: &'a Repo, commits: [&'a Oid; 2], changes: &'a [git::FileChange], limit: u64) -> Self {
        let positions = changes.iter().enumerate().map(|(at, change)| (path_text(&change.path), at)).collect();
        Self { repo, commits, changes, positions, limit, batch: HashMap::new(), unchanged: HashMap::new() }
    }

    pub(super) fn read(&mut self, side: Side, path: &str) -> git::Result<Option<String>> {
        let Some(&at) = self.positions.get(path) else { return self.read_unchanged(side, path) };
        let change = &self.changes[at];
        let blob = if side == Side::Before { &change.old_blob } else { &change.new_blob };
        let Some(oid) = blob else { return Ok(None) };
        if change.kind == FileKind::Gitlink {
            return Ok(None);
        }
        if !self.batch.contains_key(oid) {
            let next = self.changes[at..].iter().take(BATCH_FILES).filter(|change| change.kind != FileKind::Gitlink);
            let oids: Vec<&Oid> = next.flat_map(|change| change.old_blob.iter().chain(&change.new_blob)).collect();
            let blobs = self.repo.read_blobs(oids.iter().copied(), BATCH_FILE_BYTES)?;
            self.batch = oids.into_iter().zip(blobs).collect();
        }
        Ok(match self.batch.get(oid).and_then(Option::as_ref) {
            Some(blob) if !blob.is_whole() => {
                self.repo.read_blobs([oid], self.limit)?.iter().flatten().map(text).next()
            }
            blob => blob.map(text),
        })
    }

    fn read_unchanged(&mut self, side: Side, path: &str) -> git::Result<Option<String>> {
        let key = (side, path.to_owned());
        if let Some(known) = self.unchanged.get(&key) {
            return Ok(known.clone());
        }
        let commit = self.commits[usize::from(side == Side::After)];
        let found = self.repo.read_files(commit, &[path], self.limit)?.iter().flatten().map(text).next();
        self.unchanged.insert(key, found.clone());
        Ok(found)
    }
}

fn text(blob: &Blob) -> String {
    String::from_utf8_lossy(&blob.content).into_owned()
}
