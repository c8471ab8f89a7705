//! The client for GitHub and GitHub Enterprise. It uses the REST API, except for review threads: only the GraphQL API
//! says which of those are resolved.

mod ci;

use super::{
    client::Forge,
    content::PullRequestContent,
    pull_request::{ExistingPullRequest, PullState},
    review::{self, Comment},
};
use crate::{
    api::{Api, MAX_PAGES, error_messages, percent_encoded},
    error::{Error, Result},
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
pub(super) const RIGHTS: &str =
    "the `repo` scope, or the permission to write pull requests and to read contents, issues, statuses and actions";

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) { reviewThreads(first: 100, after: $after) {
    pageInfo { hasNextPage endCursor }
    nodes { isResolved path line comments(last: 50) { nodes { id body state author { login } } } } } } } }";

pub(super) struct GitHub {
    pub api: Api,
    pub project: Project,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    html_url: String,
    state: String,
    merged_at: Option<String>,
    #[serde(default)]
    draft: bool,
    title: String,
    body: Option<String>,
    head: Branch,
    base: Branch,
}

#[derive(Deserialize)]
struct Opened {
    number: u64,
    html_url: String,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
    sha: Option<Oid>,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Thread {
    is_resolved: bool,
    path: Option<String>,
    line: Option<u64>,
    comments: Nodes<ThreadComment>,
}

#[derive(Deserialize)]
struct Nodes<T> {
    nodes: Vec<T>,
}

#[derive(Deserialize)]
struct ThreadComment {
    id: String,
    body: String,
    state: String,
    author: Option<User>,
}

#[derive(Deserialize)]
struct Review {
    id: u64,
    state: String,
    body: Option<String>,
    user: Option<User>,
}

#[derive(Deserialize)]
struct Issue {
    #[serde(default)]
    number: u64,
    html_url: String,
    state: String,
    title: String,
    body: Option<String>,
    pull_request: Option<IgnoredAny>,
}

impl Issue {
    fn into_item(self) -> TrackerItem {
        let Self { html_url: url, state, title, body, .. } = self;
        TrackerItem { url, title, body: body.unwrap_or_default(), subtasks: Vec::new(), is_closed: state == "closed" }
    }
}

/// A user's name. The API gives none for a deleted account, which GitHub's pages call `ghost`.
fn login(user: Option<&User>) -> String {
    user.map_or("ghost", |user| &user.login).to_owned()
}

impl GitHub {
    fn path(&self, rest: impl std::fmt::Display) -> String {
        format!("/repos/{}/{rest}", self.project.repo)
    }

    /// A branch as `OWNER:BRANCH`, with the fork's owner if there is a fork.
    fn head(&self, branch: &str) -> String {
        let repo = self.project.fork.as_ref().unwrap_or(&self.project.repo);
        format!("{}:{branch}", repo.split('/').next().unwrap_or_default())
    }

    fn unresolved_threads(&self, number: u64) -> Result<Vec<Remark>> {
        let Project { api_url, repo, .. } = &self.project;
        let url = format!("{}/graphql", api_url.strip_suffix("/v3").unwrap_or(api_url));
        let (owner, name) = repo.split_once('/').unwrap_or_default();
        let mut remarks = Vec::new();
        let mut after = Value::Null;
        for _ in 0..MAX_PAGES {
            let variables = json!({ "owner": owner, "name": name, "number": number, "after": after });
            let reply = self.api.graphql(&url, &json!({ "query": THREADS, "variables": variables }))?;
            let page = &reply["data"]["repository"]["pullRequest"]["reviewThreads"];
            // GraphQL reports missing rights with the status 200, no data, and a list of errors.
            let threads = Nodes::<Thread>::deserialize(page).map_err(|_| {
                let detail = self.api.masked_line(&error_messages(&reply["errors"]).join(": "));
                Error::NoReviewThreads { detail, rights: RIGHTS }
            })?;
            for thread in threads.nodes.into_iter().filter(|thread| !thread.is_resolved) {
                // The token's owner is shown their own review while they are still writing it.
                let submitted = thread.comments.nodes.into_iter().filter(|comment| comment.state != "PENDING");
                let comments: Vec<_> = submitted
                    .map(|comment| Comment {
                        author: login(comment.author.as_ref()),
                        id: comment.id,
                        body: comment.body,
                    })
                    .collect();
                remarks.extend(review::thread(thread.path.as_deref(), thread.line, &comments));
            }
            if page["pageInfo"]["hasNextPage"] != true {
                return Ok(remarks);
            }
            after = page["pageInfo"]["endCursor"].clone();
        }
        Err(self.api.too_many_pages())
    }

    /// A request for changes stands until its reviewer approves, or it is dismissed.
    fn requests_for_changes(&self, number: u64) -> Result<Vec<Remark>> {
        let mut open_requests = Vec::<Comment>::new();
        for review in self.api.list::<Review>(&self.path(format_args!("pulls/{number}/reviews")), "")? {
            let id = format!("review-{}", review.id);
            let author = login(review.user.as_ref());
            match review.state.as_str() {
                "CHANGES_REQUESTED" => {
                    open_requests.push(Comment { id, author, body: review.body.unwrap_or_default() })
                }
                "APPROVED" => open_requests.retain(|earlier| earlier.author != author),
                _ => {}
            }
        }
        Ok(open_requests.chunks(1).filter_map(|review| review::thread(None, None, review)).collect())
    }
}

impl Forge for GitHub {
    fn pull_requests(&self, branch: &str) -> Result<Vec<ExistingPullRequest>> {
        let pulls = self
            .api
            .list::<Pull>(&self.path("pulls"), &format!("state=all&head={}&", percent_encoded(&self.head(branch))))?;
        let existing = |pull: Pull| ExistingPullRequest {
            id: PullRequest { number: pull.number, url: pull.html_url },
            state: match (pull.state.as_str(), pull.merged_at) {
                ("open", _) => PullState::Open,
                (_, Some(_)) => PullState::Merged,
                (_, None) => PullState::Closed,
            },
            is_draft: pull.draft,
            title: pull.title,
            body: pull.body.unwrap_or_default(),
            target: pull.base.name,
            head: pull.head.sha,
        };
        // GitHub ignores a `head` filter that it cannot parse, so the branch is checked here again.
        Ok(pulls.into_iter().filter(|pull| pull.head.name == branch).map(existing).collect())
    }

    fn open_draft(
        &self,
        branch: &str,
        PullRequestContent { title, body, target }: &PullRequestContent,
    ) -> Result<PullRequest> {
        let mut fields = json!({ "title": title, "body": body, "head": branch, "base": target, "draft": true });
        if let Some(fork) = &self.project.fork {
            // The owner alone does not name a fork within its parent's organisation.
            fields["head"] = self.head(branch).into();
            fields["head_repo"] = fork.as_str().into();
            // By default GitHub lets the parent's maintainers push to the fork, and refuses a token that may not grant
            // that.
            fields["maintainer_can_modify"] = false.into();
        }
        match self.api.create::<Opened>(&self.path("pulls"), &fields) {
            Ok(Opened { number, html_url }) => Ok(PullRequest { number, url: html_url }),
            // GitHub has no code for this error, only the message.
            Err(Error::Rejected(response)) if response.message.contains("Draft pull requests are not supported") => {
                Err(Error::DraftsNotSupported { repo: self.project.repo.clone() })
            }
            Err(error) => Err(error),
        }
    }

    fn update(&self, pull: &ExistingPullRequest, content: &PullRequestContent) -> Result<()> {
        let fields = content.changed_fields(pull, ["title", "body", "base"]);
        let path = self.path(format_args!("pulls/{}", pull.id.number));
        self.api.update::<IgnoredAny>(Method::PATCH, &path, &fields).map(drop)
    }

    fn remarks(&self, pull: &ExistingPullRequest) -> Result<Vec<Remark>> {
        let mut remarks = self.requests_for_changes(pull.id.number)?;
        remarks.extend(self.unresolved_threads(pull.id.number)?);
        if let Some(commit) = &pull.head {
            remarks.extend(self.failed_jobs(commit)?);
        }
        Ok(remarks)
    }

    fn issue(&self, number: u64) -> Result<TrackerItem> {
        let issue: Issue = self.api.get(&self.path(format_args!("issues/{number}")))?;
        if issue.pull_request.is_some() {
            Err(Error::NotAnIssue { url: issue.html_url })
        } else {
            Ok(issue.into_item())
        }
    }

    fn remove_label(&self, issue: u64, label: &str) -> Result<()> {
        let path = self.path(format_args!("issues/{issue}/labels/{}", percent_encoded(label)));
        self.api.update::<IgnoredAny>(Method::DELETE, &path, &json!({})).map(drop)
    }

    fn open_issues(&self, label: &str) -> Result<Vec<(u64, TrackerItem)>> {
        let query = format!("state=open&labels={}&sort=created&direction=asc&", percent_encoded(label));
        let found = self.api.list::<Issue>(&self.path("issues"), &query)?;
        // To GitHub, a pull request is an issue too.
        Ok(found
            .into_iter()
            .filter(|issue| issue.pull_request.is_none())
            .map(|issue| (issue.number, issue.into_item()))
            .collect())
    }
}
