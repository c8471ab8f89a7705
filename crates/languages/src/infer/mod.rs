//! A repository's checks and set-up, worked out from its tracked files.
//!
//! What is inferred has to work in a fresh copy of the tree that may write only to itself and to download caches.

mod compiled;
mod inferred;
mod make;
mod node;
mod python;
mod render;
#[cfg(test)]
mod tests;
mod tree;

pub use inferred::Inferred;

use tree::TrackedFiles;

/// Looks at the projects at the repository's root. `files` are the tracked paths, and `read` gives one's text.
pub fn infer(read: &dyn Fn(&str) -> Option<String>, files: &[String]) -> Inferred {
    let tree = TrackedFiles { read, files };
    let mut found = Inferred::default();
    compiled::cargo(&tree, &mut found);
    compiled::go(&tree, &mut found);
    compiled::java(&tree, &mut found);
    node::infer(&tree, &mut found);
    // Without a Python manifest, Python tests may be a minor part of the project. Then a Makefile's target is the
    // better guess, and Python comes last.
    let has_python_project = python::is_project(&tree);
    if has_python_project {
        python::infer(&tree, &mut found);
    }
    if found.checks.is_empty() {
        make::infer(&tree, &mut found);
    }
    if found.checks.is_empty() && !has_python_project {
        python::infer(&tree, &mut found);
    }
    if found.checks.is_empty() {
        found.add_note("No tests were found at the repository's root. Name a check with --check or [[checks]].");
    }
    if [".env.example", ".env.sample", ".env.template"].iter().any(|it| tree.has(it)) && !tree.has(".env") {
        found.copy_hints.push(".env".into());
    }
    found
}
