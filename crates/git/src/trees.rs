//! Writes a tree that differs from another in a few files. Only the directories above those files are read and written,
//! so the cost does not grow with the repository.

use std::{collections::BTreeMap, path::Path};

use crate::{
    Error, Mode, Repo, Result,
    git_text::{bytes_of, split_once},
    object_types::{ModeAndOid, ObjectKind},
};
use greenrail_types::ids::Oid;

/// The mode of a directory in a tree object.
const DIRECTORY_MODE: &[u8] = b"40000";

/// A path and its new entry, or `None` to remove the path.
pub(crate) type Edit<'a> = (&'a [u8], Option<ModeAndOid>);

/// The mode and the id of each entry of a tree object, by name. A directory's name ends with `/`, which makes the map
/// sort as git does.
type Directory = BTreeMap<Vec<u8>, (Vec<u8>, Oid)>;

impl Repo {
    /// A copy of `tree` in which these paths hold this content. `None` removes a path.
    pub fn with_files<'a>(
        &self,
        tree: &Oid,
        files: impl IntoIterator<Item = (&'a Path, Option<&'a [u8]>)>,
    ) -> Result<Oid> {
        let mut edits = BTreeMap::new();
        for (path, content) in files {
            let blob = content.map(|content| self.write_object(ObjectKind::Blob, content)).transpose()?;
            edits.insert(bytes_of(path), blob.map(|blob| (Mode::File, blob)));
        }
        self.edit_tree(tree, &Vec::from_iter(edits))
    }

    /// Writes a copy of `tree` with `edits` applied, and returns its id. `edits` must be sorted by path.
    pub(crate) fn edit_tree(&self, tree: &Oid, edits: &[Edit<'_>]) -> Result<Oid> {
        let tree = self.tree_of(tree)?;
        if edits.is_empty() { Ok(tree) } else { self.write_directory(&self.edit_directory(Some(&tree), edits, 0)?) }
    }

    /// Applies the edits to one directory, and writes the changed directories under it. The first `depth` bytes of each
    /// path are this directory's own path.
    fn edit_directory(&self, tree: Option<&Oid>, edits: &[Edit<'_>], depth: usize) -> Result<Directory> {
        let mut directory = match tree {
            Some(tree) => self.read_directory(tree)?,
            None => Directory::new(),
        };
        for group in edits.chunk_by(|one, other| first_name(&one.0[depth..]) == first_name(&other.0[depth..])) {
            let (path, entry) = &group[0];
            let name = first_name(&path[depth..]);
            let old = directory.remove(name);
            if name.ends_with(b"/") {
                let inner = self.edit_directory(old.as_ref().map(|(_, tree)| tree), group, depth + name.len())?;
                if !inner.is_empty() {
                    directory.insert(name.to_vec(), (DIRECTORY_MODE.to_vec(), self.write_directory(&inner)?));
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
            let end: &[u8] = if mode.ends_with(DIRECTORY_MODE) { b"/" } else { b"" };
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
                return Err(Error::FileAndDirectory { name: String::from_utf8_lossy(name).into_owned() });
            }
            content.extend([mode, &b" "[..], bare.unwrap_or(name), b"\0"].concat());
            content.extend(oid.raw());
        }
        self.write_object(ObjectKind::Tree, &content)
    }
}

/// The first component of `path`, with its trailing `/` if it is a directory.
pub(crate) fn first_name(path: &[u8]) -> &[u8] {
    path.split_inclusive(|&byte| byte == b'/').next().unwrap_or_default()
}
