//! Infers the checks and the set-up from a commit, and puts them into a configuration that has no checks.

use super::{problem, survey::StartNotes};
use crate::{environment::Environment, error::Result, files::path_text, log::OrLog};
use greenrail_core::cause::{Note, Warning};
use greenrail_git::Repo;
use greenrail_input::{Problem, config::skip_checks};
use greenrail_languages::infer::{self, Inferred, Sources};
use greenrail_types::{
    check::Check,
    config::{Config, Overrides, StoreSettings},
    ids::Oid,
    text::ShortList,
};

const LARGEST_FILE: u64 = 1 << 20;

/// The checks and set-up that the files of a commit suggest, to a user who is in `folder`.
pub(crate) fn infer_from(
    repo: &Repo,
    commit: &Oid,
    folder: Option<&str>,
    has_program: &dyn Fn(&str) -> bool,
) -> Result<Inferred> {
    with_files_of(repo, commit, |read, files| infer::infer(&Sources { files, read, has_program, started_in: folder }))
}

/// Gives `look` a way to read the files of a commit, and their paths.
pub(super) fn with_files_of<T>(
    repo: &Repo,
    commit: &Oid,
    look: impl FnOnce(&dyn Fn(&str) -> Option<String>, &[String]) -> T,
) -> Result<T> {
    let files: Vec<_> = repo.tracked_files(commit)?.iter().map(|entry| path_text(&entry.path)).collect();
    let read = |path: &str| {
        let blob =
            repo.read_files(commit, &[path], LARGEST_FILE).or_log("read a file to infer checks from")?.pop()??;
        Some(encoding_rs::UTF_8.decode(&blob.content).0.into_owned())
    };
    Ok(look(&read, &files))
}

/// Returns a test for whether a program is on the PATH that a workspace gets.
pub(crate) fn program_finder<'a>(repo: &'a Repo, config: &Config) -> impl Fn(&str) -> bool + use<'a> {
    let environment = Environment::for_lookups(repo.root(), config);
    move |program| environment.find_program(program, repo.root()).is_some()
}

pub(crate) fn apply_inferred_checks(
    repo: &Repo,
    base: &Oid,
    config: &mut Config,
    store: &StoreSettings,
    flags: &Overrides,
    start_notes: &mut StartNotes,
) -> Result<Vec<Problem>> {
    let is_here = program_finder(repo, config);
    // What the workers of a shared store have installed is not known here.
    let has_program = |program: &str| store.url.is_some() || is_here(program);
    let mut inferred = infer_from(repo, base, flags.folder.as_deref(), &has_program)?;
    let setup_left_out = inferred.remove_setup_that_cannot_run(&has_program);
    config.checks = inferred.checks;
    let unknown = skip_checks(&mut config.checks, &flags.skip_checks).err().unwrap_or_default();
    // Linters alone verify nothing.
    if config.checks.iter().all(Check::is_optional) {
        config.checks.clear();
    } else {
        let commands = config.checks.iter().map(Check::command_line).collect();
        start_notes.notes.push(Note::InferredChecks { commands });
    }
    if !inferred.not_run.is_empty() {
        start_notes.notes.push(Note::NotRun { commands: ShortList::at_most(8, inferred.not_run) });
    }
    let workspace = &mut config.workspace;
    if workspace.setup.is_empty() {
        let warnings = setup_left_out.iter().map(|command| Warning::SetupLeftOut { command: command.to_string() });
        start_notes.warnings.extend(warnings);
    }
    if workspace.setup.is_empty() && !inferred.setup.is_empty() {
        let commands = inferred.setup.iter().map(ToString::to_string).collect();
        start_notes.notes.push(Note::InferredSetup { commands });
        workspace.setup = inferred.setup;
        workspace.setup_inputs.extend(inferred.setup_inputs);
    }
    workspace.keep.extend(inferred.keep);
    for (name, value) in inferred.env {
        workspace.env.entry(name).or_insert(value);
    }
    Ok(unknown.into_iter().map(|why| problem("--skip-check", why)).collect())
}
