//! A repository's tracked files, as inference looks at them.

use serde_json::Value;
use std::collections::HashSet;

/// What inference may look at.
pub struct Sources<'a> {
    /// The tracked paths.
    pub files: &'a [String],
    /// Gives the text of one of them.
    pub read: &'a dyn Fn(&str) -> Option<String>,
    /// Whether a program is installed. It decides between tools that can do the same job.
    pub has_program: &'a dyn Fn(&str) -> bool,
    /// The subfolder in which the user is.
    pub started_in: Option<&'a str>,
}

/// The files below one folder, by their paths from there.
pub(super) struct TrackedFiles<'a> {
    sources: &'a Sources<'a>,
    /// Empty for the root.
    folder: String,
    paths: Vec<&'a str>,
    index: HashSet<&'a str>,
}

impl<'a> TrackedFiles<'a> {
    pub(super) fn new(sources: &'a Sources<'a>, folder: &str) -> Self {
        let paths: Vec<_> = sources.files.iter().filter_map(|path| below(folder, path)).collect();
        Self { sources, folder: folder.to_owned(), index: paths.iter().copied().collect(), paths }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().copied()
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.index.contains(path)
    }

    pub(super) fn has_folder(&self, folder: &str) -> bool {
        self.paths().any(|file| below(folder, file).is_some())
    }

    pub(super) fn has_program(&self, program: &str) -> bool {
        (self.sources.has_program)(program)
    }

    /// The first of `paths` that is tracked.
    pub(super) fn first<'p>(&self, paths: &[&'p str]) -> Option<&'p str> {
        paths.iter().copied().find(|path| self.has(path))
    }

    /// Whether this folder's `.gitignore`, or the root's, mentions the name.
    pub(super) fn ignores(&self, name: &str) -> bool {
        let at_root = || (self.sources.read)(".gitignore").is_some_and(|text| text.contains(name));
        self.text(".gitignore").contains(name) || (!self.folder.is_empty() && at_root())
    }

    /// A file's text. Empty for a file that is not tracked, or cannot be read.
    pub(super) fn text(&self, path: &str) -> String {
        if self.has(path) { (self.sources.read)(&join(&self.folder, path)).unwrap_or_default() } else { String::new() }
    }

    /// A parsed TOML file. Null if it is not tracked or not valid: its own tool will say what is wrong with it.
    pub(super) fn toml(&self, path: &str) -> Value {
        toml::from_str(&self.text(path)).unwrap_or_default()
    }

    /// Like [`Self::toml`], for YAML. Of several documents, the last counts.
    pub(super) fn yaml(&self, path: &str) -> Value {
        let options = serde_saphyr::options! {
            // Otherwise a workflow's key `on` would be read as `true`.
            strict_booleans: true,
            duplicate_keys: serde_saphyr::options::DuplicateKeyPolicy::LastWins,
        };
        let documents: Result<Vec<Value>, _> = serde_saphyr::from_multiple_with_options(&self.text(path), options);
        documents.unwrap_or_default().pop().unwrap_or_default()
    }
}

/// `path` as seen from `folder`, if it is that folder or below it. The root is the empty path.
pub(super) fn below<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub(super) fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.is_empty() { format!("{folder}{path}") } else { format!("{folder}/{path}") }
}

/// The items of a list. Any other value but null is a list of one.
pub(super) fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        value => std::slice::from_ref(value),
    }
}

pub(super) fn strings(value: &Value) -> impl Iterator<Item = &str> {
    items(value).iter().filter_map(Value::as_str)
}

/// The entries of a table. Any other value has none.
pub(super) fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// A value as text, without quotes around a string. Empty for null.
pub(super) fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        value => value.to_string(),
    }
}
