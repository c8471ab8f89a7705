//! A line for each event that a person following a run would want to know of.

use super::CheckPurpose;
use crate::{
    brief::Feedback,
    decisions::Step,
    job::{CallEnd, CheckEnd, Job, Outcome},
    run::{Event, LandingKind, Origin, Record, Run},
};
use greenrail_types::{
    check::CheckKey,
    ids::{JobId, Oid, TaskId},
    money::Money,
    text::{headline, list},
    time::Millis,
};
use std::collections::{HashMap, HashSet, VecDeque};

/// One line. `text` may hold an agent's words, and is to be shown as text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The run's working time.
    pub worked: Millis,
    pub tone: Tone,
    /// One word, such as `start` or `pass`.
    pub label: &'static str,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Bad,
}

/// Follows a run's records from some point on. It remembers what later events only refer to.
#[derive(Debug)]
pub struct Narrator {
    base: Oid,
    jobs: HashMap<JobId, Job>,
    cars: VecDeque<Vec<TaskId>>,
    is_planned: bool,
    /// The checks that have been red, each with its tree.
    reds: HashSet<(Oid, CheckKey, CheckPurpose)>,
    held_up: HashMap<JobId, String>,
}

type Line = (Tone, &'static str, String);

const LINE_CHARS: usize = 200;

impl Narrator {
    /// For the records that come after those folded into `run`.
    pub fn after(run: &Run) -> Self {
        Self {
            base: run.spec.base.clone(),
            jobs: run.jobs.iter().map(|(id, open)| (*id, open.job.clone())).collect(),
            cars: run.cars.iter().map(|car| car.tasks.clone()).collect(),
            is_planned: run.planned,
            reds: HashSet::new(),
            held_up: HashMap::new(),
        }
    }

    pub fn tell(&mut self, record: &Record) -> Option<Progress> {
        let (tone, label, text) = self.line(record)?;
        Some(Progress { worked: record.worked, tone, label, text })
    }

    fn line(&mut self, record: &Record) -> Option<Line> {
        use Tone::*;
        let brief = |text: &str| headline(text, LINE_CHARS);
        Some(match &record.event {
            Event::RunStarted { spec } => {
                self.is_planned = !spec.graph.tasks.is_empty();
                (Plain, "run", format!("{} on {}, from {}", spec.id, spec.id.branch(), spec.base.short()))
            }
            Event::RunStopping { .. } => (Warning, "stop", "stopping agents and saving their work".into()),
            Event::RunRested { waits, .. } => {
                let wait = waits.iter().find(|wait| wait.until.is_some())?;
                (Warning, "wait", brief(&wait.question))
            }
            Event::RunHalted { reason } | Event::LandingObstructed { reason, .. } => (Bad, "wait", brief(reason)),
            Event::Warned { text } => (Warning, "warning", text.clone()),
            Event::Noted { text } => (Plain, "note", text.clone()),
            Event::Planned { tasks } => {
                self.is_planned = true;
                (Plain, "plan", list(tasks.iter().map(|task| &task.id)))
            }
            Event::TasksAdded { origin, tasks } => {
                let why = if *origin == Origin::Fix { ", since the final gate is red" } else { "" };
                (Plain, "add", format!("{}{why}", list(tasks.iter().map(|task| &task.id))))
            }
            Event::JobStarted { id, job } => {
                self.jobs.insert(*id, job.clone());
                let Job::Call(call) = job else { return None };
                let why =
                    if call.number > 1 { format!(", call {} ({})", call.number, call.reason) } else { String::new() };
                (Plain, "start", format!("{}: {} on {}{why}", call.subject, call.role, call.model))
            }
            Event::JobEnded { id, outcome, charged } => {
                self.held_up.remove(id);
                let job = self.jobs.remove(id)?;
                return self.job_end(&job, outcome, charged.cost);
            }
            Event::JobHeldUp { id, reason } => {
                self.held_up.remove(id);
                let reason = reason.as_ref()?;
                let is_told = self.held_up.values().any(|known| known == reason);
                self.held_up.insert(*id, reason.clone());
                return (!is_told).then(|| (Warning, "wait", reason.clone()));
            }
            Event::ModelSkipped { skip } => {
                (Warning, "pause", format!("{} is not called for {}", skip.key, skip.until?.since(record.at)))
            }
            Event::AttemptFailed { task, failure, .. } => {
                (Warning, "setback", format!("{task}: {}: {}", failure.class, brief(&failure.message)))
            }
            Event::Told { task, feedback: Feedback::Followup { text } } => {
                (Plain, "tell", format!("{task}: {}", brief(text)))
            }
            Event::TaskAnswered { task, output } if task.as_str().contains('.') => {
                (Plain, "verdict", format!("{task}: {}", brief(output)))
            }
            // The plan itself follows.
            Event::TaskAnswered { task, .. } if !self.is_planned && task.as_str() == "plan" => return None,
            Event::TaskAnswered { task, .. } => (Good, "done", task.to_string()),
            Event::TaskFailed { task, failure } => (Bad, "failed", format!("{task}: {}", failure.class)),
            Event::TaskBlocked { task } => (Warning, "blocked", task.to_string()),
            Event::TaskSkipped { task, .. } => (Warning, "skipped", task.to_string()),
            Event::QuestionRaised { id, task, question, .. } => {
                (Plain, "question", format!("{task}, {id}: {}", brief(&question.question)))
            }
            Event::QuestionAnswered { id, step: Step::User, answer, .. } => {
                (Plain, "answer", format!("{id}: {}", brief(answer)))
            }
            Event::QuestionAnswered { id, step, answer, .. } => {
                (Plain, "decided", format!("{id}: {} ({step})", brief(answer)))
            }
            Event::CarFormed { tasks } => {
                self.cars.push_back(tasks.clone());
                return None;
            }
            Event::CarMerged { merged } => {
                self.cars.back_mut()?.truncate(merged.len());
                self.cars.retain(|car| !car.is_empty());
                return None;
            }
            Event::CarDropped { keep } => {
                self.cars.truncate(*keep);
                return None;
            }
            Event::CarSplit { .. } => {
                (Warning, "split", format!("{} are red together; looking for the cause", list(self.cars.pop_front()?)))
            }
            Event::CarArrived { .. } => (Good, "done", list(self.cars.pop_front()?)),
            Event::GatePassed => (Good, "gate", "the final gate is green".into()),
            Event::GateFailed { failure } => (Bad, "gate", brief(&failure.message)),
            Event::LandingRequested { branch, kind: LandingKind::Undo } => (Plain, "undo", branch.clone()),
            Event::LandingRequested { branch, .. } => (Plain, "land", format!("on {branch}")),
            Event::LandingWithdrawn => (Warning, "land", "withdrawn, since the work has changed".into()),
            Event::PublicationApproved { publication, .. } => {
                (Plain, "publish", format!("to {}, once the checks have passed again", publication.remote))
            }
            _ => return None,
        })
    }

    fn job_end(&mut self, job: &Job, outcome: &Outcome, cost: Money) -> Option<Line> {
        Some(match (job, outcome) {
            (Job::Call(call), Outcome::Call(outcome)) if outcome.end == CallEnd::Finished && call.save_as.is_some() => {
                let files = outcome.snapshot.as_ref().map_or(0, |work| work.changes.len());
                let cost = if cost == Money::ZERO { String::new() } else { format!(", {cost}") };
                (
                    Tone::Plain,
                    "finish",
                    format!("{}: {files} file{} changed{cost}", call.subject, if files == 1 { "" } else { "s" }),
                )
            }
            (Job::Call(call), Outcome::Call(outcome)) => {
                let CallEnd::Lost { worker } = &outcome.end else { return None };
                (Tone::Warning, "lost", format!("{}: worker {worker} has fallen silent", call.subject))
            }
            (Job::Check(job), Outcome::Checked(outcome)) => {
                let purpose = CheckPurpose::of(job, &self.base);
                let on = purpose.subject(&job.tasks, &job.behind);
                let (tone, label) =
                    if outcome.end == CheckEnd::Passed { (Tone::Good, "pass") } else { (Tone::Bad, "red") };
                let is_repeat = tone == Tone::Bad && !self.reds.insert((job.tree.clone(), job.check.key(), purpose));
                let again = if is_repeat { ", again" } else { "" };
                (tone, label, format!("`{}` on {on}{again} ({})", job.check.name, outcome.took))
            }
            (Job::Check(job), Outcome::Stopped) if !job.behind.is_empty() => {
                let on = CheckPurpose::Car.subject(&job.tasks, &job.behind);
                (Tone::Plain, "stopped", format!("`{}` on {on}", job.check.name))
            }
            (Job::Push { remote, commit }, Outcome::Pushed) => {
                (Tone::Good, "pushed", format!("{} to {remote}", commit.short()))
            }
            (_, Outcome::Proposed { pull_request }) => (Tone::Good, "draft", pull_request.url.clone()),
            (Job::Land { branch, to, .. }, Outcome::Landed) => {
                (Tone::Good, "moved", format!("{branch} to {}", to.short()))
            }
            _ => return None,
        })
    }
}
