//! A stand-in for GitHub's API.

use super::{Forge, Job, Pull, Reply, Request, TOKEN, WEAK_TOKEN, forge::index};
use serde_json::{Value, json};

fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({ "message": message, "documentation_url": "https://docs.github.com/rest" }))
}

fn invalid(problem: Value) -> Reply {
    Reply::json(422, json!({ "message": "Validation Failed", "errors": [problem] }))
}

fn custom_error(message: &str) -> Reply {
    invalid(json!({ "resource": "PullRequest", "code": "custom", "message": message }))
}

fn bad_field(field: &str, code: &str) -> Reply {
    invalid(json!({ "resource": "PullRequest", "field": field, "code": code }))
}

pub(super) fn answer(forge: &mut Forge, request: &Request) -> Reply {
    let log = request.path.strip_prefix("/storage/").and_then(|id| index(&forge.jobs, id));
    let is_query = (request.method.as_str(), request.path.as_str()) == ("POST", "/api/graphql");
    match (request.token.as_deref(), log) {
        (_, Some(job)) => Reply::text(200, &forge.jobs[job].log),
        _ if !request.has_user_agent => Reply::text(403, "Request forbidden by administrative rules."),
        (Some(TOKEN | WEAK_TOKEN), _) if is_query => threads(forge, &request.body),
        (Some(WEAK_TOKEN), _) if request.method != "GET" => {
            error(403, "Resource not accessible by personal access token")
        }
        (Some(TOKEN | WEAK_TOKEN), _) => route(forge, request).unwrap_or_else(|| error(404, "Not Found")),
        (Some(_), _) => error(401, "Bad credentials"),
        (None, _) if request.method != "GET" => error(401, "Requires authentication"),
        (None, _) if forge.is_public => route(forge, request).unwrap_or_else(|| error(404, "Not Found")),
        (None, _) => error(404, "Not Found"),
    }
}

fn route(forge: &mut Forge, request: &Request) -> Option<Reply> {
    let parts = request.parts(&format!("/api/v3/repos/{}/", forge.repos[0].0));
    let list = |all| request.page(all, 30, Value::from);
    Some(match (request.method.as_str(), &parts.iter().map(String::as_str).collect::<Vec<_>>()[..]) {
        ("GET", ["pulls"]) => {
            let state = request.param("state").unwrap_or("open");
            let head = request.param("head").filter(|head| head.contains(':'));
            let all = (0..forge.pulls.len()).rev().map(|at| pull_json(forge, request, at));
            let all = all.filter(|pull| state == "all" || pull["state"] == state);
            list(all.filter(|pull| head.is_none_or(|head| pull["head"]["label"] == head)).collect())
        }
        ("POST", ["pulls"]) => create(forge, request),
        ("PATCH", ["pulls", number]) => {
            let at = index(&forge.pulls, number)?;
            match edited(forge, forge.pulls[at].clone(), &request.body) {
                Ok(pull) => forge.pulls[at] = pull,
                Err(refusal) => return Some(refusal),
            }
            Reply::json(200, pull_json(forge, request, at))
        }
        ("GET", ["pulls", number, "reviews"]) => {
            let reviews = (1..).zip(&forge.pulls[index(&forge.pulls, number)?].reviews);
            let review = |(id, [who, state, body]): (u32, &[&str; 3])| json!({ "id": id, "user": { "login": who }, "state": state, "body": body });
            list(reviews.map(review).collect())
        }
        ("GET", ["commits", _, "check-runs"] | ["check-runs", ..])
            if forge.are_tokens_fine_grained && !forge.is_public =>
        {
            error(403, "Resource not accessible by personal access token")
        }
        ("GET", ["commits", commit, "check-runs"]) => {
            let runs = forge.jobs_of(commit).map(|(id, job)| {
                json!({
                    "id": id, "name": job.name, "head_sha": commit, "status": "completed",
                    "conclusion": conclusion(job),
                    "app": { "slug": "github-actions" }, "output": { "title": null, "summary": null, "text": null },
                })
            });
            request.page(runs.collect(), 30, |runs| json!({ "total_count": runs.len(), "check_runs": runs }))
        }
        ("GET", ["check-runs", id, "annotations"]) => {
            let message = forge.jobs[index(&forge.jobs, id)?].cancelled;
            list(message.iter().map(|text| json!({ "annotation_level": "failure", "message": text })).collect())
        }
        ("GET", ["commits", _, "status"]) => {
            Reply::json(200, json!({ "state": "pending", "statuses": [], "total_count": 0 }))
        }
        // Each job has a workflow run of its own, with the same id.
        ("GET", ["actions", "runs"]) => {
            let runs =
                (1..).zip(&forge.jobs).filter(|(_, job)| request.param("head_sha").is_none_or(|it| it == job.commit));
            let runs = runs.map(|(id, job)| json!({ "id": id, "head_sha": job.commit, "conclusion": conclusion(job) }));
            request.page(runs.collect(), 30, |runs| json!({ "total_count": runs.len(), "workflow_runs": runs }))
        }
        ("GET", ["actions", "runs", id, "jobs"]) => {
            let at = index(&forge.jobs, id)?;
            let id = at + 1;
            let job = &forge.jobs[at];
            let job = json!({ "id": id, "run_id": id, "name": job.name, "conclusion": conclusion(job) });
            Reply::json(200, json!({ "total_count": 1, "jobs": [job] }))
        }
        ("GET", ["actions", "jobs", id, "logs"]) => {
            index(&forge.jobs, id)?;
            let storage = forge.log_storage.as_ref().unwrap_or(&request.origin);
            Reply::text(302, "").header("location", format!("{storage}/storage/{id}"))
        }
        ("GET", ["issues", number]) => Reply::json(200, issue_json(forge, request, index(&forge.issues, number)?)),
        ("DELETE", ["issues", number, "labels", name]) => {
            let at = index(&forge.issues, number)?;
            let labels = &mut forge.issues[at].labels;
            labels.remove(labels.iter().position(|label| label == name)?);
            Reply::json(200, issue_json(forge, request, at)["labels"].clone())
        }
        ("GET", ["issues"]) => {
            let is_open_only = request.param("state").is_none_or(|state| state == "open");
            let listed = forge.listed_issues(is_open_only, request.param("labels"));
            let mut issues: Vec<_> = listed.map(|at| issue_json(forge, request, at)).collect();
            if request.param("direction") == Some("asc") {
                issues.reverse();
            }
            list(issues)
        }
        _ => return None,
    })
}

fn issue_json(forge: &Forge, request: &Request, at: usize) -> Value {
    let issue = &forge.issues[at];
    json!({
        "number": at + 1, "html_url": format!("{}/{}/issues/{}", request.origin, forge.repos[0].0, at + 1),
        "state": if issue.is_closed { "closed" } else { "open" }, "title": issue.title, "body": issue.body,
        "labels": issue.labels.iter().map(|name| json!({ "name": name })).collect::<Vec<_>>(),
    })
}

fn conclusion(job: &Job) -> &'static str {
    match job.cancelled {
        Some(_) => "cancelled",
        None if job.has_failed => "failure",
        None => "success",
    }
}

fn owner(forge: &Forge, repo: usize) -> &str {
    forge.repos[repo].0.split('/').next().unwrap_or_default()
}

fn pull_json(forge: &Forge, request: &Request, at: usize) -> Value {
    let Pull { title, body, from, branch, target, is_draft, is_closed, is_merged, .. } = &forge.pulls[at];
    json!({
        "number": at + 1, "html_url": format!("{}/{}/pull/{}", request.origin, forge.repos[0].0, at + 1),
        "state": if *is_closed { "closed" } else { "open" }, "merged_at": is_merged.then_some("2026-01-01T00:00:00Z"),
        "draft": is_draft, "title": title, "body": Some(body).filter(|body| !body.is_empty()),
        "head": { "label": format!("{}:{branch}", owner(forge, *from)), "ref": branch, "sha": forge.tip(*from, branch) },
        "base": { "ref": target, "sha": forge.tip(0, target) },
    })
}

fn edited(forge: &Forge, mut pull: Pull, fields: &Value) -> Result<Pull, Reply> {
    for (name, field) in [("title", &mut pull.title), ("body", &mut pull.body), ("base", &mut pull.target)] {
        if let Some(value) = fields[name].as_str() {
            *field = value.to_owned();
        }
    }
    if pull.title.trim().is_empty() {
        return Err(bad_field("title", "missing_field"));
    }
    if pull.title.chars().count() > 256 {
        return Err(custom_error("title is too long (maximum is 256 characters)"));
    }
    if pull.body.chars().count() > 65_536 {
        return Err(custom_error("body is too long (maximum is 65536 characters)"));
    }
    if forge.tip(0, &pull.target).is_none() {
        return Err(bad_field("base", "invalid"));
    }
    Ok(pull)
}

fn create(forge: &mut Forge, request: &Request) -> Reply {
    let head = request.body["head"].as_str().unwrap_or_default();
    let (who, branch) = head.split_once(':').unwrap_or((owner(forge, 0), head));
    let is_named = |repo: &usize| request.body["head_repo"].as_str().is_none_or(|name| name == forge.repos[*repo].0);
    let from = (0..forge.repos.len()).filter(is_named).find(|repo| owner(forge, *repo) == who);
    let Some((from, tip)) = from.and_then(|from| Some((from, forge.tip(from, branch)?))) else {
        return bad_field("head", "invalid");
    };
    let new = Pull { from, branch: branch.into(), is_draft: request.body["draft"] == true, ..Pull::default() };
    match edited(forge, new, &request.body) {
        Err(refusal) => refusal,
        Ok(pull) if pull.is_draft && !forge.has_drafts => {
            error(422, "Draft pull requests are not supported in this repository.")
        }
        // GitHub gives this error to a token that has no rights in the fork.
        Ok(_) if from > 0 && request.body["maintainer_can_modify"] != false => {
            custom_error("fork_collab Fork collab can't be granted by someone without permission")
        }
        Ok(pull) if forge.is_merged(&tip, &pull.target) => {
            custom_error(&format!("No commits between {} and {branch}", pull.target))
        }
        Ok(pull) if forge.find_duplicate(&pull).is_some() => {
            custom_error(&format!("A pull request already exists for {who}:{branch}."))
        }
        Ok(pull) => {
            forge.pulls.push(pull);
            Reply::json(201, pull_json(forge, request, forge.pulls.len() - 1))
        }
    }
}

/// Answers a GraphQL query. The query is not parsed: every query is taken to be about review threads.
fn threads(forge: &Forge, body: &Value) -> Reply {
    let query = body["query"].as_str().unwrap_or_default();
    let variables = &body["variables"];
    let refuse =
        |kind, message| Reply::json(200, json!({ "data": null, "errors": [{ "type": kind, "message": message }] }));
    let size = query.split_once("reviewThreads(first: ").and_then(|(_, rest)| rest.split(',').next()?.parse().ok());
    let Some(size) = size.filter(|size: &usize| (1..=100).contains(size)) else {
        return refuse("EXCESSIVE_PAGINATION", "You must provide a `first` or `last` value of at most 100.");
    };
    let name = [&variables["owner"], &variables["name"]].map(|part| part.as_str().unwrap_or_default()).join("/");
    let at = match index(&forge.pulls, &variables["number"].to_string()) {
        Some(at) if name == forge.repos[0].0 => at,
        _ => return refuse("NOT_FOUND", "Could not resolve to a PullRequest."),
    };
    let all = &forge.pulls[at].threads;
    let start = variables["after"].as_str().map_or(0, |it| it.parse().unwrap_or(0));
    let nodes = all.iter().enumerate().skip(start).take(size).map(|(thread_at, thread)| {
        let state = if thread.is_pending { "PENDING" } else { "SUBMITTED" };
        let comment = |(at, body)| {
            json!({ "id": format!("PRRC_{thread_at}_{at}"), "body": body, "state": state, "author": { "login": "rev" } })
        };
        let comments: Vec<_> = thread.comments.iter().enumerate().map(comment).collect();
        json!({ "isResolved": thread.is_resolved, "path": thread.path, "line": 1, "comments": { "nodes": comments } })
    });
    let page = json!({
        "pageInfo": { "hasNextPage": start + size < all.len(), "endCursor": (start + size).to_string() },
        "nodes": nodes.collect::<Vec<_>>(),
    });
    Reply::json(200, json!({ "data": { "repository": { "pullRequest": { "reviewThreads": page } } } }))
}
