//! Runs the user's commit hooks on a change that is about to be merged.

use super::{
    error::Result,
    folder::{COMMIT_MSG, PRE_COMMIT, PREPARE_COMMIT_MSG, UNPACKED_HOOKS},
    runner::{CommandResult, WorkspaceRunner},
};
use crate::files::{path_text, read_regular, write_atomically};
use greenrail_core::{
    brief::CommitRange,
    cause::{Output, Problem, ProgramEnd},
    job::{HooksOutcome, Inspection},
};
use greenrail_git::{CommitHooks, ShowChangesAs, WorkspaceSnapshot};
use greenrail_types::{
    check::{Argv, Check},
    ids::Oid,
};
use std::collections::BTreeMap;

const LONGEST_MESSAGE: u64 = 64 << 10;

pub(super) struct Candidate<'a> {
    pub(super) work: &'a CommitRange,
    pub(super) message: &'a str,
    pub(super) save_as: &'a str,
    pub(super) inspection: &'a Inspection,
    /// The ref that keeps the files that a hook rewrote, until the hooks have passed.
    pub(super) pin: String,
}

pub(super) fn run(mut runner: WorkspaceRunner<'_>, candidate: &Candidate<'_>) -> Result<HooksOutcome> {
    let repo = &runner.job.shared.repo;
    let folder = runner.job.folder;
    let mut hooks = CommitHooks::unpacked(&folder.path(UNPACKED_HOOKS))?.map_or_else(|| repo.commit_hooks(), Ok)?;
    for file in hooks.files_mut() {
        *file = runner.users_own(&path_text(&file)).into();
    }
    let base = candidate.work.from.clone();
    let mut files = repo.tree_of(&candidate.work.to)?;

    for round in 0..2 {
        if let Some(output) = runner.prepare(round, &base, &files, ShowChangesAs::Staged)? {
            return Ok(HooksOutcome::Failed { output, control: None });
        }
        let Some(argv) = hooks.pre_commit.argv() else { break };
        let result = run_hook(&runner, &format!("{PRE_COMMIT}-{}", round + 1), argv)?;
        if result.passed() {
            break;
        }
        let saver = runner.saver(&base, candidate.inspection)?;
        let left = || Ok(saver.pin(staged_files(&runner, &base)?, &candidate.pin)?.tree.to_string());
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
    // `git commit -m` tells `prepare-commit-msg` that the source of the text is `message`.
    let message_hooks =
        [(PREPARE_COMMIT_MSG, &hooks.prepare_commit_msg, Some("message")), (COMMIT_MSG, &hooks.commit_msg, None)];
    if message_hooks.iter().any(|(_, hook, _)| hook.argv().is_some()) {
        let file = folder.outbox()?.join("COMMIT_EDITMSG");
        folder.once("message", || Ok(write_atomically(&file, format!("{}\n", message.trim_end()).as_bytes())?))?;
        for (name, hook, source) in message_hooks {
            let Some(mut argv) = hook.argv() else { continue };
            argv.push(path_text(&file));
            argv.extend(source.map(str::to_owned));
            let result = run_hook(&runner, name, argv)?;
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

    let snapshot = runner.saver(&base, candidate.inspection)?.save(staged_files(&runner, &base)?, candidate.save_as)?;
    Ok(HooksOutcome::Passed { snapshot: Box::new(snapshot), message })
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

fn refused(hook: &str, CommandResult { tail, end, fault, .. }: CommandResult) -> HooksOutcome {
    HooksOutcome::Failed { output: Output::Hook { hook: hook.to_owned(), tail, end, fault }, control: None }
}
