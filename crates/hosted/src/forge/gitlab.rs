//! The client for gitlab.com and self-managed GitLab, through version 4 of the REST API.

use super::{
    client::Forge,
    content::PullRequestContent,
    pull_request::{ExistingPullRequest, PullState},
    review::{self, Comment},
};
use crate::{
    api::{Api, percent_encoded},
    error::Result,
    ticket::TrackerItem,
};
use greenrail_types::{
    ids::Oid,
    publication::{Project, PullRequest, Remark},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use ureq::http::Method;

/// What a token needs, as error messages say it.
pub(super) const RIGHTS: &str = "the `api` scope and at least the Developer role";
/// How deep child pipelines may nest.
const MAX_PIPELINE_DEPTH: u8 = 2;

pub(super) struct GitLab {
    pub api: Api,
    pub project: Project,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    state: String,
    draft: Option<bool>,
    title: String,
    description: Option<String>,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: Option<u64>,
    sha: Option<Oid>,
    /// GitLab sends this for a single merge request, and not in a list.
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Opened {
    iid: u64,
    web_url: String,
}

#[derive(Deserialize)]
struct ProjectId {
    id: u64,
}

#[derive(Deserialize)]
struct Pipeline {
    id: u64,
    /// The fork's id, if the pipeline ran in a fork.
    project_id: u64,
}

#[derive(Deserialize)]
struct Discussion {
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    #[serde(default)]
    author: Value,
    system: Option<bool>,
    resolvable: Option<bool>,
    resolved: Option<bool>,
    #[serde(default)]
    position: Value,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    allow_failure: Option<bool>,
    /// Only a trigger job has one.
    downstream_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Issue {
    #[serde(default)]
    iid: u64,
    web_url: String,
    state: String,
    title: String,
    description: Option<String>,
}

impl Issue {
    fn into_item(self) -> TrackerItem {
        let Self { web_url: url, state, title, description, .. } = self;
        TrackerItem {
            url,
            title,
            body: description.unwrap_or_default(),
            subtasks: Vec::new(),
            is_closed: state == "closed",
        }
    }
}

fn project_path(repo: &str) -> String {
    format!("/projects/{}", percent_encoded(repo))
}

impl Discussion {
    /// `None` unless the discussion has an unresolved note.
    fn remark(mut self) -> Option<Remark> {
        self.notes.retain(|note| note.system != Some(true));
        let first_open = self.notes.iter().find(|note| note.resolvable == Some(true) && note.resolved != Some(true))?;
        let comment = |note: &Note| Comment {
            id: note.id.to_string(),
            author: note.author["username"].as_str().unwrap_or("ghost").to_owned(),
            body: note.body.clone(),
        };
        let comments = self.notes.iter().map(comment).collect::<Vec<_>>();
        let position = &first_open.position;
        review::thread(
            position["new_path"].as_str(),
            position["new_line"].as_u64().or(position["old_line"].as_u64()),
            &comments,
        )
    }
}

impl GitLab {
    fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("{}/{rest}", project_path(&self.project.repo))
    }

    fn project_id(&self, repo: &str) -> Result<u64> {
        Ok(self.api.get::<ProjectId>(&project_path(repo))?.id)
    }

    fn failed_jobs(&self, Pipeline { id, project_id }: Pipeline, depth_left: u8) -> Result<Vec<Remark>> {
        let failed = |kind| {
            let path = format!("/projects/{project_id}/pipelines/{id}/{kind}");
            let jobs = self.api.list::<Job>(&path, "scope%5B%5D=failed&");
            jobs.map(|jobs| jobs.into_iter().filter(|job| job.allow_failure != Some(true)))
        };
        let mut remarks = Vec::new();
        for Job { id, name, .. } in failed("jobs")? {
            let log = self.api.job_log(&format!("/projects/{project_id}/jobs/{id}/trace"));
            remarks.push(review::failed_job(&id.to_string(), &name, &log));
        }
        // Jobs that trigger other pipelines have a list of their own, and no log. `bridges` is that list's older name:
        // only GitLab 19.2 and later know `trigger_jobs`.
        for Job { id, name, downstream_pipeline, .. } in failed("bridges")? {
            match downstream_pipeline.filter(|child| child.project_id == project_id && depth_left > 0) {
                Some(child) => remarks.extend(self.failed_jobs(child, depth_left - 1)?),
                None => {
                    let text = "The pipeline that it triggers failed, or could not be made.";
                    remarks.push(review::failed_job(&id.to_string(), &name, text));
                }
            }
        }
        Ok(remarks)
    }
}

impl Forge for GitLab {
    fn pull_requests(&self, branch: &str) -> Result<Vec<ExistingPullRequest>> {
        let query = format!("state=all&source_branch={}&", percent_encoded(branch));
        let found = self.api.list::<MergeRequest>(&self.path("merge_requests"), &query)?;
        // Anybody's fork may have a branch of this name.
        let fork = self.project.fork.as_deref().map(|fork| self.project_id(fork)).transpose()?;
        let found = found.into_iter().filter(|request| request.source_project_id == fork.or(request.target_project_id));
        let existing = |request: MergeRequest| ExistingPullRequest {
            id: PullRequest { number: request.iid, url: request.web_url },
            state: match request.state.as_str() {
                "opened" => PullState::Open,
                "closed" => PullState::Closed,
                _ => PullState::Merged,
            },
            is_draft: request.draft != Some(false),
            title: request.title,
            body: request.description.unwrap_or_default(),
            target: request.target_branch,
            head: request.sha,
        };
        Ok(found.map(existing).collect())
    }

    fn open_draft(
        &self,
        branch: &str,
        PullRequestContent { title, body, target }: &PullRequestContent,
    ) -> Result<PullRequest> {
        let Project { repo, fork, .. } = &self.project;
        let mut fields =
            json!({ "title": title, "description": body, "source_branch": branch, "target_branch": target });
        if fork.is_some() {
            fields["target_project_id"] = self.project_id(repo)?.into();
        }
        let path = format!("{}/merge_requests", project_path(fork.as_ref().unwrap_or(repo)));
        self.api.create(&path, &fields).map(|Opened { iid, web_url }| PullRequest { number: iid, url: web_url })
    }

    fn update(&self, pull: &ExistingPullRequest, content: &PullRequestContent) -> Result<()> {
        let fields = content.changed_fields(pull, ["title", "description", "target_branch"]);
        let path = self.path(format_args!("merge_requests/{}", pull.id.number));
        self.api.update::<IgnoredAny>(Method::PUT, &path, &fields).map(drop)
    }

    fn remarks(&self, pull: &ExistingPullRequest) -> Result<Vec<Remark>> {
        let path = self.path(format_args!("merge_requests/{}", pull.id.number));
        let discussions = self.api.list::<Discussion>(&format!("{path}/discussions"), "")?;
        let pipeline = self.api.get::<MergeRequest>(&path)?.head_pipeline;
        let jobs = pipeline.map(|pipeline| self.failed_jobs(pipeline, MAX_PIPELINE_DEPTH)).transpose()?;
        Ok(discussions.into_iter().filter_map(Discussion::remark).chain(jobs.into_iter().flatten()).collect())
    }

    fn issue(&self, number: u64) -> Result<TrackerItem> {
        self.api.get(&self.path(format_args!("issues/{number}"))).map(Issue::into_item)
    }

    fn remove_label(&self, issue: u64, label: &str) -> Result<()> {
        let path = self.path(format_args!("issues/{issue}"));
        self.api.update::<IgnoredAny>(Method::PUT, &path, &json!({ "remove_labels": label })).map(drop)
    }

    fn open_issues(&self, label: &str) -> Result<Vec<(u64, TrackerItem)>> {
        let query = format!("state=opened&labels={}&order_by=created_at&sort=asc&", percent_encoded(label));
        let found = self.api.list::<Issue>(&self.path("issues"), &query)?;
        Ok(found.into_iter().map(|issue| (issue.iid, issue.into_item())).collect())
    }
}
