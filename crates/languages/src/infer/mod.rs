//! A repository's checks and set-up, worked out from its tracked files.
//!
//! What is inferred has to work in a fresh copy of the tree that may write only to itself and to download caches.

mod compiled;
mod node;
mod python;
mod render;
#[cfg(test)]
mod tests;

use crate::makefile::{self, Makefile};
use greenrail_types::check::{Argv, Check};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inferred {
    pub checks: Vec<Check>,
    pub setup: Vec<Argv>,
    /// The files that set-up reads.
    pub setup_inputs: Vec<String>,
    pub keep: Vec<String>,
    /// Ignored files that the project seems to need. They may hold secrets, so only the user adds them to `copy`.
    pub copy_hints: Vec<String>,
    /// For `[workspace]`, where `${NAME}` stands for a variable.
    pub env: BTreeMap<String, String>,
    /// What was found and why, a sentence each.
    pub notes: Vec<String>,
}

/// Looks at the projects at the repository's root. `files` are the tracked paths, and `read` gives one's text.
pub fn infer(read: &dyn Fn(&str) -> Option<String>, files: &[String]) -> Inferred {
    let tree = Tree { read, files };
    let mut found = Inferred::default();
    compiled::cargo(&tree, &mut found);
    compiled::go(&tree, &mut found);
    compiled::java(&tree, &mut found);
    node::infer(&tree, &mut found);
    // Python tests with no manifest may be a side show, which a Makefile knows better how to run.
    let has_python_project = python::is_project(&tree);
    if has_python_project {
        python::infer(&tree, &mut found);
    }
    if found.checks.is_empty() {
        make(&tree, &mut found);
    }
    if found.checks.is_empty() && !has_python_project {
        python::infer(&tree, &mut found);
    }
    if found.checks.is_empty() {
        found.note("No tests were found at the repository's root. Name a check with --check or [[checks]].");
    }
    if [".env.example", ".env.sample", ".env.template"].iter().any(|it| tree.has(it)) && !tree.has(".env") {
        found.copy_hints.push(".env".into());
    }
    found
}

fn make(tree: &Tree, found: &mut Inferred) {
    let Some(name) = tree.first(&makefile::NAMES) else { return };
    let file = Makefile::parse(&tree.text(name));
    let Some(target) = ["test", "check"].into_iter().find(|target| !file.commands(target).is_empty()) else { return };
    // make would take a folder of that name for the finished target, and pass without running anything.
    let is_shadowed = !file.is_phony(target) && tree.has_folder(target);
    found.check("make", argv(&format!("make {}{target}", if is_shadowed { "-B " } else { "" })));
    found.note(format!("{name} has a `{target}` target."));
}

struct Tree<'a> {
    read: &'a dyn Fn(&str) -> Option<String>,
    files: &'a [String],
}

impl Tree<'_> {
    fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(String::as_str)
    }

    fn has(&self, path: &str) -> bool {
        self.paths().any(|file| file == path)
    }

    fn has_folder(&self, folder: &str) -> bool {
        self.paths().any(|file| file.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/')))
    }

    fn first<'p>(&self, paths: &[&'p str]) -> Option<&'p str> {
        paths.iter().copied().find(|path| self.has(path))
    }

    /// Empty for a file that is not tracked.
    fn text(&self, path: &str) -> String {
        self.has(path).then(|| (self.read)(path)).flatten().unwrap_or_default()
    }

    /// Null for a file that is not tracked or not valid; its own tool will say what is wrong with it.
    fn toml(&self, path: &str) -> serde_json::Value {
        toml::from_str(&self.text(path)).unwrap_or_default()
    }
}

impl Inferred {
    fn check(&mut self, name: &str, command: Argv) {
        self.checks.push(Check { name: name.into(), ..Check::new(command) });
    }

    fn note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Only an ignored folder can be kept, and one that is not ignored is easily committed.
    fn keep_folder(&mut self, tree: &Tree, folder: &str) {
        self.keep.push(folder.into());
        if !tree.text(".gitignore").contains(folder) {
            self.note(format!(
                ".gitignore does not name `{folder}`. Add it, so that it is reused and never committed."
            ));
        }
    }
}

/// For commands of our own, whose words hold no spaces.
fn argv(command: &str) -> Argv {
    Argv(command.split(' ').map(String::from).collect())
}
