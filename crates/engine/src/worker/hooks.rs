//! Runs the user's commit hooks on a change that is about to be merged.

use super::{
    error::Result,
    folder::{COMMIT_MSG, PRE_COMMIT, PREPARE_COMMIT_MSG, UNPACKED_HOOKS},
    runner::{CommandResult, HomeChanges, WorkspaceRunner},
};
use crate::files::{path_text, read_json, read_regular, write_atomically};
use greenrail_core::{
    brief::CommitRange,
    cause::{MachineFault, Output, Problem, ProgramEnd},
    job::{HooksControl, HooksOutcome, Inspection},
};
use greenrail_git::{CommitHooks, ShowChangesAs, WorkspaceSnapshot};
use greenrail_types::{
    check::{Argv, Check},
    ids::Oid,
};
use std::{collections::BTreeMap, path::Path};

const LONGEST_MESSAGE: u64 = 64 << 10;
const LONGEST_PATCH: usize = 4 << 20;
const MESSAGE_FILE: &str = "COMMIT_EDITMSG";
/// How often `pre-commit` runs on the work at most.
const ROUNDS: usize = 2;
/// The pre-commit framework installs the tools that this file lists when it first runs, even if nothing is staged.
const FRAMEWORK_FILE: &str = ".pre-commit-config.yaml";

pub(super) struct Candidate<'a> {
    pub(super) work: &'a CommitRange,
    pub(super) message: &'a str,
    pub(super) save_as: &'a str,
    pub(super) inspection: &'a Inspection,
    /// The ref that keeps the files that a hook rewrote, until the hooks have passed.
    pub(super) pin: String,
}

pub(super) fn run(mut runner: WorkspaceRunner<'_>, candidate: &Candidate<'_>) -> Result<HooksOutcome> {
    let unpacked = CommitHooks::unpacked(&runner.job.folder.path(UNPACKED_HOOKS))?;
    let mut hooks = unpacked.map_or_else(|| runner.job.shared.repo.commit_hooks(), Ok)?;
    for file in hooks.files_mut() {
        *file = runner.users_own(&path_text(&file)).into();
    }
    let folder = runner.job.folder;
    folder.once("hook-tools", || install_tools(&mut runner, &hooks))?;
    let mut outcome = run_on_work(&mut runner, &hooks, candidate)?;
    if let HooksOutcome::Failed { output, control } = &mut outcome {
        *control = run_without_work(&mut runner, &hooks, candidate.work, output)?.map(Box::new);
    }
    Ok(outcome)
}

/// What a hook downloads on an agent's tree is thrown away. So the pre-commit framework first runs on the user's own
/// commit, once for each workspace and configuration, and what it installs there is kept.
fn install_tools(runner: &mut WorkspaceRunner<'_>, hooks: &CommitHooks) -> Result<()> {
    let job = runner.job;
    let (Some(argv), Some(base)) = (hooks.pre_commit.argv(), &job.run_config.base) else { return Ok(()) };
    let tracked = job.shared.repo.tracked_files(base)?;
    let Some(file) = tracked.iter().find(|file| file.path == Path::new(FRAMEWORK_FILE)) else { return Ok(()) };
    let wanted = format!("{:?} {}", runner.confinement()?, file.oid);
    let record = runner.slot.hook_tools_record();
    if !runner.is_sandboxed()? || read_json::<String>(&record).as_ref() == Some(&wanted) {
        return Ok(());
    }
    runner.ask_for_clean_caches()?;
    // If set-up or the hook fails here, the run on the work reports that.
    if runner.prepare(ROUNDS + 1, base, base, ShowChangesAs::Staged)?.is_some() {
        return Ok(());
    }
    let result = run_hook(runner, &format!("{PRE_COMMIT}-0"), argv)?;
    // The framework exits with 1 if a hook has refused, and with 3 if it could not install one.
    if matches!(result.end, ProgramEnd::Exited { code: 0 | 1 }) && result.fault.is_none() {
        runner.keep_downloads(HomeChanges::ThrownAway)?;
        write_atomically(&record, &serde_json::to_vec(&wanted)?)?;
    }
    Ok(())
}

fn run_on_work(
    runner: &mut WorkspaceRunner<'_>,
    hooks: &CommitHooks,
    candidate: &Candidate<'_>,
) -> Result<HooksOutcome> {
    let repo = &runner.job.shared.repo;
    let folder = runner.job.folder;
    let base = candidate.work.from.clone();
    let mut files = repo.tree_of(&candidate.work.to)?;

    for round in 0..ROUNDS {
        if let Some(output) = runner.prepare(round, &base, &files, ShowChangesAs::Staged)? {
            return Ok(HooksOutcome::Failed { output, control: None });
        }
        let Some(argv) = hooks.pre_commit.argv() else { break };
        let result = run_hook(runner, &format!("{PRE_COMMIT}-{}", round + 1), argv)?;
        if result.passed() {
            break;
        }
        let saver = runner.saver(&base, candidate.inspection)?;
        let left = || {
            let files = staged_files(runner, &base)?;
            let changes = saver.repo.changes(&base, &files.tree)?;
            Ok(saver.pin(files, changes, &candidate.pin)?.tree.to_string())
        };
        let left: Oid = folder.once(&format!("left-{round}"), left)?.parse()?;
        // A formatter hook fails in order to say that it has rewritten files. A person would stage them and commit
        // again, so the hook gets one more round.
        if round > 0 || left == files {
            return Ok(refused(PRE_COMMIT, result));
        }
        files = left;
    }

    let masker = runner.environment(&[])?.masker();
    let mut message = masker.mask_shortened(candidate.message);
    let file = folder.outbox()?.join(MESSAGE_FILE);
    let message_hooks = message_hooks(hooks, &file);
    if !message_hooks.is_empty() {
        folder.once("message", || Ok(write_atomically(&file, format!("{}\n", message.trim_end()).as_bytes())?))?;
        for (name, argv) in message_hooks {
            let result = run_hook(runner, name, argv)?;
            if !result.passed() {
                return Ok(refused(name, result));
            }
        }
        let left = read_regular(&file, LONGEST_MESSAGE).unwrap_or_default();
        message = masker.mask(String::from_utf8_lossy(&left).trim());
        if message.is_empty() {
            return Ok(HooksOutcome::Failed { output: Output::NoCommitMessage, control: None });
        }
    }

    let snapshot = runner.saver(&base, candidate.inspection)?.save(staged_files(runner, &base)?, candidate.save_as)?;
    Ok(HooksOutcome::Passed { snapshot: Box::new(snapshot), message })
}

/// The name and the command of each hook that is given the message in `file`.
fn message_hooks(hooks: &CommitHooks, file: &Path) -> Vec<(&'static str, Vec<String>)> {
    // `git commit -m` tells `prepare-commit-msg` that the source of the text is `message`.
    let all = [(PREPARE_COMMIT_MSG, &hooks.prepare_commit_msg, Some("message")), (COMMIT_MSG, &hooks.commit_msg, None)];
    let mut commands = Vec::new();
    for (name, hook, source) in all {
        let Some(mut argv) = hook.argv() else { continue };
        argv.push(path_text(file));
        argv.extend(source.map(str::to_owned));
        commands.push((name, argv));
    }
    commands
}

/// Runs what has failed once more, with nothing staged, so that the rules can tell whether the work is the cause. `None`
/// if that would show nothing.
fn run_without_work(
    runner: &mut WorkspaceRunner<'_>,
    hooks: &CommitHooks,
    work: &CommitRange,
    failure: &Output,
) -> Result<Option<HooksControl>> {
    let failed_hook = if let Output::Hook { hook, .. } = failure { hook.as_str() } else { "" };
    if work.from == work.to || (failure.fault().is_none() && failed_hook != PRE_COMMIT) {
        return Ok(None);
    }
    let mut commands = message_hooks(hooks, &runner.job.folder.outbox()?.join(MESSAGE_FILE));
    commands.extend(hooks.pre_commit.argv().map(|argv| (PRE_COMMIT, argv)));
    let mut without_work = runner.prepare(ROUNDS, &work.from, &work.from, ShowChangesAs::Staged)?;
    if without_work.is_none()
        && let Some((name, argv)) = commands.into_iter().find(|(name, _)| *name == failed_hook)
    {
        let result = run_hook(runner, &format!("{name}-without-change"), argv)?;
        without_work = (!result.passed()).then(|| output_of(name, result));
    }
    let patch_names_program = match failure.fault() {
        Some(MachineFault::MissingProgram { program }) => {
            let patch = runner.job.shared.repo.patch(&work.from, &work.to, LONGEST_PATCH)?;
            let mut changed = patch.text.lines().filter(|line| line.starts_with(['+', '-']));
            patch.truncated || changed.any(|line| line.contains(program))
        }
        _ => false,
    };
    Ok(Some(HooksControl { failure: without_work, patch_names_program }))
}

fn staged_files(runner: &WorkspaceRunner<'_>, base: &Oid) -> Result<WorkspaceSnapshot> {
    let workspace = runner.workspace()?;
    workspace.leave_out_unstaged()?;
    Ok(workspace.snapshot(base)?)
}

fn run_hook(runner: &WorkspaceRunner<'_>, part: &str, argv: Vec<String>) -> Result<CommandResult> {
    // git sets this for its hooks when no editor will open.
    let env = BTreeMap::from([("GIT_EDITOR".to_owned(), ":".to_owned())]);
    match runner.run(part, &Argv(argv), Check::DEFAULT_TIMEOUT, &env)? {
        // The hook is the user's own file, so no agent can fix it.
        CommandResult { end: ProgramEnd::NotStarted { failure }, .. } => {
            Err(Problem::HookCannotStart { failure }.into())
        }
        result => Ok(result),
    }
}

fn refused(hook: &str, result: CommandResult) -> HooksOutcome {
    HooksOutcome::Failed { output: output_of(hook, result), control: None }
}

fn output_of(hook: &str, CommandResult { tail, end, fault, .. }: CommandResult) -> Output {
    Output::Hook { hook: hook.to_owned(), tail, end, fault }
}
