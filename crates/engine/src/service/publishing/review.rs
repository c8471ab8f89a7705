//! What has happened to a published run: comments, failed CI jobs, and commits that others pushed.

use crate::{
    error::{Error, Kind, Result},
    options::Effect,
    service::Service,
};
use greenrail_core::run::{Command, rules};
use greenrail_hosted::forge::{self, pull_request_to_update};
use greenrail_messages::Describe;
use greenrail_types::{
    ids::RunId,
    publication::{MOST_REMARKS, Remark},
};
use serde::Serialize;

/// Everything that a follow-up task would get from the pull request.
#[derive(Clone, Debug, Serialize)]
pub struct ReviewPlan {
    /// The comments and failed CI jobs that no task has been given yet.
    pub remarks: Vec<RemarkView>,
    /// The commits of others, oldest first.
    pub theirs: Vec<String>,
    pub notes: Vec<String>,
    #[serde(skip)]
    pub command: Command,
}

/// A [`Remark`] with its subject in words.
#[derive(Clone, Debug, Serialize)]
pub struct RemarkView {
    pub key: String,
    pub about: String,
    pub text: String,
    pub is_log: bool,
}

impl From<Remark> for RemarkView {
    fn from(Remark { key, about, text, is_log }: Remark) -> Self {
        Self { key, about: about.in_english(), text, is_log }
    }
}

impl Service {
    /// Reads the review from the forge, and changes nothing there.
    pub fn plan_review(&self, id: &RunId, effect: Effect) -> Result<ReviewPlan> {
        let run = self.load(id)?;
        let mut destination = self.destination(&run, None)?;
        let was_only_pushed = run.publishing().approved().is_some_and(|last| last.draft.is_none())
            && run.publishing().pull_request().is_none();
        let reached =
            destination.project().and_then(|it| Ok((forge::find_token(&it).map_err(|why| why.to_string())?, it)));
        let mut notes = Vec::new();
        let mut all = None;
        match reached {
            Ok((token, project)) => {
                destination.add_secret(&token);
                let forge = forge::connect(&project, Some(token));
                let pull = pull_request_to_update(
                    forge.pull_requests(&id.branch())?,
                    run.publishing().pull_request(),
                    run.head(),
                )?;
                all = pull.map(|pull| forge.remarks(&pull)).transpose()?;
            }
            Err(why) if was_only_pushed => notes.push(format!("Only commits are taken in, since {why}.")),
            Err(why) => return Err(Error::refused(Kind::HostedService, why)),
        }
        let (theirs, commits) =
            destination.commits_of_others(&destination.branches()?, effect)?.map(|it| (it.theirs, it.commits)).unzip();
        if all.is_none() && theirs.is_none() && !was_only_pushed {
            return Err(Error::refused(
                Kind::Refused,
                format!("{id} has no pull request; open one with greenrail publish {id}"),
            ));
        }
        let masker = destination.masker();
        let remarks = rules::fresh_remarks(&run, all.unwrap_or_default()).into_iter();
        let remarks: Vec<_> = remarks.map(|remark| forge::sanitize_remark(remark, &|text| masker.mask(text))).collect();
        if remarks.len() == MOST_REMARKS {
            notes.push(format!("One task takes {MOST_REMARKS} remarks. Repeat the command afterwards for any others."));
        }
        let command = Command::TakeRemarks { remarks: remarks.clone(), remote_commits: theirs.map(Box::new) };
        let remarks = remarks.into_iter().map(RemarkView::from).collect();
        Ok(ReviewPlan { remarks, theirs: commits.unwrap_or_default(), notes, command })
    }
}
