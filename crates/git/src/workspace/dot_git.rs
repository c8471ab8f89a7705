//! Builds the disposable `.git` folder inside a workspace, so that agents and build tools can run git there. It borrows
//! the user's objects and has refs of its own. greenrail itself never runs git through it.

use std::{
    collections::BTreeSet,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use super::CheckoutAlias;
use crate::{
    Repo, Result,
    error::IoContext,
    files,
    git_text::{bytes_of, quoted},
    globs::literal_pattern,
    instruction_files::is_instruction_file,
};
use greenrail_types::{checkout::UserRefs, ids::Oid};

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

/// Where every remote pushes to. No repository can be there, and git quotes the path in its error.
const NO_PUSH: &str = "/dev/null/a-workspace-cannot-push";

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
pub(super) fn fill(
    repo: &Repo,
    alias: &CheckoutAlias,
    dot_git: &Path,
    head: &Oid,
    index: &Path,
    copied: &BTreeSet<PathBuf>,
) -> Result<()> {
    let refs = repo.user_refs()?;
    write_refs(dot_git, refs)?;
    files::write(&dot_git.join("refs/heads/work"), format!("{head}\n"))?;
    files::write(&dot_git.join("HEAD"), "ref: refs/heads/work\n")?;
    files::write(&dot_git.join("config"), config(repo, &alias.or_same(repo.git_dir()), refs))?;
    files::write(&dot_git.join("objects/info/alternates"), alternate(&alias.or_same(&repo.objects_dir())))?;
    for name in ["shallow", "info/attributes"] {
        if let Some(content) = files::read_if_there(&repo.common_dir().join(name))? {
            files::write(&dot_git.join(name), content)?;
        }
    }
    files::write(&dot_git.join("info/exclude"), excludes(repo, copied)?)?;
    files::copy_index(index, &dot_git.join("index")).cannot("copy", index)
}

/// Writes the user's refs, except those whose names would clash with the branch `work`.
fn write_refs(dot_git: &Path, refs: &UserRefs) -> Result<()> {
    let is_free = |name: &str| !Path::new(name).starts_with("refs/heads/work");
    let direct = refs.direct.iter().filter(|(name, _)| is_free(name));
    let packed: String = direct.map(|(name, object)| format!("{object} {name}\n")).collect();
    files::write(&dot_git.join("packed-refs"), packed)?;
    for (name, target) in refs.symbolic.iter().filter(|(name, _)| is_free(name)) {
        let path = dot_git.join(name);
        files::create_parent(&path)?;
        files::write(&path, format!("ref: {target}\n"))?;
    }
    Ok(())
}

/// The user's `info/exclude`, and the copied instruction files. The user's rules may not ignore those, and a check may
/// require a clean `git status`.
fn excludes(repo: &Repo, copied: &BTreeSet<PathBuf>) -> Result<Vec<u8>> {
    let mut rules = files::read_if_there(&repo.common_dir().join("info/exclude"))?.unwrap_or_default();
    for path in copied.iter().filter(|path| is_instruction_file(path)) {
        rules.extend(format!("\n/{}\n", literal_pattern(&path.to_string_lossy())).into_bytes());
    }
    Ok(rules)
}

fn config(repo: &Repo, git_dir: &Path, refs: &UserRefs) -> Vec<u8> {
    let mut text = FIXED_CONFIG.as_bytes().to_vec();
    let mut set = |section: &[u8], name: &str, value: &[u8]| {
        text.extend([b"[", section, b"]\n\t", name.as_bytes(), b" = ", &quoted(value), b"\n"].concat());
    };
    for (section, name) in COPIED_SETTINGS {
        if let Some(value) = repo.config().get(&format!("{section}.{name}")) {
            set(section.as_bytes(), name, value.as_bytes());
        }
    }
    for remote in &refs.remotes {
        let section = [b"remote ", &quoted(remote.name.as_bytes())[..]].concat();
        set(&section, "url", remote.url.as_bytes());
        set(&section, "pushurl", NO_PUSH.as_bytes());
        for refspec in &remote.fetch {
            set(&section, "fetch", refspec.as_bytes());
        }
    }
    if let Some(upstream) = &refs.upstream {
        for branch in refs.current.as_deref().into_iter().chain(["work"]).collect::<BTreeSet<_>>() {
            let section = [b"branch ", &quoted(branch.as_bytes())[..]].concat();
            set(&section, "remote", upstream.remote.as_bytes());
            set(&section, "merge", upstream.merge.as_bytes());
        }
    }
    for section in ["filter", "diff"] {
        for (driver, name, value) in repo.config().section(section) {
            let value = match (section, name) {
                ("filter", "required") => value.into(),
                // Git LFS finds the user's files through the alternates, and needs a storage that it can write to.
                ("filter", "clean" | "smudge" | "process") if driver == "lfs" => value.into(),
                ("filter", "clean" | "smudge") => on_users_git_dir(git_dir, value, Percent::Expanded),
                ("filter", "process") | ("diff", "textconv") => on_users_git_dir(git_dir, value, Percent::Literal),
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
fn on_users_git_dir(git_dir: &Path, command: &str, percent: Percent) -> Vec<u8> {
    // An empty command turns the driver off.
    if command.is_empty() {
        return Vec::new();
    }
    let mut script = br#"export GIT_INDEX_FILE="$PWD/.git/index" GIT_WORK_TREE="$PWD" GIT_DIR='"#.to_vec();
    for &byte in bytes_of(git_dir) {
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
