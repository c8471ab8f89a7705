//! One call of an agent, from making its workspace ready to saving what it left.

use greenrail_agents::agent_result;
use greenrail_core::{
    brief::{Assignment, Brief},
    evidence,
    job::{Call, CallEnd, CallOutcome, Inspection, Outcome},
    result::Reported,
};
use greenrail_exec::{self as exec, End, State};
use greenrail_git::{self as git, Merge, Shown};
use greenrail_types::{
    ids::{JobId, Oid},
    snapshot::Snapshot,
    text,
};

use super::{
    Report,
    bench::Bench,
    briefing::{self, Briefing, Situation},
    error::{Halt, Result, path_text},
    folder::AGENT,
    grants::Grants,
    monitor::{self, Spooled},
    setup::SetupFailure,
    snapshot,
};

pub(super) struct Calling<'a> {
    pub(super) id: JobId,
    pub(super) call: &'a Call,
    pub(super) brief: &'a Brief,
    pub(super) inspection: &'a Inspection,
    pub(super) grants: &'a Grants,
}

pub(super) fn run(mut bench: Bench<'_>, calling: &Calling<'_>) -> Result<Outcome> {
    let Calling { call, grants, .. } = *calling;
    let agent = bench.job.folder.call(AGENT);
    let base = call.base.clone();
    let grant = grants.begin()?;
    let lease = if agent.state()? == State::NotStarted {
        bench.stand_by(&agent)?;
        let (files, conflicts) = starting_files(&bench, call, &base)?;
        let setup_failure = match bench.prepare(0, &base, &files, Shown::Unstaged)? {
            // With the task's own change in place, that change may be the cause, and the agent can mend it.
            Some(SetupFailure(failure)) if call.carry.is_none() => {
                return Err(Halt::Failed(format!("{failure}\nMend it, or `setup` in [workspace], and resume.")));
            }
            failure => failure.map(|SetupFailure(failure)| failure),
        };
        let situation = Situation { conflicts, setup_failure, grant };
        let (spec, environment, lease) = Briefing::new(&bench, call)?.launch(calling.brief, situation)?;
        bench.launch(&agent, &spec, environment)?;
        Some(lease)
    } else {
        bench.recall_secrets(0);
        None
    };

    let ended = bench.job.control.follow(&agent, |value| match serde_json::from_value(value) {
        Ok(Spooled::Reading { reading, token }) => grants.on_reading(reading, token),
        Ok(Spooled::HeldUp(cause)) => {
            let reason = cause.map(|cause| format!("{}: retrying: {cause}", call.subject));
            (bench.job.shared.report)(Report::HeldUp(calling.id, reason));
        }
        Ok(Spooled::Event(_)) | Err(_) => {}
    })?;
    drop(lease);
    let mut outcome = match ended {
        Some(exec::Outcome { end: End::CouldNotStart { cause }, .. }) => {
            return Ok(Outcome::Broken {
                reason: format!("the agent of the model {} cannot start: {cause}", call.model),
            });
        }
        ended => monitor::outcome(&agent, call.limits, ended)?,
    };
    if let Some(save_as) = &call.save_as {
        outcome.snapshot = Some(save(&bench, calling, &base, save_as, &mut outcome.end)?);
    }
    let result_file = briefing::collect(&bench, outcome.session.as_ref())?;
    let (without_result, result) = agent_result::read(&outcome.answer, result_file.as_deref());
    outcome.result = result;
    // A plan is JSON too, and one with a key `status` would be cut out as if it were a result.
    if !matches!(calling.brief.assignment, Assignment::Shape | Assignment::Plan { .. }) {
        outcome.answer = without_result;
    }
    mask_result(&bench, &mut outcome.result)?;
    outcome.missing_files = missing_files(&bench, &base, &outcome)?;
    Ok(Outcome::Call(Box::new(outcome)))
}

/// The base with the carried change merged on, and the paths in which that conflicts.
fn starting_files(bench: &Bench<'_>, call: &Call, base: &Oid) -> Result<(Oid, Vec<String>)> {
    let Some(carry) = &call.carry else { return Ok((base.clone(), Vec::new())) };
    Ok(match bench.job.shared.repo.merge(&carry.from, &carry.to, base)? {
        Merge::Clean { tree } => (tree, Vec::new()),
        Merge::Conflicted { tree, paths } => (tree, paths.iter().map(path_text).collect()),
    })
}

fn save(bench: &Bench<'_>, calling: &Calling<'_>, base: &Oid, save_as: &str, end: &mut CallEnd) -> Result<Snapshot> {
    let workspace = bench.workspace()?;
    let mut files = match workspace.snapshot(base) {
        // Trying again would not bring the files back. What the task had before the call is still there to build on.
        Err(git::Error::WorkspaceNotReady { dir }) => {
            *end = CallEnd::Crashed { message: format!("the workspace {dir:?} was removed during the call") };
            snapshot::files_of(&bench.job.shared.repo, &starting_files(bench, calling.call, base)?.0)?
        }
        files => files?,
    };
    let unstashed = workspace.unstash(base, &mut files.tree)?;
    // Only the agent knows whether it forgot them or meant to drop them.
    if !unstashed.is_empty() && *end == CallEnd::Finished {
        let paths = bench.environment(&[])?.masker().mask(&text::list(unstashed.iter().map(path_text)));
        let message = format!(
            "the call ended with changes left in `git stash`. They are back in the files; keep or undo them: {paths}"
        );
        *end = CallEnd::Crashed { message };
    }
    let snapshot = bench.saving(base, calling.inspection)?.save(files, save_as)?;
    bench.doubt_setup(snapshot.changes.iter().map(|change| change.path.as_str()))?;
    Ok(snapshot)
}

/// JSON has many ways to spell a character, so a secret may show only once the result has been parsed.
fn mask_result(bench: &Bench<'_>, result: &mut Reported) -> Result<()> {
    let mut value = serde_json::to_value(&*result)?;
    bench.environment(&[])?.masker().mask_json(&mut value);
    // A secret that is one of the contract's own words leaves no result to read.
    *result = serde_json::from_value(value).unwrap_or(Reported::Nothing);
    Ok(())
}

fn missing_files(bench: &Bench<'_>, base: &Oid, outcome: &CallOutcome) -> Result<Vec<String>> {
    let Reported::Result(result) = &outcome.result else { return Ok(Vec::new()) };
    let mut missing = evidence::named_files(result);
    missing.retain(|path| bench.slot.files().join(path).symlink_metadata().is_err());
    if missing.is_empty() {
        return Ok(missing);
    }
    let at_base: Vec<String> =
        bench.job.shared.repo.tracked_files(base)?.iter().map(|it| path_text(&it.path)).collect();
    let changed = outcome.snapshot.iter().flat_map(|snapshot| &snapshot.changes).map(|change| &change.path);
    Ok(evidence::not_among(&missing, at_base.iter().chain(changed).map(String::as_str)))
}
