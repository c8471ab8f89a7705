//! Works through a backlog: as many runs at a time as it may have calls, each until it is at rest.

use super::{
    BacklogItem, BacklogObserver, BacklogRequest, BacklogSource, EndedBacklog,
    entries::IssueLabel,
    plan::{Plan, Step, holds_up_others},
};
use crate::{
    coordinator::{Handle, Observer},
    error::{Error, Kind, Result},
    files::{path_text, resolved, short_digest},
    notify::Notifier,
    request::Request,
    service::{Service, board::intake::IntakeOutcome, runs::steer::ResumeRequest},
    threads::{self, lock},
};
use greenrail_core::run::Command;
use greenrail_types::ids::RunId;
use greenrail_view::{Notice, Progress};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use std::{
    collections::{HashMap, VecDeque},
    sync::Mutex,
    thread,
};

/// What the threads of one backlog share.
struct Queue {
    /// Each with its place in the backlog.
    steps: VecDeque<(usize, Step)>,
    items: Vec<BacklogItem>,
    running: HashMap<RunId, Handle>,
    is_held_up: bool,
    is_interrupted: bool,
}

struct OfRun<'a>(&'a RunId, &'a BacklogObserver<'a>);

impl Observer for OfRun<'_> {
    fn progress(&mut self, line: &Progress) {
        (self.1)(self.0, line);
    }
}

impl Service {
    /// Starts what is new, and resumes what was cut short. SIGINT and SIGTERM interrupt all runs, and start no more.
    pub fn backlog(&self, request: &BacklogRequest, observer: &BacklogObserver) -> Result<EndedBacklog> {
        let plan = self.plan_backlog(request)?;
        let _only_driver = self.store()?.hold(&self.name_of_backlog(request)?)?.ok_or_else(is_taken)?;
        self.join_earlier_runs(&plan)?;
        let mut queue = Queue {
            steps: VecDeque::new(),
            items: Vec::new(),
            running: HashMap::new(),
            is_held_up: plan.is_held_up,
            is_interrupted: false,
        };
        for (index, (mut item, step)) in plan.items.into_iter().enumerate() {
            if let Some(step) = step {
                item.outcome = IntakeOutcome::Left;
                queue.steps.push_back((index, step));
            }
            queue.items.push(item);
        }
        // Agents that outlived a killed process are spending money, with nobody to hear them.
        queue.steps.make_contiguous().sort_by_key(|(_, step)| matches!(step, Step::Start(..)));
        let thread_count = plan.limits.parallel.min(queue.steps.len());
        let queue = Mutex::new(queue);
        self.on_threads(&queue, thread_count, observer)?;

        let Queue { items, is_interrupted, .. } = queue.into_inner().unwrap_or_else(std::sync::PoisonError::into_inner);
        let items = items.into_iter().map(|item| self.with_run(item)).collect::<Result<Vec<_>>>()?;
        let runs: Vec<_> =
            items.iter().filter(|item| plan.members.contains(&item.id)).flat_map(|item| &item.run).collect();
        let not_started =
            items.iter().filter(|item| item.run.is_none() && item.outcome != IntakeOutcome::TakenBefore).count();
        let has_news = !is_interrupted && items.iter().any(|item| item.outcome == IntakeOutcome::Ran);
        if has_news && let Some(notice) = Notice::of_backlog(&runs, not_started) {
            Notifier::new(&self.home, &RunId::new(&notice.id), Some(plan.notify)).finish_with(Some(notice));
        }
        Ok(EndedBacklog { items, is_interrupted })
    }

    pub(crate) fn require_backlog_is_free(&self, request: &BacklogRequest) -> Result<()> {
        if self.is_backlog_taken(request)? { Err(is_taken()) } else { Ok(()) }
    }

    /// Whether a process is working through this backlog.
    pub fn is_backlog_taken(&self, request: &BacklogRequest) -> Result<bool> {
        Ok(self.store()?.is_held(&self.name_of_backlog(request)?)?)
    }

    /// The name of its lock in the store.
    fn name_of_backlog(&self, request: &BacklogRequest) -> Result<RunId> {
        let source = match &request.source {
            BacklogSource::List(path) => path_text(resolved(&self.dir.join(path))),
            BacklogSource::Label(words) | BacklogSource::Text(words) => {
                format!("{}\n{words}", self.key_in_store(&self.repo()?)?)
            }
        };
        Ok(RunId::new(format!("backlog-{}", short_digest(source))))
    }

    fn join_earlier_runs(&self, plan: &Plan) -> Result<()> {
        for run in &plan.joining {
            let others: Vec<_> = plan.members.iter().filter(|id| *id != run.id()).cloned().collect();
            let mut commands = Vec::new();
            let settings = &run.config().run;
            if plan.is_cap_named && !settings.max_cost_is_set {
                commands.push(Command::SetCaps { max_cost: Some(settings.max_cost), max_tokens: None, timeout: None });
            } else if run.spec().options.backlog == others && run.spec().options.shared == Some(plan.limits) {
                continue;
            }
            commands.push(Command::JoinBacklog { others, limits: plan.limits });
            self.act_on(run.id(), Request { commands, remember: None })?;
        }
        Ok(())
    }

    fn on_threads(&self, queue: &Mutex<Queue>, count: usize, observer: &BacklogObserver) -> Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::signals)?;
        let listening = signals.handle();
        let listen = || {
            for _ in signals.forever() {
                let mut queue = lock(queue);
                queue.is_interrupted = true;
                queue.running.values().for_each(Handle::interrupt);
            }
        };
        let work = || {
            while let Some((index, id, step)) = next_step(queue) {
                let result = self.drive_item(queue, &id, step, observer);
                let mut queue = lock(queue);
                let has_run = queue.running.remove(&id).is_some();
                queue.items[index].outcome = if has_run { IntakeOutcome::Ran } else { IntakeOutcome::Refused };
                queue.items[index].problem = result.err().map(|error| error.to_string());
            }
        };
        let started = thread::scope(|scope| {
            threads::spawn_scoped(scope, "signals", listen)?;
            let started = thread::scope(|scope| {
                (0..count).try_for_each(|_| threads::spawn_scoped(scope, "backlog", work).map(drop))
            });
            listening.close();
            started
        });
        started.map_err(Error::Files)
    }

    fn drive_item(&self, queue: &Mutex<Queue>, id: &RunId, step: Step, observer: &BacklogObserver) -> Result<()> {
        let session = match step {
            Step::Start(request, label) => {
                let prepared = self.prepare(&request)?;
                label.as_ref().map(IssueLabel::remove).transpose()?;
                self.start(prepared)?
            }
            Step::Resume => self.resume(id, ResumeRequest { wait: true, ..ResumeRequest::default() })?,
        };
        {
            let mut queue = lock(queue);
            queue.running.insert(id.clone(), session.handle());
            if queue.is_interrupted {
                session.handle().interrupt();
            }
        }
        session.without_notices().follow(&mut OfRun(id, observer))?;
        let holds_up = holds_up_others(&self.load(id)?);
        lock(queue).is_held_up |= holds_up;
        Ok(())
    }
}

fn next_step(queue: &Mutex<Queue>) -> Option<(usize, RunId, Step)> {
    let mut queue = lock(queue);
    let (index, step) = queue.steps.pop_front()?;
    let must_stop = queue.is_interrupted || (queue.is_held_up && matches!(step, Step::Start(..)));
    (!must_stop).then(|| (index, queue.items[index].id.clone(), step))
}

fn is_taken() -> Error {
    Error::refused(Kind::RunIsHeld, "another process is working through this backlog; follow it with greenrail watch")
}
