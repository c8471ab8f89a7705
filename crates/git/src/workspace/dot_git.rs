//! Builds the disposable `.git` folder inside a workspace, so that agents and build tools can run git there. It borrows
//! the user's objects and has refs of its own. greenrail itself never runs git through it.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use crate::{
    Repo, Result,
    error::IoContext,
    files,
    git_text::{bytes_of, quoted},
};
use greenrail_types::ids::Oid;

/// The fixed part of the folder's `config`. It turns off whatever would outlive a call (background work), ask for a key
/// (signing), or drop the user's objects (`gc`).
const FIXED_CONFIG: &str = "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tfsmonitor = false\n\
                     \tsparseCheckout = false\n\tsplitIndex = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n\
                     [commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n";

/// The settings that are copied from the user's configuration, so that `git status` agrees with greenrail about the
/// files, and `git commit` works.
const COPIED_SETTINGS: &[(&str, &str)] = &[
    ("core", "autocrlf"),
    ("core", "eol"),
    ("core", "excludesfile"),
    ("core", "filemode"),
    ("core", "ignorecase"),
    ("core", "precomposeunicode"),
    ("core", "symlinks"),
    ("extensions", "objectformat"),
    ("user", "email"),
    ("user", "name"),
];

/// The directories of the `.git` folder. Installers such as `pre-commit install` expect `hooks` to exist.
const DIRECTORIES: [&str; 7] = ["", "hooks", "info", "objects", "objects/info", "refs", "refs/heads"];

/// Empties the `.git` folder, but keeps or creates its directories. Removing a directory costs as much as making twenty
/// files.
pub(super) fn empty(dot_git: &Path) -> Result<()> {
    for dir in DIRECTORIES.map(Path::new) {
        let path: PathBuf = dot_git.join(dir).components().collect();
        if !files::inspect(&path)?.is_some_and(|found| found.is_dir() && found.mode() & 0o700 == 0o700) {
            files::remove(&path)?;
            fs::create_dir(&path).cannot("create", &path)?;
        }
        for entry in files::entries(&path)? {
            if !DIRECTORIES.map(Path::new).contains(&&*dir.join(entry.file_name())) {
                files::remove(&entry.path())?;
            }
        }
    }
    Ok(())
}

/// Writes the files of the `.git` folder, with `head` on a branch called `work`. Call [`empty`] first.
pub(super) fn fill(repo: &Repo, dot_git: &Path, head: &Oid, index: &Path) -> Result<()> {
    files::write(&dot_git.join("refs/heads/work"), format!("{head}\n"))?;
    files::write(&dot_git.join("HEAD"), "ref: refs/heads/work\n")?;
    files::write(&dot_git.join("config"), config(repo))?;
    files::write(&dot_git.join("packed-refs"), repo.packed_tags()?)?;
    files::write(&dot_git.join("objects/info/alternates"), alternate(&repo.objects_dir()))?;
    for name in ["shallow", "info/exclude", "info/attributes"] {
        if let Some(content) = files::read_if_there(&repo.common_dir().join(name))? {
            files::write(&dot_git.join(name), content)?;
        }
    }
    files::copy_index(index, &dot_git.join("index")).cannot("copy", index)
}

fn config(repo: &Repo) -> Vec<u8> {
    let mut text = FIXED_CONFIG.as_bytes().to_vec();
    let mut set = |section: &[u8], name: &str, value: &[u8]| {
        text.extend([b"[", section, b"]\n\t", name.as_bytes(), b" = ", &quoted(value), b"\n"].concat());
    };
    for (section, name) in COPIED_SETTINGS {
        if let Some(value) = repo.config().get(&format!("{section}.{name}")) {
            set(section.as_bytes(), name, value.as_bytes());
        }
    }
    for section in ["filter", "diff"] {
        for (driver, name, value) in repo.config().section(section) {
            let value = match (section, name) {
                ("filter", "required") => value.into(),
                // Git LFS finds the user's files through the alternates, and needs a storage that it can write to.
                ("filter", "clean" | "smudge" | "process") if driver == "lfs" => value.into(),
                ("filter", "clean" | "smudge") => on_users_git_dir(repo, value, Percent::Expanded),
                ("filter", "process") | ("diff", "textconv") => on_users_git_dir(repo, value, Percent::Literal),
                _ => continue,
            };
            set(&[section.as_bytes(), b" ", &quoted(driver.as_bytes())].concat(), name, &value);
        }
    }
    text
}

/// What git does with a `%` in a command.
#[derive(Clone, Copy, PartialEq)]
enum Percent {
    Expanded,
    Literal,
}

/// Wraps the command of a filter or a diff driver so that it sees the user's git directory, as it does in a reset and a
/// snapshot. Filters such as git-crypt keep their key or their settings there.
fn on_users_git_dir(repo: &Repo, command: &str, percent: Percent) -> Vec<u8> {
    // An empty command turns the driver off.
    if command.is_empty() {
        return Vec::new();
    }
    let mut script = br#"export GIT_INDEX_FILE="$PWD/.git/index" GIT_WORK_TREE="$PWD" GIT_DIR='"#.to_vec();
    for &byte in bytes_of(repo.git_dir()) {
        match byte {
            b'\'' => script.extend(br"'\''"),
            b'%' if percent == Percent::Expanded => script.extend(b"%%"),
            _ => script.push(byte),
        }
    }
    script.extend([b"'; ", command.as_bytes()].concat());
    script
}

/// The content of `objects/info/alternates`. The path is quoted only if it must be, because other git libraries do not
/// read the quoted form.
fn alternate(objects: &Path) -> Vec<u8> {
    let path = bytes_of(objects);
    let mut line = if path.contains(&b'\n') { quoted(path) } else { path.to_vec() };
    line.push(b'\n');
    line
}
