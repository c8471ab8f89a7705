//! A stand-in for Asana's API, with one project. A task's or a section's id is its position, from 1.

use super::{Reply, Request, Service, TOKEN, WEAK_TOKEN, forge::index};
use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub struct Asana {
    pub sections: Vec<String>,
    pub tasks: Vec<AsanaTask>,
}

#[derive(Clone, Debug, Default)]
pub struct AsanaTask {
    pub name: String,
    pub notes: String,
    pub completed: bool,
    /// Indexes of `sections` and `tasks`. A subtask has a parent, and no section.
    pub section: Option<usize>,
    pub parent: Option<usize>,
    pub comments: Vec<String>,
}

const PROJECT: &str = Asana::PROJECT;

fn error(status: u16, message: &str) -> Reply {
    Reply::json(status, json!({ "errors": [{ "message": message, "help": "See the docs on errors." }] }))
}

/// Keeps the id, and the fields that the request names in `opt_fields`. The default is the name.
fn requested_fields(request: &Request, mut object: Value) -> Value {
    let asked: Vec<_> =
        request.param("opt_fields").unwrap_or("name").split(',').filter_map(|it| it.split('.').next()).collect();
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, _| key == "gid" || asked.contains(&key.as_str()));
    }
    object
}

fn object_reply(request: &Request, status: u16, object: Value) -> Reply {
    Reply::json(status, json!({ "data": requested_fields(request, object) }))
}

fn page_reply(request: &Request, all: Vec<Value>) -> Reply {
    let Some(limit) = request.param("limit").and_then(|it| it.parse().ok()).filter(|it: &usize| (1..=100).contains(it))
    else {
        return error(400, "limit: Must be between 1 and 100");
    };
    let Some(start) = request.param("offset").map_or(Some(0), |it| it.strip_prefix("token")?.parse::<usize>().ok())
    else {
        return error(400, "offset: Your pagination token is invalid.");
    };
    let next = (start + limit < all.len()).then(|| {
        let offset = format!("token{}", start + limit);
        let fields = request.param("opt_fields").unwrap_or("name");
        let path = format!(
            "{}?limit={limit}&opt_fields={fields}&offset={offset}",
            request.path.trim_start_matches("/api/1.0")
        );
        json!({ "offset": offset, "uri": format!("{}/api/1.0{path}", request.origin), "path": path })
    });
    let data: Vec<_> =
        all.into_iter().skip(start).take(limit).map(|object| requested_fields(request, object)).collect();
    Reply::json(200, json!({ "data": data, "next_page": next }))
}

impl Service for Asana {
    fn answer(&mut self, request: &Request) -> Reply {
        let is_write = request.method != "GET";
        match request.token.as_deref() {
            Some(WEAK_TOKEN) if is_write => error(403, "Forbidden"),
            Some(TOKEN) if is_write && !request.body["data"].is_object() => error(400, "Missing `data` in the body"),
            Some(TOKEN | WEAK_TOKEN) => self.route(request).unwrap_or_else(|| error(404, "Unknown object")),
            _ => error(401, "Not Authorized"),
        }
    }
}

impl Asana {
    pub const PROJECT: &str = "1200";

    fn section(&self, at: usize) -> Value {
        json!({ "gid": (at + 1).to_string(), "name": self.sections[at] })
    }

    fn task(&self, request: &Request, at: usize) -> Value {
        let AsanaTask { name, notes, completed, section, .. } = &self.tasks[at];
        let memberships = section.map(|at| json!({ "project": { "gid": PROJECT }, "section": self.section(at) }));
        json!({
            "gid": (at + 1).to_string(), "name": name, "notes": notes, "completed": completed,
            "permalink_url": format!("{}/1/9/project/{PROJECT}/task/{}", request.origin, at + 1),
            "memberships": Vec::from_iter(memberships),
        })
    }

    fn tasks(&self, request: &Request, matches: impl Fn(&AsanaTask) -> bool) -> Reply {
        page_reply(
            request,
            (0..self.tasks.len()).filter(|at| matches(&self.tasks[*at])).map(|at| self.task(request, at)).collect(),
        )
    }

    fn add(&mut self, request: &Request, section: Option<usize>, parent: Option<usize>) -> Reply {
        let data = &request.body["data"];
        let [name, notes] = ["name", "notes"].map(|key| data[key].as_str().unwrap_or_default().to_owned());
        self.tasks.push(AsanaTask {
            name,
            notes,
            completed: data["completed"] == true,
            section,
            parent,
            comments: Vec::new(),
        });
        object_reply(request, 201, self.task(request, self.tasks.len() - 1))
    }

    fn route(&mut self, request: &Request) -> Option<Reply> {
        let parts = request.parts("/api/1.0/");
        let data = &request.body["data"];
        let parts: Vec<_> = parts.iter().map(String::as_str).collect();
        let task = parts.get(1).and_then(|id| index(&self.tasks, id));
        Some(match (request.method.as_str(), &parts[..]) {
            ("GET", ["projects", PROJECT, "sections"]) => {
                page_reply(request, (0..self.sections.len()).map(|at| self.section(at)).collect())
            }
            ("POST", ["projects", PROJECT, "sections"]) => {
                let Some(name) = data["name"].as_str().filter(|name| !name.is_empty()) else {
                    return Some(error(400, "name: Missing input"));
                };
                self.sections.push(name.to_owned());
                object_reply(request, 201, self.section(self.sections.len() - 1))
            }
            ("GET", ["projects", PROJECT, "tasks"]) => self.tasks(request, |task| task.section.is_some()),
            ("POST", ["sections", id, "addTask"]) => {
                let at = index(&self.tasks, data["task"].as_str()?)?;
                self.tasks[at].section = Some(index(&self.sections, id)?);
                Reply::json(200, json!({ "data": {} }))
            }
            ("POST", ["tasks"]) if data["projects"] == json!([PROJECT]) => self.add(request, Some(0), None),
            ("POST", ["tasks"]) => error(400, "You should specify one of workspace, parent, projects"),
            ("GET", ["tasks", _]) => object_reply(request, 200, self.task(request, task?)),
            ("PUT", ["tasks", _]) => {
                self.tasks[task?].completed = data["completed"].as_bool()?;
                object_reply(request, 200, self.task(request, task?))
            }
            ("GET", ["tasks", _, "subtasks"]) => self.tasks(request, |it| task.is_some() && it.parent == task),
            ("POST", ["tasks", _, "subtasks"]) => self.add(request, None, Some(task?)),
            ("GET", ["tasks", _, "stories"]) => {
                let comments = self.tasks[task?].comments.iter().map(|text| ("comment_added", text.as_str()));
                let stories = [("added_to_project", "added to a project")].into_iter().chain(comments).enumerate();
                let story = |(at, (kind, text)): (usize, _)| json!({ "gid": at.to_string(), "resource_subtype": kind, "text": text });
                page_reply(request, stories.map(story).collect())
            }
            ("POST", ["tasks", _, "stories"]) => {
                let Some(text) = data["text"].as_str().filter(|text| !text.is_empty()) else {
                    return Some(error(400, "text: Missing input"));
                };
                self.tasks[task?].comments.push(text.to_owned());
                object_reply(request, 201, json!({ "gid": "1", "text": text }))
            }
            _ => return None,
        })
    }
}
