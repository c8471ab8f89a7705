//! A stand-in for GitLab's API. A project's id is its position in `repos`, from 1.
//! A pipeline has the id of its merge request.

use super::{Forge, Pull, Reply, Request, TOKEN, WEAK_TOKEN, forge::index};
use serde_json::{Value, json};

/// A child pipeline's id is its parent's id plus this number.
const CHILD_ID_OFFSET: usize = 1000;

fn error(status: u16, message: impl Into<Value>) -> Reply {
    Reply::json(status, json!({ "message": message.into() }))
}

pub(super) fn answer(forge: &mut Forge, request: &Request) -> Reply {
    let parts = request.parts("/api/v4/projects/");
    let parts: Vec<_> = parts.iter().map(String::as_str).collect();
    let project =
        parts.first().and_then(|id| forge.repos.iter().position(|(name, _)| name == id).or(index(&forge.repos, id)));
    let is_visible = request.token.is_some() || forge.is_public;
    let visible_project = if is_visible { project } else { None };
    match (request.token.as_deref(), visible_project) {
        (Some(WEAK_TOKEN), _) if request.method != "GET" => {
            let why = "The request requires higher privileges than provided by the access token.";
            Reply::json(403, json!({ "error": "insufficient_scope", "error_description": why, "scope": "api" }))
        }
        (Some(token), _) if ![TOKEN, WEAK_TOKEN].contains(&token) => error(401, "401 Unauthorized"),
        (None, _) if request.method != "GET" => error(401, "401 Unauthorized"),
        (_, None) => error(404, "404 Project Not Found"),
        (_, Some(project)) => {
            route(forge, request, project, &parts[1..]).unwrap_or_else(|| error(404, "404 Not found"))
        }
    }
}

fn route(forge: &mut Forge, request: &Request, project: usize, parts: &[&str]) -> Option<Reply> {
    let list = |all| request.page(all, 20, Value::from);
    Some(match (request.method.as_str(), parts) {
        ("GET", []) => Reply::json(200, json!({ "id": project + 1, "path_with_namespace": forge.repos[project].0 })),
        ("POST", ["merge_requests"]) => create(forge, request, project),
        _ if project > 0 => return None,
        ("GET", ["merge_requests"]) => {
            let all = (0..forge.pulls.len()).rev().map(|at| pull_json(forge, request, at));
            let matches = |pull: &Value, key| request.param(key).is_none_or(|it| it == "all" || pull[key] == it);
            list(all.filter(|pull| matches(pull, "state") && matches(pull, "source_branch")).collect())
        }
        ("GET", ["merge_requests", number]) => {
            let mut pull = pull_json(forge, request, index(&forge.pulls, number)?);
            let has_run = forge.jobs_of(pull["sha"].as_str()?).next().is_some();
            pull["head_pipeline"] = has_run.then(|| json!({ "id": pull["iid"], "project_id": 1 })).into();
            Reply::json(200, pull)
        }
        ("PUT", ["merge_requests", _]) if request.body.as_object().is_none_or(|fields| fields.is_empty()) => {
            Reply::json(400, json!({ "error": "at least one parameter must be provided" }))
        }
        ("PUT", ["merge_requests", number]) => {
            let at = index(&forge.pulls, number)?;
            match edited(forge.pulls[at].clone(), &request.body) {
                Ok(pull) => forge.pulls[at] = pull,
                Err(refusal) => return Some(refusal),
            }
            Reply::json(200, pull_json(forge, request, at))
        }
        ("GET", ["merge_requests", number, "discussions"]) => {
            list(discussions(&forge.pulls[index(&forge.pulls, number)?]))
        }
        ("GET", ["pipelines", id, kind @ ("jobs" | "bridges")]) => {
            let id: usize = id.parse().ok()?;
            let pull = forge.pulls.get((id % CHILD_ID_OFFSET).checked_sub(1)?)?;
            let tip = forge.tip(pull.from, &pull.branch)?;
            let is_child = id > CHILD_ID_OFFSET;
            let job = |id: usize, name: &str, has_failed| {
                let status = if has_failed { "failed" } else { "success" };
                json!({ "id": id, "name": name, "status": status, "allow_failure": false })
            };
            let mut jobs = Vec::new();
            let child_has_failed =
                forge.jobs_of(&tip).filter(|(_, it)| it.is_in_child).map(|(_, it)| it.has_failed).max();
            if *kind == "jobs" {
                let own = forge.jobs_of(&tip).filter(|(_, it)| it.is_in_child == is_child);
                jobs.extend(own.map(|(id, it)| job(id, &it.name, it.has_failed)));
            } else if !is_child && let Some(has_failed) = child_has_failed {
                jobs.push(job(CHILD_ID_OFFSET, "trigger", has_failed));
                jobs[0]["downstream_pipeline"] = json!({ "id": id + CHILD_ID_OFFSET, "project_id": 1 });
            }
            jobs.retain(|job| request.param("scope[]").is_none_or(|scope| job["status"] == scope));
            list(jobs)
        }
        ("GET", ["jobs", id, "trace"]) => Reply::text(200, &forge.jobs[index(&forge.jobs, id)?].log),
        ("GET", ["issues", number]) => Reply::json(200, issue_json(forge, request, index(&forge.issues, number)?)),
        ("PUT", ["issues", number]) => {
            let at = index(&forge.issues, number)?;
            let unwanted = request.body["remove_labels"].as_str().unwrap_or_default();
            forge.issues[at].labels.retain(|label| !unwanted.split(',').any(|name| name == label));
            Reply::json(200, issue_json(forge, request, at))
        }
        ("GET", ["issues"]) => {
            let listed = forge.listed_issues(request.param("state") == Some("opened"), request.param("labels"));
            let mut issues: Vec<_> = listed.map(|at| issue_json(forge, request, at)).collect();
            if request.param("sort") == Some("asc") {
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
        "iid": at + 1, "web_url": format!("{}/{}/-/issues/{}", request.origin, forge.repos[0].0, at + 1),
        "state": if issue.is_closed { "closed" } else { "opened" }, "title": issue.title, "description": issue.body,
        "labels": issue.labels,
    })
}

fn pull_json(forge: &Forge, request: &Request, at: usize) -> Value {
    let Pull { title, body, from, branch, target, is_draft, is_closed, is_merged, .. } = &forge.pulls[at];
    json!({
        "iid": at + 1, "web_url": format!("{}/{}/-/merge_requests/{}", request.origin, forge.repos[0].0, at + 1),
        "state": if *is_merged { "merged" } else if *is_closed { "closed" } else { "opened" },
        "draft": is_draft, "title": title, "description": body, "sha": forge.tip(*from, branch),
        "source_branch": branch, "target_branch": target, "source_project_id": from + 1, "target_project_id": 1,
    })
}

fn discussions(pull: &Pull) -> Vec<Value> {
    let system = json!({ "individual_note": true, "notes": [{ "id": 1, "body": "added 1 commit", "system": true, "resolvable": false }] });
    let threads = pull.threads.iter().enumerate().filter(|(_, thread)| !thread.is_pending).map(|(thread_at, thread)| {
        let note = |(at, body): (usize, &String)| {
            json!({
                "id": 1000 * (thread_at + 1) + at, "type": "DiffNote", "body": body, "author": { "username": "rev" },
                "system": false, "resolvable": true, "resolved": thread.is_resolved,
                "position": { "new_path": thread.path, "new_line": 1, "old_line": null },
            })
        };
        json!({ "individual_note": false, "notes": thread.comments.iter().enumerate().map(note).collect::<Vec<_>>() })
    });
    [system].into_iter().chain(threads).collect()
}

/// The title says whether it is a draft, and quick actions in the description are carried out.
fn edited(mut pull: Pull, fields: &Value) -> Result<Pull, Reply> {
    for (name, field) in
        [("title", &mut pull.title), ("description", &mut pull.body), ("target_branch", &mut pull.target)]
    {
        if let Some(value) = fields[name].as_str() {
            *field = value.trim_end().to_owned();
        }
    }
    let has_action = |action| pull.body.lines().any(|line| line.trim_end().eq_ignore_ascii_case(action));
    let is_marked = ["Draft:", "[Draft]", "(Draft)"].iter().any(|mark| pull.title.starts_with(mark));
    pull.is_draft = is_marked && !has_action("/ready");
    pull.is_closed = pull.is_closed || has_action("/close");
    if pull.title.is_empty() {
        return Err(Reply::json(400, json!({ "error": "title is missing" })));
    }
    if pull.title.chars().count() > 255 {
        return Err(error(400, json!({ "title": ["is too long (maximum is 255 characters)"] })));
    }
    if pull.body.len() > 1 << 20 {
        return Err(error(400, json!({ "description": ["is too long"] })));
    }
    Ok(pull)
}

fn create(forge: &mut Forge, request: &Request, from: usize) -> Reply {
    let branch = request.body["source_branch"].as_str().unwrap_or_default();
    match edited(Pull { from, branch: branch.into(), ..Pull::default() }, &request.body) {
        Err(refusal) => refusal,
        Ok(_) if from > 0 && request.body["target_project_id"] != 1 => {
            error(422, "this stand-in has no merge requests within a fork")
        }
        Ok(_) if forge.tip(from, branch).is_none() => error(400, json!({ "source_branch": ["does not exist"] })),
        Ok(pull) if forge.tip(0, &pull.target).is_none() => error(400, json!({ "target_branch": ["does not exist"] })),
        Ok(pull) => match forge.find_duplicate(&pull) {
            Some(at) => error(
                409,
                vec![format!("Another open merge request already exists for this source branch: !{}", at + 1)],
            ),
            None => {
                forge.pulls.push(pull);
                Reply::json(201, pull_json(forge, request, forge.pulls.len() - 1))
            }
        },
    }
}
