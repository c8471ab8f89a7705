//! Stores the user's answers for later runs, and finds the stored answers that apply to a run.

use crate::{
    error::Result,
    journal::now,
    request::{Remember, Request},
};
use greenrail_core::{
    cause::SuiteQuestion,
    decisions::{Remembered, Scope},
    run::{Command, Run, rules},
};
use greenrail_messages::Describe;
use greenrail_store::{Store, StoredAnswer};
use greenrail_types::{time::Millis, withheld::Withheld};

/// The repository or project to which an answer of this scope belongs. A repository that names no `project` counts as a
/// project of its own.
fn scope_value(scope: Scope, run: &Run, repo: &str) -> String {
    match (scope, &run.spec().config.run.project) {
        (Scope::Global, _) => String::new(),
        (Scope::Project, Some(project)) => project.clone(),
        (Scope::Repo | Scope::Project, _) => repo.to_owned(),
    }
}

/// What the run's repository is called in the store.
fn repo_of(store: &dyn Store, run: &Run) -> Result<String> {
    Ok(store.run(&run.spec().id)?.map(|row| row.repo).unwrap_or_default())
}

/// The answers in a request that the user wants remembered. They are stored only if the request is accepted.
pub(crate) fn from_answers(store: &dyn Store, run: &Run, request: &Request) -> Result<Vec<StoredAnswer>> {
    let repo = &repo_of(store, run)?;
    let memory = |command: &Command| {
        let (Command::Answer { decision, text, .. }, Some(Remember { scope, expires_in })) =
            (command, request.remember)
        else {
            return None;
        };
        let (key, question) = rules::memorable_question(run, decision)?;
        let answer = question.spelled_out(text);
        let question = question.question.clone();
        let created = now();
        let expires = expires_in.map(|span| created + span);
        Some(StoredAnswer {
            key,
            question,
            answer,
            scope,
            scope_value: scope_value(scope, run, repo),
            created,
            expires,
        })
    };
    let about_secrets =
        request.commands.iter().filter_map(|command| about_secrets(run, command, request.remember?, repo));
    let for_backlog = request.commands.iter().filter_map(|command| for_backlog(run, command, request.remember?, repo));
    let about_suites = request.commands.iter().filter_map(|command| about_suite(run, command, request.remember?, repo));
    let own_questions = about_secrets.chain(for_backlog).chain(about_suites).flatten();
    Ok(request.commands.iter().filter_map(memory).chain(own_questions).collect())
}

/// One answer for each failing test, for this repository only.
fn about_suite(run: &Run, command: &Command, remember: Remember, repo: &str) -> Option<Vec<StoredAnswer>> {
    let Command::Answer { decision, text, .. } = command else { return None };
    let is_yes = rules::is_yes(text)?;
    let stored = |(key, question): (String, SuiteQuestion)| {
        yes_or_no(key, question.in_english(), is_yes, repo, remember.expires_in)
    };
    Some(rules::answers_to_remember(run, decision).into_iter().map(stored).collect())
}

fn yes_or_no(key: String, question: String, is_yes: bool, repo: &str, expires_in: Option<Millis>) -> StoredAnswer {
    let created = now();
    StoredAnswer {
        key,
        question,
        answer: if is_yes { rules::YES } else { rules::NO }.to_owned(),
        scope: Scope::Repo,
        scope_value: repo.to_owned(),
        created,
        expires: expires_in.map(|span| created + span),
    }
}

/// A yes to an open network, for each other ticket of the run's backlog. A ticket that comes later is asked about anew.
fn for_backlog(run: &Run, command: &Command, remember: Remember, repo: &str) -> Option<Vec<StoredAnswer>> {
    const LONGEST: Millis = Millis::minutes(7 * 24 * 60);
    let Command::Answer { decision, text, .. } = command else { return None };
    if decision.as_str() != rules::NETWORK_QUESTION || !rules::is_yes(text)? {
        return None;
    }
    let expires_in = Some(remember.expires_in.unwrap_or(LONGEST));
    let stored = |id| {
        yes_or_no(
            rules::open_network_key(id),
            format!("May the run {id} use the whole network?"),
            true,
            repo,
            expires_in,
        )
    };
    Some(run.spec().options.backlog.iter().map(stored).collect())
}

/// One answer for each secret, so that each can be taken back alone. Whatever the scope that was asked for, they hold
/// for this repository only: a secret that one project's tests may have is not for every project's.
fn about_secrets(run: &Run, command: &Command, remember: Remember, repo: &str) -> Option<Vec<StoredAnswer>> {
    let Command::Answer { decision, text, .. } = command else { return None };
    let is_yes = rules::is_yes(text)?;
    let stored = |secret: &Withheld| {
        yes_or_no(
            secret.key(),
            format!("May set-up, checks and hooks have {secret}?"),
            is_yes,
            repo,
            remember.expires_in,
        )
    };
    Some(run.secrets().question(decision)?.secrets().iter().map(stored).collect())
}

/// The remembered answers of the repository that is called `repo` in the store.
pub(crate) fn of_repository(store: &dyn Store, repo: &str) -> Result<Vec<Remembered>> {
    matching(store, |memory| memory.scope == Scope::Repo && memory.scope_value == repo)
}

pub(crate) fn in_scope(store: &dyn Store, run: &Run) -> Result<Vec<Remembered>> {
    let repo = &repo_of(store, run)?;
    matching(store, |memory| memory.scope_value == scope_value(memory.scope, run, repo))
}

fn matching(store: &dyn Store, applies: impl Fn(&StoredAnswer) -> bool) -> Result<Vec<Remembered>> {
    let ours = store.memories()?.into_iter().map(|(_, memory)| memory).filter(applies);
    Ok(ours
        .map(|StoredAnswer { key, answer, scope, expires, .. }| Remembered { key, answer, scope, expires })
        .collect())
}
