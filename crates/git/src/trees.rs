//! Writing a tree that differs from another in a few files. Only the directories above those are read and written.

use std::collections::BTreeMap;

use crate::{Error, Repo, Result, index::Entry, objects::Kind, process::split_once};
use greenrail_types::ids::Oid;

const DIRECTORY: &[u8] = b"40000";

/// A path, and what it is to hold.
pub(crate) type Edit<'a> = (&'a [u8], Option<Entry>);

/// Modes and ids by name. A directory's name ends with `/`, which gives git's order.
type Directory = BTreeMap<Vec<u8>, (Vec<u8>, Oid)>;

impl Repo {
    /// `edits` are sorted by path.
    pub(crate) fn edit_tree(&self, tree: &Oid, edits: &[Edit<'_>]) -> Result<Oid> {
        let tree = self.tree_of(tree)?;
        if edits.is_empty() { Ok(tree) } else { self.write_directory(&self.edited(Some(&tree), edits, 0)?) }
    }

    /// The first `depth` bytes of each path name this directory.
    fn edited(&self, tree: Option<&Oid>, edits: &[Edit<'_>], depth: usize) -> Result<Directory> {
        let mut directory = tree.map(|tree| self.read_directory(tree)).transpose()?.unwrap_or_default();
        for group in edits.chunk_by(|one, other| first_name(&one.0[depth..]) == first_name(&other.0[depth..])) {
            let (path, entry) = &group[0];
            let name = first_name(&path[depth..]);
            let old = directory.remove(name);
            if name.ends_with(b"/") {
                let inner = self.edited(old.as_ref().map(|(_, tree)| tree), group, depth + name.len())?;
                if !inner.is_empty() {
                    directory.insert(name.to_vec(), (DIRECTORY.to_vec(), self.write_directory(&inner)?));
                }
            } else if let Some((mode, oid)) = entry {
                directory.insert(name.to_vec(), (mode.octal().into(), oid.clone()));
            }
        }
        Ok(directory)
    }

    fn read_directory(&self, tree: &Oid) -> Result<Directory> {
        let read = self.read_blobs([tree], u64::MAX)?.pop().flatten();
        let content = read.ok_or_else(|| Error::UnknownRevision { rev: tree.to_string() })?.content;
        let mut directory = Directory::new();
        let mut rest = &content[..];
        while !rest.is_empty() {
            let entry = split_once(rest, 0)
                .and_then(|(head, tail)| split_once(head, b' ').zip(tail.split_at_checked(tree.raw_len())));
            let ((mode, name), (id, tail)) = entry.ok_or_else(|| Error::unexpected("cat-file", rest))?;
            let end: &[u8] = if mode.ends_with(DIRECTORY) { b"/" } else { b"" };
            directory.insert([name, end].concat(), (mode.to_vec(), Oid::from_raw(id)));
            rest = tail;
        }
        Ok(directory)
    }

    fn write_directory(&self, directory: &Directory) -> Result<Oid> {
        let mut content = Vec::new();
        for (name, (mode, oid)) in directory {
            let bare = name.strip_suffix(b"/");
            if bare.is_some_and(|bare| directory.contains_key(bare)) {
                let detail = format!("{} would be a file and a directory", String::from_utf8_lossy(name));
                return Err(Error::Git { command: "hash-object".into(), detail });
            }
            content.extend([mode, &b" "[..], bare.unwrap_or(name), b"\0"].concat());
            content.extend(oid.raw());
        }
        self.write_object(Kind::Tree, &content)
    }
}

/// With its `/`, if it is a directory's.
pub(crate) fn first_name(path: &[u8]) -> &[u8] {
    path.split_inclusive(|&byte| byte == b'/').next().unwrap_or_default()
}
