//! Follows a check's shell scripts to the scripts that they call, as they were before the change.
//!
//! A check's script may well run the code under test, which a change is meant to edit. So a file that it calls counts
//! only if its path says that it is for checking, or if it starts a test runner, a linter or a test file.

use super::{
    read::{Read, Side},
    runners,
    scripts::{CheckScripts, Script},
};
use crate::{
    files::{extension, pattern},
    shell::resolve,
};
use greenrail_types::{
    check::{Argv, Check},
    snapshot::{Change, ChangeStatus},
};
use regex::{NoExpand, Regex};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

/// Scripts within scripts are followed this far.
const MAX_DEPTH: usize = 32;

/// What one script does.
#[derive(Default)]
struct Followed {
    is_checking: bool,
    /// The scripts that it calls and that are part of the checking.
    calls: Vec<String>,
    /// The files in which the change alters a package script or a make target that it checks with.
    changed_entries: Vec<String>,
}

/// The files that are part of the checking below the checks' own scripts, and that the change edits or deletes.
pub(super) fn edited_scripts(direct: &CheckScripts, changes: &[Change], read: &mut Read) -> BTreeSet<String> {
    let mut follower = Follower { followed: BTreeMap::new(), changes, read };
    let mut pending = Vec::new();
    for (path, script) in direct.scripts() {
        follower.follow(path, script, 0);
        pending.push(path.to_owned());
    }
    let mut called = BTreeSet::new();
    let mut edited = BTreeSet::new();
    while let Some(path) = pending.pop() {
        let Some(followed) = follower.followed.remove(&path) else { continue };
        edited.extend(followed.changed_entries);
        called.extend(followed.calls.iter().cloned());
        pending.extend(followed.calls);
    }
    let existing = changes.iter().filter(|change| change.status != ChangeStatus::Added);
    edited.extend(existing.map(|change| &change.path).filter(|path| called.contains(*path)).cloned());
    edited
}

struct Follower<'a, 'r> {
    followed: BTreeMap<String, Followed>,
    changes: &'a [Change],
    read: &'a mut Read<'r>,
}

impl Follower<'_, '_> {
    /// Returns whether the script is part of the checking.
    fn follow(&mut self, path: &str, script: &Script, depth: usize) -> bool {
        if let Some(known) = self.followed.get(path) {
            return known.is_checking;
        }
        let is_checking = runners::is_named_for_checking(path);
        // This entry ends a loop of scripts that call each other.
        self.followed.insert(path.to_owned(), Followed { is_checking, ..Followed::default() });
        let Some(text) = (self.read)(Side::Before, path) else { return is_checking };
        let mut followed = if depth < MAX_DEPTH && (script.is_for_shell || is_shell_script(path, &text)) {
            self.follow_shell(path, &text, &script.dir, depth)
        } else {
            Followed { is_checking: runners::text_starts_checks(&text), ..Followed::default() }
        };
        followed.is_checking |= is_checking;
        let is_checking = followed.is_checking;
        self.followed.insert(path.to_owned(), followed);
        is_checking
    }

    fn follow_shell(&mut self, path: &str, text: &str, dir: &str, depth: usize) -> Followed {
        static OWN_FOLDER: LazyLock<Regex> = LazyLock::new(|| {
            pattern(r"\$\(dirname [^()]*(\$\([^()]*\)[^()]*)?\)|`dirname [^`]*`|\$\{(0|BASH_SOURCE[^%}]*)%/\*\}")
        });
        let folder = resolve(path, "..").unwrap_or_default();
        let to_root = "../".repeat(dir.split('/').filter(|part| !part.is_empty()).count());
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        let text = text.replace("$(git rev-parse --show-toplevel)", &format!("./{to_root}"));
        let text = OWN_FOLDER.replace_all(&text, NoExpand(&format!("./{to_root}{folder}")));
        let command = Argv(vec!["sh".to_owned(), "-c".to_owned(), text.into_owned()]);
        let checks = [Check { cwd: Some(dir.to_owned()), ..Check::new(command) }];
        let found = CheckScripts::of(&checks, self.changes, Side::Before, self.read);

        let entries = found.changed_entries(&checks, self.changes, self.read).into_iter();
        let changed_entries = entries.filter(|entry| entry.is_checking).flat_map(|entry| entry.files()).collect();
        let mut followed = Followed { is_checking: found.starts_checks(), calls: Vec::new(), changed_entries };
        for (written, script) in found.scripts() {
            if let Some(called) = self.locate(written, &folder)
                && self.follow(&called, script, depth + 1)
            {
                followed.is_checking = true;
                followed.calls.push(called);
            }
        }
        followed
    }

    /// A variable at the start of a path usually holds the script's own folder, or one above it.
    fn locate(&mut self, written: &str, folder: &str) -> Option<String> {
        let Some((_, from_variable)) = written.rsplit_once('$') else { return Some(written.to_owned()) };
        let (_, rest) = from_variable.split_once('/')?;
        let folders = std::iter::successors(Some(folder.to_owned()), |folder| resolve(folder, ".."));
        folders.filter_map(|folder| resolve(&folder, rest)).find(|path| (self.read)(Side::Before, path).is_some())
    }
}

fn is_shell_script(path: &str, text: &str) -> bool {
    static SHEBANG: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#!.*\b(ba|da|z|k)?sh\b"));
    ["sh", "bash"].contains(&extension(path)) || SHEBANG.is_match(text)
}
