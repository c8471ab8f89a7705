//! The client for Asana, through version 1.0 of its REST API. A card is what Asana calls a task.

use super::{
    cards::{BoardSection, Card, CardDetails},
    client::ProjectBoard,
};
use crate::{
    api::{Api, percent_encoded},
    error::Result,
};
use greenrail_types::config::AsanaSettings;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::{Value, json};
use ureq::http::Method;

/// The fields of a task to ask for. Asana leaves out all others.
const TASK_FIELDS: &str = "name,notes,completed,permalink_url,memberships.project,memberships.section.name";

pub(super) struct Asana {
    api: Api,
    project: String,
}

/// Asana wraps every body in `{"data": …}`.
#[derive(Deserialize)]
struct Data<T> {
    data: T,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Named {
    gid: String,
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Task {
    gid: String,
    name: String,
    notes: String,
    completed: bool,
    permalink_url: String,
    memberships: Vec<Membership>,
}

#[derive(Deserialize)]
struct Membership {
    project: Option<Named>,
    section: Option<Named>,
}

/// An entry in a task's history. A comment is one kind of it.
#[derive(Deserialize)]
struct Story {
    resource_subtype: Option<String>,
    text: Option<String>,
}

impl From<Named> for BoardSection {
    fn from(Named { gid, name }: Named) -> Self {
        Self { id: gid, name }
    }
}

fn task_path(card: &str, rest: &str) -> String {
    format!("/tasks/{}{rest}", percent_encoded(card))
}

impl Asana {
    pub(super) fn new(settings: &AsanaSettings, token: String) -> Self {
        let access_advice = "see that ASANA_TOKEN is valid, and that its owner may edit the project".to_owned();
        let api = Api::new("Asana", settings.api_url.trim_end_matches('/'), Some(token), access_advice);
        Self { api, project: settings.project.clone().unwrap_or_default() }
    }

    fn list<T: DeserializeOwned>(&self, path: &str, fields: &str) -> Result<Vec<T>> {
        let pages = self.api.pages::<Data<Vec<T>>>(path, &format!("limit=100&opt_fields={fields}"))?;
        Ok(pages.into_iter().flat_map(|page| page.data).collect())
    }

    fn tasks(&self, path: &str) -> Result<Vec<Card>> {
        Ok(self.list(path, TASK_FIELDS)?.into_iter().map(|task| self.card(task)).collect())
    }

    fn create<T: DeserializeOwned>(&self, path: &str, fields: Value) -> Result<T> {
        self.api.create::<Data<T>>(path, &json!({ "data": fields })).map(|created| created.data)
    }

    fn card(&self, task: Task) -> Card {
        let is_in_project =
            |membership: &Membership| membership.project.as_ref().is_some_and(|project| project.gid == self.project);
        let section = task
            .memberships
            .into_iter()
            .find(is_in_project)
            .and_then(|membership| membership.section)
            .map(BoardSection::from);
        Card {
            id: task.gid,
            url: task.permalink_url,
            title: task.name,
            notes: task.notes,
            is_done: task.completed,
            section,
        }
    }
}

impl ProjectBoard for Asana {
    fn sections(&self) -> Result<Vec<BoardSection>> {
        let sections = self.list::<Named>(&format!("/projects/{}/sections", self.project), "name")?;
        Ok(sections.into_iter().map(BoardSection::from).collect())
    }

    fn cards(&self) -> Result<Vec<Card>> {
        self.tasks(&format!("/projects/{}/tasks", self.project))
    }

    fn card_details(&self, card: &str) -> Result<CardDetails> {
        let task = self.api.get::<Data<Task>>(&task_path(card, &format!("?opt_fields={TASK_FIELDS}")))?.data;
        let stories = self.list::<Story>(&task_path(card, "/stories"), "resource_subtype,text")?.into_iter();
        let comments = stories.filter(|story| story.resource_subtype.as_deref() == Some("comment_added"));
        let comments = comments.filter_map(|story| story.text).collect();
        Ok(CardDetails { card: self.card(task), subtasks: self.tasks(&task_path(card, "/subtasks"))?, comments })
    }

    fn add_section(&self, name: &str) -> Result<BoardSection> {
        self.create::<Named>(&format!("/projects/{}/sections", self.project), json!({ "name": name }))
            .map(BoardSection::from)
    }

    fn add_card(&self, title: &str, notes: &str) -> Result<Card> {
        let fields = json!({ "name": title, "notes": notes, "projects": [self.project] });
        self.create(&format!("/tasks?opt_fields={TASK_FIELDS}"), fields).map(|task| self.card(task))
    }

    fn add_subtask(&self, card: &str, title: &str, notes: &str, is_done: bool) -> Result<()> {
        let fields = json!({ "name": title, "notes": notes, "completed": is_done });
        self.create::<IgnoredAny>(&task_path(card, "/subtasks"), fields).map(drop)
    }

    fn add_comment(&self, card: &str, text: &str) -> Result<()> {
        self.create::<IgnoredAny>(&task_path(card, "/stories"), json!({ "text": text })).map(drop)
    }

    fn move_card(&self, card: &str, section: &BoardSection) -> Result<()> {
        let path = format!("/sections/{}/addTask", percent_encoded(&section.id));
        self.api.update::<IgnoredAny>(Method::POST, &path, &json!({ "data": { "task": card } })).map(drop)
    }

    fn set_done(&self, card: &str, is_done: bool) -> Result<()> {
        let fields = json!({ "data": { "completed": is_done } });
        self.api.update::<IgnoredAny>(Method::PUT, &task_path(card, ""), &fields).map(drop)
    }
}
