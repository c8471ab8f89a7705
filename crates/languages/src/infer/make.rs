//! Infers a check from a Makefile's `test` or `check` target.

use super::{
    inferred::{Inferred, argv},
    tree::TrackedFiles,
};
use crate::makefile::{self, Makefile};

pub(super) fn infer(tree: &TrackedFiles, found: &mut Inferred) {
    let Some(name) = tree.first(&makefile::NAMES) else { return };
    let file = Makefile::parse(&tree.text(name));
    let Some(target) = ["test", "check"].into_iter().find(|target| !file.commands(target).is_empty()) else { return };
    // If a folder has the target's name, make takes the target for up to date and passes without running anything. `-B`
    // forces it to run.
    let is_shadowed = !file.is_phony(target) && tree.has_folder(target);
    found.add_tests("make", argv(&format!("make {}{target}", if is_shadowed { "-B " } else { "" })));
    found.add_note(format!("{name} has a `{target}` target."));
}
