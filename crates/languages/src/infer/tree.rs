//! A repository's tracked files, as inference looks at them.

pub(super) struct TrackedFiles<'a> {
    pub(super) read: &'a dyn Fn(&str) -> Option<String>,
    pub(super) files: &'a [String],
}

impl TrackedFiles<'_> {
    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.paths().any(|file| file == path)
    }

    pub(super) fn has_folder(&self, folder: &str) -> bool {
        self.paths().any(|file| file.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
    }

    /// The first of `paths` that is tracked.
    pub(super) fn first<'p>(&self, paths: &[&'p str]) -> Option<&'p str> {
        paths.iter().copied().find(|path| self.has(path))
    }

    /// A file's text. Empty for a file that is not tracked, or cannot be read.
    pub(super) fn text(&self, path: &str) -> String {
        if self.has(path) { (self.read)(path).unwrap_or_default() } else { String::new() }
    }

    /// A parsed TOML file. Null if it is not tracked or not valid: its own tool will say what is wrong with it.
    pub(super) fn toml(&self, path: &str) -> serde_json::Value {
        toml::from_str(&self.text(path)).unwrap_or_default()
    }
}
