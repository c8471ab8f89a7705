//! The disposable `.git` inside a workspace. It serves agents and build tools; greenrail never runs git through it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::{
    Repo, Result,
    error::IoContext,
    files,
    process::{bytes_of, quoted},
};
use greenrail_types::ids::Oid;

/// Nothing that outlives a call, asks for a key, or would drop the user's objects.
const FIXED: &str = "[core]\n\trepositoryformatversion = 1\n\tbare = false\n\tfsmonitor = false\n\
                     \tsparseCheckout = false\n\tsplitIndex = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n\
                     [commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n";

/// What `git status` needs to agree with us about the files, and `git commit` to work.
const CARRIED_OVER: &[(&str, &str)] = &[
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

/// Installers such as `pre-commit install` expect `hooks`.
const DIRECTORIES: [&str; 7] = ["", "hooks", "info", "objects", "objects/info", "refs", "refs/heads"];

/// Leaves the directories of a view, and nothing in them. Removing one costs as much as making twenty files.
pub(super) fn empty(view: &Path) -> Result<()> {
    for dir in DIRECTORIES.map(Path::new) {
        let path: PathBuf = view.join(dir).components().collect();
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

/// `view` has been emptied.
pub(super) fn fill(repo: &Repo, view: &Path, head: &Oid, index: &Path) -> Result<()> {
    files::write(&view.join("refs/heads/work"), format!("{head}\n"))?;
    files::write(&view.join("HEAD"), "ref: refs/heads/work\n")?;
    files::write(&view.join("config"), config(repo))?;
    files::write(&view.join("packed-refs"), repo.packed_tags()?)?;
    files::write(&view.join("objects/info/alternates"), alternate(&repo.objects_dir()))?;
    for name in ["shallow", "info/exclude", "info/attributes"] {
        if let Some(content) = files::read_if_there(&repo.common_dir().join(name))? {
            files::write(&view.join(name), content)?;
        }
    }
    files::copy_index(index, &view.join("index")).cannot("copy", index)
}

fn config(repo: &Repo) -> Vec<u8> {
    let mut text = FIXED.as_bytes().to_vec();
    let mut set = |section: &[u8], name: &str, value: &[u8]| {
        text.extend([b"[", section, b"]\n\t", name.as_bytes(), b" = ", &quoted(value), b"\n"].concat());
    };
    for (section, name) in CARRIED_OVER {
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

/// Lets a driver's command see the user's git directory, as it does in a reset and a snapshot. Filters such as
/// git-crypt keep their key or their settings there.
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

/// Quoted only where it must be, since other git libraries do not read the quoted form.
fn alternate(objects: &Path) -> Vec<u8> {
    let path = bytes_of(objects);
    let mut line = if path.contains(&b'\n') { quoted(path) } else { path.to_vec() };
    line.push(b'\n');
    line
}
