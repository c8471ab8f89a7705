//! Changes a private index file with `git update-index`, in order to build a tree from it. The user's index is never
//! changed.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use crate::{
    Result, files,
    git_text::{bytes_of, nul_records, path_from, path_list},
    object_types::ModeAndOid,
    process::Git,
};

/// Adds these entries to the index, or replaces those at the same paths.
pub(crate) fn put_entries<'a>(
    git: Git<'_>,
    entries: impl IntoIterator<Item = (&'a Path, &'a ModeAndOid)>,
) -> Result<()> {
    let mut input = Vec::new();
    for (path, (mode, oid)) in entries {
        input.extend_from_slice(format!("{} {oid}\t", mode.octal()).as_bytes());
        input.extend_from_slice(bytes_of(path));
        input.push(0);
    }
    update(git, &["--index-info"], input)
}

/// Removes these paths from the index. The files on disk stay.
pub(crate) fn drop_entries<P: AsRef<Path>>(git: Git<'_>, paths: impl IntoIterator<Item = P>) -> Result<()> {
    update(git, &["--force-remove", "--stdin"], path_list(paths))
}

/// Updates the index entries of these paths from the files under `root`. A path at which git can store nothing, such as
/// a socket or a directory, counts as removed.
pub(crate) fn update_from_disk<'a>(git: impl Fn() -> Git<'a>, root: &Path, paths: &[PathBuf]) -> Result<()> {
    let mut present = Vec::new();
    let mut gone = Vec::new();
    for path in paths {
        match files::inspect_within(root, path)? {
            Some(found) if files::is_file_or_link(&found) => present.push(path),
            _ => gone.push(path),
        }
    }
    drop_entries(git(), gone)?;
    update(git(), &["--add", "--replace", "--stdin"], path_list(present))
}

fn update(git: Git<'_>, options: &[&str], input: Vec<u8>) -> Result<()> {
    if !input.is_empty() {
        git.args(["update-index", "-z"]).args(options).input(input).run()?;
    }
    Ok(())
}

/// Those of `paths` that are ignored by the `.gitignore` rules of the command's work tree.
pub(crate) fn ignored<P: AsRef<Path>>(git: Git<'_>, paths: impl IntoIterator<Item = P>) -> Result<HashSet<PathBuf>> {
    // `./` keeps a leading colon from being read as pathspec magic.
    let input = path_list(paths.into_iter().map(|path| Path::new(".").join(path)));
    if input.is_empty() {
        return Ok(HashSet::new());
    }
    let found = git.args(["check-ignore", "-z", "--no-index", "--stdin"]).input(input).query()?.unwrap_or_default();
    Ok(nul_records(&found).map(|path| path_from(path.strip_prefix(b"./").unwrap_or(path))).collect())
}
