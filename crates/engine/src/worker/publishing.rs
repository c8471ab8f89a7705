//! The jobs that reach outside this machine. Each looks at what is there before it acts, so it can be ordered twice.

use super::{error::Result, runner::JobContext};
use crate::log;
use greenrail_core::job::{Outcome, ProposeJob, ProposeOutcome, PushOutcome};
use greenrail_exec::{Masker, env::secrets_of};
use greenrail_git::Pushed;
use greenrail_hosted::forge::{self, pull_request_to_update};
use greenrail_types::{ids::Oid, publication::PullRequestBody};

pub(super) fn push(job: JobContext<'_>, remote: &str, commit: &Oid) -> Result<Outcome> {
    let branch = job.shared.run.branch();
    let commit = commit.clone();
    let Some(found) = job.shared.repo.remote(remote) else {
        return Ok(Outcome::Push(PushOutcome::Failed {
            failure: format!("the remote {remote} is gone; name another with --remote").into(),
        }));
    };
    let mut secrets = job.shared.known_secrets(job.run_config)?;
    secrets.extend(found.addresses()?.iter().flat_map(|address| secrets_of("", address)));
    log::add_secrets(&secrets);
    let pushing = branch.clone();
    let reason = match job.control.wait_for(move || found.push(&pushing, &commit))? {
        Ok(Pushed::Done) => return Ok(Outcome::Push(PushOutcome::Pushed)),
        Ok(Pushed::Behind) => format!("someone has just pushed to {branch}; publish again, which merges that in"),
        Ok(Pushed::Refused { detail }) => format!(
            "the push of {branch} to {remote} was refused ({detail}); have that branch allowed, or name another \
             remote with --remote"
        ),
        Err(error) => error.to_string(),
    };
    Ok(Outcome::Push(PushOutcome::Failed { failure: Masker::new(secrets).mask(&reason).into() }))
}

pub(super) fn propose(job: JobContext<'_>, order: &ProposeJob, body: PullRequestBody) -> Result<Outcome> {
    let branch = job.shared.run.branch();
    let mut secrets = job.shared.known_secrets(job.run_config)?;
    let order = order.clone();
    let done = job.control.wait_for(move || {
        let ProposeJob { draft, commit, known } = order;
        let token = forge::find_token(&draft.project)?;
        secrets.push(token.clone());
        log::add_secrets(&secrets);
        let forge = forge::connect(&draft.project, Some(token));
        let masker = Masker::new(secrets);
        greenrail_hosted::at_most_once(|| {
            let existing = pull_request_to_update(forge.pull_requests(&branch)?, known.as_ref(), &commit)?;
            let proposal =
                forge::pull_request_content(&body, &draft, existing.as_ref(), &|text| masker.mask_shortened(text));
            match existing {
                Some(pull) if proposal.is_met_by(&pull) => Ok(pull.id),
                Some(pull) => forge.update(&pull, &proposal).map(|()| pull.id),
                None => forge.open_draft(&branch, &proposal),
            }
        })
    })?;
    Ok(match done {
        Ok(pull_request) => Outcome::Propose(ProposeOutcome::Proposed { pull_request }),
        Err(fault) => {
            Outcome::Propose(ProposeOutcome::Failed { failure: format!("the branch is pushed, but {fault}").into() })
        }
    })
}
