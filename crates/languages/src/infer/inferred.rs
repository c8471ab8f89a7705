//! The result of inference, and the helpers by which each language adds to it.

use super::{
    ci::CiCommand,
    tree::{TrackedFiles, join},
};
use greenrail_types::{
    check::{Argv, Check, Need, WorkspaceCommand},
    not_run::{NotRun, NotRunReason},
    text,
};
use std::collections::BTreeMap;

/// Every check costs time on each change, so one project gets no more than this.
const MOST_CHECKS: usize = 12;

/// The checks and workspace settings that a repository's files suggest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inferred {
    pub checks: Vec<Check>,
    /// What the project checks beside those.
    pub not_run: Vec<NotRun>,
    pub setup: Vec<WorkspaceCommand>,
    /// The files that set-up reads.
    pub setup_inputs: Vec<String>,
    /// Ignored paths, such as build folders, that are kept from task to task.
    pub keep: Vec<String>,
    /// Ignored files that the project seems to need. They may hold secrets, so only the user adds them to `copy`.
    pub copy_hints: Vec<String>,
    /// For `[workspace]`, where `${NAME}` stands for a variable.
    pub env: BTreeMap<String, String>,
    /// What was found and why, a sentence each.
    pub notes: Vec<String>,
}

impl Inferred {
    /// Removes the set-up of projects whose tools are not installed, so that the others can still be checked, and
    /// returns it. If that would leave no tests that can run, nothing is removed: the set-up's failure then names the
    /// missing program.
    pub fn remove_setup_that_cannot_run(&mut self, has_program: &dyn Fn(&str) -> bool) -> Vec<WorkspaceCommand> {
        let is_missing = |command: &Argv| !first_program(command).contains('/') && !has_program(first_program(command));
        let lacks_venv = |cwd: &Option<String>| {
            let makes_venv = |step: &WorkspaceCommand| ["python3", "uv"].contains(&step.command.0[0].as_str());
            self.setup.iter().any(|step| step.cwd == *cwd && makes_venv(step) && is_missing(&step.command))
        };
        let can_run = |command: &Argv, cwd: &Option<String>| {
            !(is_missing(command) || command.to_string().contains(".venv/") && lacks_venv(cwd))
        };
        if !self.checks.iter().any(|check| !check.is_optional() && can_run(&check.command, &check.cwd)) {
            return Vec::new();
        }
        let (kept, removed) = self.setup.iter().cloned().partition(|step| can_run(&step.command, &step.cwd));
        self.setup = kept;
        removed
    }

    pub(super) fn has_tests(&self) -> bool {
        !self.checks.iter().all(Check::is_optional)
    }

    /// Adds a project's test suite.
    pub(super) fn add_tests(&mut self, name: &str, command: Argv) -> &mut Check {
        self.checks.push_mut(Check { name: name.into(), need: Need::IfItRuns, ..Check::new(command) })
    }

    /// Adds a check beside the test suite, unless the same command is there already.
    pub(super) fn add_optional(&mut self, check: Check) {
        if !self.checks.iter().any(|known| known.command == check.command && known.cwd == check.cwd) {
            self.checks.push(Check { need: Need::IfGreenOnBase, ..check });
        }
    }

    /// Adds `command`, which does here what `original` does in CI.
    pub(super) fn add_from_ci(&mut self, original: &CiCommand, name: &str, command: Argv) {
        if self.checks.len() >= MOST_CHECKS {
            return self.add_not_run(original, NotRunReason::TooMany);
        }
        let before = self.checks.len();
        let name = text::headline(name, 60);
        self.add_optional(Check {
            name: name.clone(),
            env: original.env.clone(),
            ..Check::in_folder(command, original.folder())
        });
        if self.checks.len() > before {
            self.add_note(format!("`{name}` is from {}.", original.source));
        }
    }

    pub(super) fn add_not_run(&mut self, command: &CiCommand, reason: NotRunReason) {
        let line = text::headline(&command.words.join(" "), 80);
        // Commands that differ only in their options are named once.
        let stem = |line: &'_ str| line.split(" -").next().filter(|stem| stem.contains(' ')).unwrap_or(line).to_owned();
        if !self.not_run.iter().any(|known| stem(&known.command) == stem(&line)) {
            self.not_run.push(NotRun { command: line, source: command.source.clone(), reason });
        }
    }

    pub(super) fn add_setup(&mut self, command: Argv) {
        self.setup.push(command.into());
    }

    pub(super) fn add_note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// Keeps a folder from task to task. That works only if git ignores it, so a note asks for that if need be.
    pub(super) fn keep_folder(&mut self, tree: &TrackedFiles, folder: &str) {
        self.keep.push(folder.into());
        if !tree.ignores(folder) {
            self.add_note(format!(
                ".gitignore does not name `{folder}`. Add it, so that it is reused and never committed."
            ));
        }
    }

    /// Makes every check optional, and lets the set-up fail: this project must not stand in the way of the main one.
    pub(super) fn make_optional(&mut self) {
        for check in &mut self.checks {
            check.need = Need::IfGreenOnBase;
        }
        for step in &mut self.setup {
            step.command = may_fail(&step.command);
        }
    }

    /// Adds what was inferred for the project in `folder`. Its paths start at that folder.
    pub(super) fn add_project(&mut self, folder: &str, project: Self) {
        let from_root = |cwd: Option<String>| Some(join(folder, &cwd.unwrap_or_default())).filter(|it| !it.is_empty());
        for mut check in project.checks {
            check.cwd = from_root(check.cwd);
            let stem = check.cwd.as_ref().map_or(check.name.clone(), |cwd| format!("{cwd}: {}", check.name));
            check.name.clone_from(&stem);
            let mut number = 1;
            while self.checks.iter().any(|known| known.name == check.name) {
                number += 1;
                check.name = format!("{stem} ({number})");
            }
            check.paths.extend(from_root(None));
            self.checks.push(check);
        }
        self.setup.extend(project.setup.into_iter().map(|step| WorkspaceCommand { cwd: from_root(step.cwd), ..step }));
        self.setup_inputs.extend(project.setup_inputs.iter().map(|path| join(folder, path)));
        for path in project.keep {
            // A name without a slash counts in any folder.
            let path = if path.contains('/') { join(folder, &path) } else { path };
            if !self.keep.contains(&path) {
                self.keep.push(path);
            }
        }
        let in_folder = |note: String| if folder.is_empty() { note } else { format!("In {folder}: {note}") };
        self.notes.extend(project.notes.into_iter().map(in_folder));
        self.not_run.extend(project.not_run);
        self.env.extend(project.env);
    }
}

/// Splits a command at its spaces. Only for this crate's own commands, whose words contain none.
pub(super) fn argv(command: &str) -> Argv {
    Argv(command.split(' ').map(String::from).collect())
}

/// The program that a command starts with, also inside one of this crate's own shell scripts.
fn first_program(command: &Argv) -> &str {
    match &command.0[..] {
        [sh, _, script] if sh == "sh" && !script.starts_with("for ") => script.split(' ').next().unwrap_or_default(),
        words => &words[0],
    }
}

pub(super) fn shell(script: &str) -> Argv {
    Argv(vec!["sh".into(), "-c".into(), script.into()])
}

/// For a set-up command whose failure must not stop a run, because a check will show whether it mattered.
pub(super) fn may_fail(command: &Argv) -> Argv {
    const SUFFIX: &str = " || true";
    if command.0.last().is_some_and(|script| script.ends_with(SUFFIX)) {
        return command.clone();
    }
    shell(&format!("{command}{SUFFIX}"))
}
