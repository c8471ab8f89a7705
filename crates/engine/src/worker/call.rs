//! One call of an agent, from making its workspace ready to saving what it left.

use super::{
    JobUpdate,
    agent_launch::{self, AgentLaunch, WorkspaceState},
    error::Result,
    folder::AGENT,
    grants::Grants,
    monitor::{self, Spooled},
    runner::{HomeChanges, WorkspaceRunner, start_failure},
    snapshot,
};
use crate::{files::path_text, log::OrLog};
use greenrail_agents::agent_result;
use greenrail_core::{
    brief::{Assignment, Brief},
    cause::{Crash, HoldUp, Problem},
    evidence,
    job::{Call, CallEnd, CallOutcome, Inspection, Outcome},
    result::Reported,
};
use greenrail_exec::{self as exec, CallState, EndReason};
use greenrail_git::{self as git, Merge, ShowChangesAs};
use greenrail_messages::Describe;
use greenrail_types::{
    ids::{JobId, Oid},
    snapshot::Snapshot,
    text::ShortList,
};
use tracing::debug;

pub(super) struct CallOrder<'a> {
    pub(super) id: JobId,
    pub(super) call: &'a Call,
    pub(super) brief: &'a Brief,
    pub(super) inspection: &'a Inspection,
    pub(super) grants: &'a Grants,
}

pub(super) fn run(mut runner: WorkspaceRunner<'_>, order: &CallOrder<'_>) -> Result<Outcome> {
    let CallOrder { call, grants, .. } = *order;
    let agent = runner.job.folder.call(AGENT);
    let base = &call.base;
    let grant = grants.begin()?;
    let sign_in_copy = if agent.state()? == CallState::NotStarted {
        runner.launch_supervisor(&agent)?;
        let (files, conflicts) = starting_files(&runner, call, base)?;
        let files = runner.with_untracked(files, &order.brief.attachments)?;
        let prepared = match order.brief.assignment {
            Assignment::Shape | Assignment::Plan { .. } => runner.prepare_for_reading(base, &files)?,
            _ => runner.prepare(0, base, &files, ShowChangesAs::Unstaged)?,
        };
        let setup_failure = match prepared {
            // If set-up fails on the base alone, the job is broken. If the task's earlier change is in place, that
            // change may be the cause, so the agent gets to fix it.
            Some(output) if call.carry.is_none() => {
                return Err(Problem::SetupFailed { output }.into());
            }
            failure => failure.map(|output| output.in_english()),
        };
        let state = WorkspaceState { conflicts, setup_failure, grant };
        let (spec, environment, sign_in_copy) = AgentLaunch::new(&runner, call)?.launch(order.brief, state)?;
        runner.distrust_caches()?;
        runner.launch(&agent, spec, environment, HomeChanges::ThrownAway)?;
        Some(sign_in_copy)
    } else {
        debug!("the agent was started before, so the job adopts its supervisor");
        runner.reload_copied_secrets(0);
        None
    };

    let ended = runner.follow(&agent, |value| match serde_json::from_value(value) {
        Ok(Spooled::Reading { reading, token }) => grants.on_reading(reading, token),
        Ok(Spooled::HeldUp(cause)) => {
            debug!(?cause, "the agent waits for its provider, or has stopped waiting");
            let reason = cause.map(|cause| HoldUp::Retrying { task: call.subject.clone(), cause });
            (runner.job.shared.report)(JobUpdate::HeldUp(order.id, reason));
        }
        Ok(Spooled::Event(_)) => {}
        Err(error) => debug!(%error, "cannot read a line from the supervisor"),
    })?;
    drop(sign_in_copy);
    let mut outcome = match ended {
        Some(exec::ProcessOutcome { end: EndReason::CouldNotStart { cause, missing }, .. }) => {
            return Ok(Outcome::Broken {
                problem: Problem::AgentCannotStart {
                    model: call.model.clone(),
                    failure: start_failure(cause, missing),
                },
            });
        }
        ended => monitor::outcome(&agent, call.limits, ended)?,
    };
    if let Some(save_as) = &call.save_as {
        outcome.snapshot = Some(save(&runner, order, base, save_as, &mut outcome.end)?);
    }
    let result_file = agent_launch::collect(&runner, outcome.session.as_ref())?;
    let (without_result, result) = agent_result::read(&outcome.answer, result_file.as_deref());
    outcome.result = result;
    // A plan is JSON too, and one with a key `status` would be cut out as if it were a result.
    if !matches!(order.brief.assignment, Assignment::Shape | Assignment::Plan { .. }) {
        outcome.answer = without_result;
    }
    mask_result(&runner, &mut outcome.result)?;
    outcome.missing_files = missing_files(&runner, base, &outcome)?;
    Ok(Outcome::Call(Box::new(outcome)))
}

/// The base with the carried change merged on, and the paths in which that conflicts.
pub(super) fn starting_files(runner: &WorkspaceRunner<'_>, call: &Call, base: &Oid) -> Result<(Oid, Vec<String>)> {
    let Some(carry) = &call.carry else { return Ok((base.clone(), Vec::new())) };
    Ok(match runner.job.shared.repo.merge(&carry.from, &carry.to, base)? {
        Merge::Clean { tree } => (tree, Vec::new()),
        Merge::Conflicted { tree, paths } => (tree, paths.iter().map(path_text).collect()),
    })
}

fn save(
    runner: &WorkspaceRunner<'_>,
    order: &CallOrder<'_>,
    base: &Oid,
    save_as: &str,
    end: &mut CallEnd,
) -> Result<Snapshot> {
    let workspace = runner.workspace()?;
    let mut files = match workspace.snapshot(base) {
        // Trying again would not bring the files back. What the task had before the call is still there to build on.
        Err(git::Error::WorkspaceNotReady { dir }) => {
            *end = CallEnd::Crashed { crash: Crash::WorkspaceRemoved { dir: path_text(dir) } };
            snapshot::files_of(&runner.job.shared.repo, &starting_files(runner, order.call, base)?.0)?
        }
        files => files?,
    };
    let unstashed = workspace.unstash(base, &mut files.tree)?;
    // Only the agent knows whether it forgot the stashed changes or meant to drop them, so the call goes back to it.
    if !unstashed.is_empty() && *end == CallEnd::Finished {
        let masker = runner.environment(&[])?.masker();
        let paths = ShortList::of(unstashed.iter().map(|path| masker.mask(&path_text(path))));
        *end = CallEnd::Crashed { crash: Crash::ChangesInStash { paths } };
    }
    runner.save_work(files, base, order.inspection, save_as)
}

/// JSON has many ways to spell a character, so a secret may show only once the result has been parsed.
fn mask_result(runner: &WorkspaceRunner<'_>, result: &mut Reported) -> Result<()> {
    let mut value = serde_json::to_value(&*result)?;
    runner.environment(&[])?.masker().mask_json(&mut value);
    // If a secret is also a keyword of the result's format, the masked result cannot be parsed, and counts as no
    // result.
    *result = serde_json::from_value(value).or_log("read the masked result").unwrap_or(Reported::Nothing);
    Ok(())
}

fn missing_files(runner: &WorkspaceRunner<'_>, base: &Oid, outcome: &CallOutcome) -> Result<Vec<String>> {
    let Reported::Result(result) = &outcome.result else { return Ok(Vec::new()) };
    let mut missing = evidence::named_files(result);
    for root in runner.slot.install().map(|install| install.layer()).into_iter().chain([runner.slot.files()]) {
        missing.retain(|path| root.join(path).symlink_metadata().is_err());
    }
    if missing.is_empty() {
        return Ok(missing);
    }
    let at_base: Vec<String> =
        runner.job.shared.repo.tracked_files(base)?.iter().map(|it| path_text(&it.path)).collect();
    let changed = outcome.snapshot.iter().flat_map(|snapshot| &snapshot.changes).map(|change| &change.path);
    Ok(evidence::not_among(&missing, at_base.iter().chain(changed).map(String::as_str)))
}
