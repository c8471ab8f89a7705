//! Finds the files of a checkout that a user's own words name, and that git neither tracks nor ignores.

use crate::files::{entries, path_text};
use greenrail_exec::env::is_sensitive;
use greenrail_git::Repo;
use greenrail_types::ids::Oid;
use regex::Regex;
use std::{
    collections::BTreeSet,
    path::{Component, Path, PathBuf},
    sync::LazyLock,
};

static CREDENTIAL_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let names = r"(?xi) ^\.env | \.(env|pem|key|p12|pfx|jks|keystore|kdbx|tfvars|tfstate)$
        | ^[._](npmrc|netrc|pypirc|pgpass|htpasswd|git-credentials)$ | ^id_(rsa|dsa|ecdsa|ed25519) | kubeconfig
        | (^|[._-])(credentials?|secrets?|tokens?|passwords?|keys?|auth)(\.(json|ya?ml|toml|ini|txt|csv|properties))?$";
    Regex::new(names).expect("a valid pattern")
});
/// A setting in any usual syntax, whose value has a digit. Prose and code that only speak of a password have none.
static SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"([\w.-]+)["']?[ \t]*[:=][ \t]*["']?([^\s"',(]*\d[^\s"',(]*)"#).expect("a valid pattern")
});

/// Paths from the root of the checkout. `folder` is where the user is in it. A folder with nothing tracked in it
/// stands for its files.
pub(crate) fn find(words: &str, repo: &Repo, base: &Oid, folder: &Path) -> greenrail_git::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for dir in BTreeSet::from([folder, repo.root()]) {
        found.extend(paths_in(words).map(|name| dir.join(name)).filter(|path| path.is_file()));
        add_entries_named(words, dir, "", &mut found);
    }
    let mut named: BTreeSet<_> = found.iter().filter_map(|path| plain_path(repo.root(), path)).collect();
    if !named.is_empty() {
        for path in repo.tracked_files(base)?.iter().flat_map(|file| file.path.ancestors()) {
            named.remove(path);
        }
    }
    if named.is_empty() {
        return Ok(Vec::new());
    }
    Ok(repo.untracked_files()?.into_iter().filter(|path| path.ancestors().any(|it| named.contains(it))).collect())
}

/// A goal may name such a file only to say that it must be left alone.
pub(crate) fn holds_credentials(path: &Path, content: &[u8]) -> bool {
    let text = String::from_utf8_lossy(content);
    path.file_name().is_some_and(|name| CREDENTIAL_NAME.is_match(&path_text(name)))
        || text.contains("PRIVATE KEY-----")
        || SETTING.captures_iter(&text).any(|it| is_sensitive(&it[1], &it[2], |_| None))
}

/// What may be a path in a text: a word with a slash in it, or whatever stands in quotes.
fn paths_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`()[]<>,;*:#@".contains(c));
    let words = words.map(|word| word.trim_end_matches(['.', '!', '?'])).filter(|word| word.contains('/'));
    let quoted = ['"', '`', '\''].into_iter().flat_map(|mark| text.split(mark).skip(1));
    words.chain(quoted).filter(|name| (1..256).contains(&name.len()))
}

/// Looks for the names of a folder's entries in the text, since a name may have spaces in it and none around it.
fn add_entries_named(text: &str, dir: &Path, prefix: &str, found: &mut Vec<PathBuf>) {
    for path in entries(dir) {
        let name = format!("{prefix}{}", path.file_name().map(path_text).unwrap_or_default());
        if !text.contains(&name) {
            continue;
        }
        let folder = format!("{name}/");
        if text.contains(&folder) {
            add_entries_named(text, &path, &folder, found);
        }
        let is_plain_word = name.chars().all(|letter| letter.is_ascii_lowercase());
        if stands_in(text, &folder) || (path.is_file() && !is_plain_word && stands_in(text, &name)) {
            found.push(path);
        }
    }
}

/// Whether the name is in the text, and not as a part of a longer one.
fn stands_in(text: &str, name: &str) -> bool {
    let is_of_a_name = |letter: char| letter.is_ascii_alphanumeric() || "_-/".contains(letter);
    text.match_indices(name).any(|(at, _)| {
        let after = &text[at + name.len()..];
        let goes_on = after.trim_start_matches('.').starts_with(is_of_a_name)
            || (name.ends_with('/') && after.starts_with(char::is_alphanumeric));
        !goes_on && !text[..at].trim_end_matches('.').ends_with(is_of_a_name)
    })
}

/// The path from `root`, without `.` and `..`. `None` if it leads outside.
fn plain_path(root: &Path, path: &Path) -> Option<PathBuf> {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == Component::ParentDir {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    Some(plain.strip_prefix(root).ok()?.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_told_by_name_or_content() {
        for name in [".env.local", "prod.env", ".npmrc", "credentials.json", "aws-keys.csv", "id_ed25519", "token"] {
            assert!(holds_credentials(Path::new(name), b""), "{name}");
        }
        for content in ["{\"api_key\": \"4eC39HqLyjWDarjt\"}", "db: postgres://app:s3cr3t@db.example.com/app"] {
            assert!(holds_credentials(Path::new("local.conf"), content.as_bytes()), "{content}");
        }
        for name in ["environment.md", "auth.md", "tokens.py", "monkeys.json"] {
            assert!(!holds_credentials(Path::new(name), b"password: at least 8 letters\ntoken = next(a1)"), "{name}");
        }
    }
}
