//! Finds the `.env` files that calls do not get: those around the checkout, and the uncopied ones inside it.

use super::{files::read_text, places};
use crate::{
    dotenv,
    files::{entries, path_text},
    log::OrLog,
};
use greenrail_exec::env::{self, Variables};
use greenrail_git::Repo;
use std::path::{Path, PathBuf};

/// A file with one of these in its name is committed as a pattern, and holds no secret.
const SAMPLES: &[&str] = &["example", "sample", "template", "dist", "defaults", "schema"];
/// No test should have these, so nobody is asked about them.
const NOT_FOR_TESTS: &[&str] = &["prod", "stag", "envrc"];
const PACKAGE_FOLDERS: &[&str] = &["node_modules", "target", "vendor", "venv", "build", "dist"];
/// As deep as `services/api/.env`.
const DEPTH: usize = 2;

fn name(path: &Path) -> String {
    path.file_name().map(path_text).unwrap_or_default()
}

fn is_private_dotenv(name: &str) -> bool {
    let is_dotenv = name.starts_with(".env.") || name.ends_with(".env") || [".envrc", ".dev.vars"].contains(&name);
    is_dotenv && !name.split('.').any(|part| SAMPLES.contains(&part))
}

/// Those in the home folder, in the folders above the checkout, and at the top of the folders beside it.
pub(crate) fn around(checkout: &Path, user: &Variables) -> Vec<PathBuf> {
    let beside = checkout.parent().into_iter().flat_map(entries).filter(|dir| dir != checkout && dir.is_dir());
    let above = checkout.ancestors().skip(1).chain(places::home(user)).map(Path::to_owned);
    let mut found = Vec::new();
    above.chain(beside).for_each(|dir| collect(&dir, 0, &mut found));
    found
}

/// Those near the top of the checkout.
pub(crate) fn inside(checkout: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    collect(checkout, DEPTH, &mut found);
    found
}

/// An ignored `.env` file of the checkout that `copy` does not name.
#[derive(Clone)]
pub(crate) struct Uncopied {
    /// Relative to the checkout.
    pub path: String,
    /// The variables to which it gives a value.
    pub names: Vec<String>,
}

/// This starts git only if there is such a file.
pub(crate) fn uncopied(repo: &Repo, copy: &[String]) -> Vec<Uncopied> {
    let mut found = inside(repo.root());
    found.retain(|path| !NOT_FOR_TESTS.iter().any(|part| name(path).contains(part)));
    let relative = found.iter().filter_map(|path| path.strip_prefix(repo.root()).ok());
    let patterns: Vec<_> = relative.map(|path| globset::escape(&path_text(path))).collect();
    let mut ignored = dotenv::find(repo, &patterns).or_log("list the ignored .env files").unwrap_or_default();
    if !ignored.is_empty() {
        let copied = dotenv::find(repo, copy).or_log("list the copied .env files").unwrap_or_default();
        ignored.retain(|path| !copied.contains(path));
    }
    let read = |path: String| {
        let text = read_text(&repo.root().join(&path))?;
        let assigned = env::dotenv(&text).into_iter().filter(|(_, name, value)| !name.is_empty() && !value.is_empty());
        Some(Uncopied { path, names: assigned.map(|(_, name, _)| name.to_owned()).collect() })
    };
    ignored.into_iter().filter_map(read).collect()
}

fn collect(dir: &Path, depth: usize, found: &mut Vec<PathBuf>) {
    for entry in greenrail_os::entries_if_readable(dir) {
        let name = entry.file_name();
        let name = name.to_string_lossy();
        if is_private_dotenv(&name) && entry.path().is_file() {
            found.push(entry.path());
        } else if depth > 0 && !name.starts_with('.') && !PACKAGE_FOLDERS.contains(&&*name) && entry.path().is_dir() {
            collect(&entry.path(), depth - 1, found);
        }
    }
}
