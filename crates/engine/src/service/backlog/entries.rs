//! Reads the open items of a backlog, and gives each the id of its run.

use super::{BacklogRequest, BacklogSource};
use crate::{
    error::{Error, Kind, Result},
    files::{path_text, short_digest},
    log::OrLog,
    service::{
        Service,
        board::ticket,
        publishing::remote::address_of,
        runs::{prepare::StartRequest, run_id::stem_of, work::Work},
    },
};
use greenrail_git::Repo;
use greenrail_hosted::forge::{self, ForgeLocator};
use greenrail_input::{
    graph::task_list,
    markdown_list::{self, Goal, Item},
};
use greenrail_types::{config::ForgeSettings, ids::RunId, publication::Project, text};
use std::{collections::HashSet, path::Path};

const MAX_ITEMS: usize = 200;
const AROUND_CHARS: usize = 8000;
const RUN_TRAILER: &str = "Greenrail-Run: ";

pub(super) struct Entry {
    pub id: RunId,
    pub title: String,
    pub url: Option<String>,
    pub label: Option<IssueLabel>,
    /// Why it cannot be started, if it cannot.
    pub start: Result<StartRequest, String>,
    /// Whether the history or the remote has its work, though this store may have no run of it.
    pub is_done_elsewhere: bool,
}

/// A label on one issue.
pub(super) struct IssueLabel {
    project: Project,
    issue: u64,
    name: String,
}

impl IssueLabel {
    pub(super) fn remove(&self) -> Result<()> {
        let token = forge::find_token(&self.project).map_err(Error::before_any_change)?;
        forge::connect(&self.project, Some(token))
            .remove_label(self.issue, &self.name)
            .map_err(Error::before_any_change)
    }
}

impl Service {
    pub(super) fn backlog_entries(
        &self,
        repo: &Repo,
        forge: &ForgeSettings,
        request: &BacklogRequest,
    ) -> Result<Vec<Entry>> {
        let base = request.each.base.as_deref().map_or_else(|| repo.head(), |base| Ok(repo.resolve(base)?.commit));
        let messages = repo.messages_with(&base.map_err(Error::before_any_change)?, RUN_TRAILER)?;
        let landed: HashSet<_> =
            messages.iter().flat_map(|it| it.lines()).filter_map(|line| line.strip_prefix(RUN_TRAILER)).collect();
        let mut entries = match &request.source {
            BacklogSource::List(path) => {
                self.entries_of_list(repo, &self.read_document(path)?, Some(path), &request.each, &landed)?
            }
            BacklogSource::Text(list) => self.entries_of_list(repo, list, None, &request.each, &landed)?,
            BacklogSource::Label(label) => self.entries_of_label(repo, forge, label, &request.each, &landed)?,
        };
        let mut seen = HashSet::new();
        entries.retain(|entry| seen.insert(entry.id.clone()));
        Ok(entries)
    }

    fn entries_of_list(
        &self,
        repo: &Repo,
        list: &str,
        file: Option<&Path>,
        each: &StartRequest,
        landed: &HashSet<&str>,
    ) -> Result<Vec<Entry>> {
        let key = self.key_in_store(repo)?;
        let stored = self.store()?.list(Some(&key))?;
        // An id ends with marks of the item's words, of its place and of the repository, which differs between clones.
        let start_of = |title: &str, words: &str| format!("{}-{:.5}", stem_of(title), short_digest(words));
        let with_place = |start: &str, under: &[String]| format!("{start}{:.3}", short_digest(under.join("\n")));
        let known: Vec<_> = stored.iter().map(|row| row.id.as_str()).chain(landed.iter().copied()).collect();
        let entry = |title: &str, start: &str, work, details| {
            let earlier = known.iter().find(|id| id.starts_with(start));
            let id =
                RunId::new(earlier.map_or_else(|| format!("{start}{:.4}", short_digest(&key)), ToString::to_string));
            let mut start = StartRequest { work, id: Some(id.to_string()), ..each.clone() };
            start.options.details = details;
            let is_done_elsewhere = landed.contains(id.as_str());
            Entry { id, title: text::headline(title, 200), url: None, label: None, start: Ok(start), is_done_elsewhere }
        };
        if let Some(path) = file.filter(|path| task_list::is_task_list(&path_text(path), list)) {
            // Its tasks build on each other, so they are one run.
            let graph = task_list::as_graph(list, &[]);
            let one = graph.map(|it| {
                let title = it["goal"].as_str().unwrap_or_default();
                entry(title, &start_of(title, &it["tasks"].to_string()), Work::GoalFile(path.into()), None)
            });
            return Ok(one.into_iter().collect());
        }
        let goals = markdown_list::goals(list).ok_or_else(|| {
            let why = match file.map(Path::display) {
                Some(file) => format!("{file} has no list; write each goal as `- [ ] TEXT`, or run it as one goal with greenrail run --file {file}"),
                None => "the text has no list; start each goal with `- `, or start it as one run".into(),
            };
            Error::refused(Kind::InvalidArgument, why)
        })?;
        require_few(goals.len())?;
        let items = markdown_list::items(list);
        let place_of = |item: &Item| with_place(&start_of(&item.text, &item.text), &markdown_list::under(&items, item));
        let mut claimed: HashSet<_> = items.iter().map(place_of).collect();
        let of_goal = |goal: &Goal| {
            let words = start_of(&goal.text, &goal.text);
            let own = with_place(&words, &goal.under);
            // An item that has moved keeps its run, unless one with the same words now stands in its old place.
            let places = known.iter().filter(|id| id.starts_with(&words)).filter_map(|id| id.get(..own.len()));
            let is_new = !places.clone().any(|place| place == own);
            let old = if is_new { places.into_iter().find(|place| claimed.insert(place.to_string())) } else { None };
            entry(&goal.text, old.unwrap_or(&own), Work::Goal(goal.text.clone()), details_of(goal))
        };
        Ok(goals.iter().map(of_goal).collect())
    }

    fn entries_of_label(
        &self,
        repo: &Repo,
        settings: &ForgeSettings,
        label: &str,
        each: &StartRequest,
        landed: &HashSet<&str>,
    ) -> Result<Vec<Entry>> {
        // GitLab takes these for "any label" and "no label", and both forges take an empty one for no filter.
        if matches!(label.trim().to_lowercase().trim_matches(','), "" | "any" | "none") {
            return Err(Error::refused(
                Kind::InvalidArgument,
                format!("{label:?} would select every issue; name one label"),
            ));
        }
        let remote = repo.push_remote(repo.current_branch()?.as_deref());
        let address = remote.as_ref().map(address_of).transpose()?.flatten();
        let locator = ForgeLocator { settings, remote: address.as_ref(), variable: &greenrail_hosted::env_variable };
        let project = locator.project().map_err(Error::before_any_change)?;
        let token = forge::find_token(&project).or_log("find a token, so the issues are read without one");
        let issues = forge::connect(&project, token).open_issues(label).map_err(Error::before_any_change)?;
        require_few(issues.len())?;
        let pushed = remote.and_then(|remote| remote.branches().or_log("list the remote's branches"));
        let mut entries = Vec::new();
        for (number, issue) in issues {
            let id = self.id_of_issue(repo, &project, number)?;
            // The end of the id differs from one clone to another.
            let stem = id.as_str().trim_end_matches(|letter| letter != '-');
            let is_pushed =
                pushed.as_ref().is_some_and(|branches| branches.has_branch_starting_with(&RunId::new(stem).branch()));
            entries.push(Entry {
                is_done_elsewhere: is_pushed || landed.iter().any(|run| run.starts_with(stem)),
                start: ticket::starting_from(&issue, &id, each.clone()).map_err(|error| error.to_string()),
                title: text::headline(&issue.title, 200),
                url: Some(issue.url),
                label: Some(IssueLabel { project: project.clone(), issue: number, name: label.to_owned() }),
                id,
            });
        }
        Ok(entries)
    }
}

fn require_few(items: usize) -> Result<()> {
    if items <= MAX_ITEMS {
        return Ok(());
    }
    Err(Error::refused(
        Kind::InvalidArgument,
        format!("the backlog has {items} open items, and takes at most {MAX_ITEMS}; split it"),
    ))
}

/// What an agent is told beside the item's own words.
fn details_of(goal: &Goal) -> Option<String> {
    let mut parts = vec![goal.details.clone()];
    if !goal.under.is_empty() {
        parts.push(format!("In the user's list, this stands under: {}", goal.under.join(" > ")));
    }
    if !goal.around.is_empty() {
        parts.push(format!("Around that list, the user wrote:\n\n{}", text::both_ends(&goal.around, AROUND_CHARS)));
    }
    if !goal.parts.is_empty() {
        parts.push(format!("Other agents do these parts of it, so leave them out:\n- {}", goal.parts.join("\n- ")));
    }
    Some(parts.join("\n\n").trim().to_owned()).filter(|details| !details.is_empty())
}
