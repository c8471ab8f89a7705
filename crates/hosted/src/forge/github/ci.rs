//! What failed in CI on GitHub: check runs, which include the jobs of Actions, and the older commit statuses.

use super::GitHub;
use crate::{
    api::percent_encoded,
    error::{Error, Result},
    forge::review,
};
use greenrail_types::{ids::Oid, publication::Remark};
use serde::Deserialize;
use serde_json::Value;
use tracing::debug;

#[derive(Deserialize)]
struct CheckRuns {
    check_runs: Vec<Job>,
}

#[derive(Deserialize)]
struct WorkflowRuns {
    workflow_runs: Vec<WorkflowRun>,
}

#[derive(Deserialize)]
struct WorkflowRun {
    id: u64,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct Jobs {
    jobs: Vec<Job>,
}

/// A check run, or a job in Actions, whose check run has the same id.
#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    conclusion: Option<String>,
    /// Set for a job in Actions, and not for a check run.
    run_id: Option<u64>,
    #[serde(default)]
    app: Value,
    #[serde(default)]
    output: Value,
}

impl Job {
    fn has_failed(&self) -> bool {
        matches!(self.conclusion.as_deref(), Some("failure" | "timed_out"))
    }
}

#[derive(Deserialize)]
struct Annotation {
    message: Option<String>,
}

#[derive(Deserialize)]
struct Statuses {
    statuses: Vec<Status>,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    state: String,
    context: String,
    description: Option<String>,
}

impl GitHub {
    pub(super) fn failed_jobs(&self, commit: &Oid) -> Result<Vec<Remark>> {
        let commit = percent_encoded(commit.as_str());
        let of_commit = |what| self.path(format_args!("commits/{commit}/{what}"));
        let jobs = match self.api.pages::<CheckRuns>(&of_commit("check-runs"), "filter=latest&per_page=100") {
            // No fine-grained personal access token can be given the right to read check runs.
            Err(error @ Error::Forbidden { .. }) => {
                debug!(%error, "cannot read check runs; reading the jobs in Actions instead");
                self.jobs_in_actions(&commit)?
            }
            pages => pages?.into_iter().flat_map(|page| page.check_runs).collect(),
        };

        let mut remarks = Vec::new();
        for job in &jobs {
            if job.has_failed() {
                remarks.push(self.remark(job, None));
            } else if job.conclusion.as_deref() == Some("cancelled")
                && let Some(note) = self.timeout_message(job, &jobs)?
            {
                remarks.push(self.remark(job, Some(&note)));
            }
        }
        let statuses = self.api.pages::<Statuses>(&of_commit("status"), "per_page=100")?;
        let statuses = statuses.into_iter().flat_map(|page| page.statuses);
        let statuses = statuses.filter(|status| matches!(status.state.as_str(), "failure" | "error")).map(|status| {
            let Status { id, context, description, .. } = status;
            review::failed_job(&format!("status-{id}"), &context, &description.unwrap_or_default())
        });
        Ok(remarks.into_iter().chain(statuses).collect())
    }

    /// The message for a cancelled job that ran out of time, or `None` if it was cancelled for another reason.
    ///
    /// Actions records a job that ran past `timeout-minutes` as cancelled, like one that a person or another job's
    /// failure stopped. Only its annotations tell them apart.
    fn timeout_message(&self, job: &Job, all_jobs: &[Job]) -> Result<Option<String>> {
        let path = self.path(format_args!("check-runs/{}/annotations", job.id));
        match self.api.pages::<Vec<Annotation>>(&path, "per_page=100") {
            Ok(pages) => {
                let mut messages = pages.into_iter().flatten().filter_map(|annotation| annotation.message);
                Ok(messages.find(|message| message.contains("exceeded the maximum execution time")))
            }
            Err(error @ Error::Forbidden { .. }) => {
                debug!(job = job.id, %error, "cannot read a cancelled job's annotations; guessing why it was cancelled");
                if all_jobs.iter().any(Job::has_failed) {
                    Ok(None)
                } else {
                    Ok(Some("The job was cancelled, perhaps at its time limit.".into()))
                }
            }
            Err(error) => Err(error),
        }
    }

    fn jobs_in_actions(&self, commit: &str) -> Result<Vec<Job>> {
        let runs =
            self.api.pages::<WorkflowRuns>(&self.path("actions/runs"), &format!("head_sha={commit}&per_page=100"))?;
        let runs = runs.into_iter().flat_map(|page| page.workflow_runs);
        let mut jobs = Vec::new();
        for run in runs.filter(|run| run.conclusion.as_deref() != Some("success")) {
            let path = self.path(format_args!("actions/runs/{}/jobs", run.id));
            let pages = self.api.pages::<Jobs>(&path, "filter=latest&per_page=100")?;
            jobs.extend(pages.into_iter().flat_map(|page| page.jobs));
        }
        Ok(jobs)
    }

    fn remark(&self, job: &Job, note: Option<&str>) -> Remark {
        let has_log = job.run_id.is_some() || job.app["slug"] == "github-actions";
        let log =
            has_log.then(|| without_noise(&self.api.job_log(&self.path(format_args!("actions/jobs/{}/logs", job.id)))));
        let output = ["title", "summary", "text"].into_iter().filter_map(|key| job.output[key].as_str());
        review::failed_job(
            &job.id.to_string(),
            &job.name,
            &output.chain(log.as_deref()).chain(note).collect::<Vec<_>>().join("\n"),
        )
    }
}

/// Removes the timestamps and the final clean-up from a log of Actions. Only the end of a log reaches an agent, and
/// they would fill that.
fn without_noise(log: &str) -> String {
    let last_error = log.rfind("##[error]").unwrap_or(log.len());
    let end = log[last_error..].find("Post job cleanup.").map_or(log.len(), |at| last_error + at);
    let is_time = |word: &str| word.parse::<jiff::Timestamp>().is_ok();
    let lines = log[..end].lines();
    let lines =
        lines.map(|line| line.split_once(' ').filter(|(first, _)| is_time(first)).map_or(line, |(_, rest)| rest));
    lines.collect::<Vec<_>>().join("\n")
}
