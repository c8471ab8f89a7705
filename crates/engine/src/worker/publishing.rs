//! The jobs that reach outside this machine. Each looks at what is there before it acts, so it can be ordered twice.

use super::{error::Result, runner::JobContext, secrets::masked_problem};
use crate::{log, problems::ToProblem};
use greenrail_core::{
    cause::{ForgeFailure, PublishFailure},
    job::{ProposeJob, ProposeOutcome, PushOutcome},
};
use greenrail_exec::{Masker, env::secrets_of};
use greenrail_git::Pushed;
use greenrail_hosted::{
    Error,
    forge::{self, pull_request_to_update},
    http,
};
use greenrail_types::{ids::Oid, publication::PullRequestBody};

pub(super) fn push(job: JobContext<'_>, remote: &str, commit: &Oid) -> Result<PushOutcome> {
    let branch = job.shared.run.branch();
    let commit = commit.clone();
    let Some(found) = job.shared.repo.remote(remote) else {
        return Ok(PushOutcome::Failed { failure: PublishFailure::RemoteGone { remote: remote.to_owned() } });
    };
    let mut secrets = job.shared.known_secrets(job.run_config)?;
    secrets.extend(found.addresses()?.iter().flat_map(|address| secrets_of("", address)));
    log::add_secrets(&secrets);
    let pushing = branch.clone();
    let remote = remote.to_owned();
    let masker = Masker::new(secrets);
    let failure = match job.control.wait_for(move || found.push(&pushing, &commit))? {
        Ok(Pushed::Done) => return Ok(PushOutcome::Pushed),
        Ok(Pushed::Behind) => PublishFailure::PushedMeanwhile { branch },
        Ok(Pushed::Refused { detail }) => {
            PublishFailure::PushRefused { branch, remote: masker.mask(&remote), detail: masker.mask(&detail) }
        }
        Err(error) => PublishFailure::PushFailed { problem: masked_problem(&error.to_problem(), &masker) },
    };
    Ok(PushOutcome::Failed { failure })
}

pub(super) fn propose(job: JobContext<'_>, order: &ProposeJob, body: PullRequestBody) -> Result<ProposeOutcome> {
    let branch = job.shared.run.branch();
    let mut secrets = job.shared.known_secrets(job.run_config)?;
    let order = order.clone();
    let error_masker = Masker::new(&secrets);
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
        Ok(pull_request) => ProposeOutcome::Proposed { pull_request },
        Err(error) => ProposeOutcome::Failed {
            failure: PublishFailure::NoPullRequest { failure: forge_failure(error, &error_masker) },
        },
    })
}

fn forge_failure(error: Error, masker: &Masker) -> ForgeFailure {
    match error {
        Error::NoForgeToken { kind, host } => ForgeFailure::NoToken { kind, host },
        Error::NoAnswer { service, api_url, source } => {
            ForgeFailure::Unreachable { service: service.to_owned(), api_url, detail: http::cause(&source) }
        }
        Error::PullRequestMerged { url } => ForgeFailure::AlreadyMerged { url },
        Error::PullRequestClosed { url } => ForgeFailure::Closed { url },
        Error::DraftsNotSupported { repo } => ForgeFailure::DraftsNotSupported { repo },
        other => ForgeFailure::Other { detail: masker.mask(&other.to_string()) },
    }
}
