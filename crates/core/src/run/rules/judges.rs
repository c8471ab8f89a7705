//! Judgments and the tamper guard: what a green car still has to get past.

use super::{
    Step,
    checks::{Verdict, subject},
    outdated::revises,
};
use crate::{
    brief::Range,
    failure::{Failure, FailureClass},
    job::{CheckEnd, CheckJob, Job, Restore},
    run::{
        Duty, Event, JudgeKind, Subject,
        state::Run,
        task::{Phase, Task},
    },
};
use greenrail_types::{
    check::{Check, CheckKey},
    graph::{Judgment, TaskKind, TaskSpec},
    ids::{JobId, Oid, RoleName, TaskId, Tier},
    snapshot::Suspicion,
    text,
};
use indexmap::IndexMap;
use std::{collections::HashMap, mem};

/// All that a judge says when it has no finding.
pub(crate) const PASS: &str = "PASS";

/// What vouches for one task's edits to tests.
#[derive(Default)]
struct Proofs {
    last_call: Option<JobId>,
    is_reviewed: bool,
    /// The checks that passed with the edits put back.
    passed: Vec<CheckKey>,
}

impl Run {
    pub(crate) fn may_edit_tests(&self, task: &Task) -> bool {
        self.spec.options.may_edit_tests || task.spec.may_edit_tests || task.is_users_own()
    }

    /// Whether a judge or the tamper guard may have to read the task's patch.
    pub(super) fn may_be_judged(&self, task: &Task) -> bool {
        let touches_tests =
            task.work.as_ref().is_some_and(|work| !(work.suspicions.is_empty() && work.edited_tests.is_empty()));
        let may_be_judged_again = revises(task) && self.graph_tasks().any(|task| task.spec.judgment.is_some());
        task.spec.judgment.is_some() || may_be_judged_again || (touches_tests && !self.may_edit_tests(task))
    }

    /// Whether the judge of the patch with this key has failed. No further work on the patch would mend that, whereas
    /// an agent can take back what the tamper guard suspects.
    pub(super) fn judge_has_failed(&self, subject: &Subject, key: &str) -> bool {
        // The key of a judgment that is asked again has the earlier task's id after a slash.
        let is_of_patch = |its_key: &str| its_key.split_once('/').map_or(its_key, |(patch, _)| patch) == key;
        let mut aides = self.judges.iter().filter(|((about, _, its_key), _)| about == subject && is_of_patch(its_key));
        aides.any(|(_, aide)| {
            let duty = self.tasks.get(aide).filter(|aide| aide.phase == Phase::Failed).and_then(|it| it.duty.as_ref());
            matches!(duty, Some(Duty::Judge { kind, .. }) if !matches!(kind, JudgeKind::Tampering { .. }))
        })
    }

    /// For each task, what vouches for its edits to tests. Only what followed the task's last call counts.
    fn proofs_of_edits(&self) -> HashMap<&TaskId, Proofs> {
        let mut proofs: HashMap<_, Proofs> = HashMap::new();
        for (id, call) in &self.calls {
            proofs.insert(&call.task, Proofs { last_call: Some(*id), ..Proofs::default() });
            let aide = self.tasks.get(&call.task).filter(|aide| aide.output.as_deref() == Some(PASS));
            if let Some(Duty::Judge { kind: JudgeKind::Tampering { .. }, subject: Subject::Task(subject), .. }) =
                aide.and_then(|it| it.duty.as_ref())
            {
                proofs.entry(subject).or_default().is_reviewed = true;
            }
        }
        for run in self.check_runs.iter().filter(|run| run.outcome.end == CheckEnd::Passed) {
            let Some(restore) = &run.job.restore else { continue };
            let edits_those = |task: &&Task| task.work.as_ref().is_some_and(|it| it.edited_tests == restore.paths);
            for task in self.members(&run.job.tasks).filter(edits_those) {
                let proofs = proofs.entry(task.id()).or_default();
                proofs.passed.extend((Some(run.id) > proofs.last_call).then(|| run.job.check.key()));
            }
        }
        proofs
    }

    /// Those of these tasks that the tamper guard applies to.
    fn guarded<'a>(&'a self, tasks: &'a [TaskId]) -> impl Iterator<Item = &'a Task> {
        self.members(tasks).filter(|task| !self.may_edit_tests(task))
    }

    /// What a gate has to put back of these tasks' edits, and which of its checks to run then. Tasks that started from
    /// one commit share a round.
    fn put_back_at_gate(&self, tasks: &[TaskId], gate: &[Check]) -> Vec<(Restore, Vec<Check>)> {
        let mut proofs = self.proofs_of_edits();
        let mut rounds: IndexMap<&Oid, (Vec<String>, Vec<Check>)> = IndexMap::new();
        for task in self.guarded(tasks) {
            let Some(work) = task.work.as_ref().filter(|work| !work.edited_tests.is_empty()) else { continue };
            let Proofs { is_reviewed, passed, .. } = proofs.remove(task.id()).unwrap_or_default();
            let unproven: Vec<_> = gate.iter().filter(|check| !is_reviewed && !passed.contains(&check.key())).collect();
            if !unproven.is_empty() {
                let (paths, checks) = rounds.entry(&work.base).or_default();
                paths.extend(work.edited_tests.iter().cloned());
                *checks = Check::distinct(checks.iter().chain(unproven));
            }
        }
        rounds.into_iter().map(|(from, (paths, checks))| (Restore { from: from.clone(), paths }, checks)).collect()
    }

    pub(super) fn role_tier(&self, role: &RoleName) -> Tier {
        self.spec.roles.get(role).map_or_else(Tier::balanced, |role| role.tier.clone())
    }
}

impl Step<'_> {
    /// The verdict of a judge on a patch. If nobody has been asked, this asks.
    pub(super) fn judge(
        &mut self,
        subject: &Subject,
        kind: JudgeKind,
        by: &Judgment,
        patch: Range,
        key: &str,
    ) -> Verdict {
        let (who, class) = match kind {
            JudgeKind::Task { .. } | JudgeKind::Again { .. } => ("judge", FailureClass::Rejected),
            JudgeKind::Final { .. } => ("final judge", FailureClass::Rejected),
            JudgeKind::Tampering { .. } => ("reviewer of changes to tests", FailureClass::Tampering),
        };
        let aide = self.run.judges.get(&(subject.clone(), mem::discriminant(&kind), key.to_owned()));
        let mut answers = Vec::new();
        if matches!(kind, JudgeKind::Final { .. }) {
            let answered = self.run.graph_tasks().filter(|task| task.phase == Phase::Done && task.output.is_some());
            answers.extend(answered.map(|task| task.id().clone()));
        }
        // The final judge reads the tasks' answers too, so a new answer outdates its verdict on the same tree.
        let aide = aide.and_then(|aide| self.run.tasks.get(aide)).filter(|aide| aide.spec.context_from == answers);
        match aide.map(|aide| (aide.phase, aide)) {
            Some((Phase::Done, aide)) => match aide.output.as_deref().unwrap_or_default() {
                PASS => Verdict::Green,
                findings => {
                    let findings = text::head(findings, self.run.config().limits.output_chars);
                    Verdict::Red(Failure::new(class, format!("the {who} did not pass it\n{findings}")))
                }
            },
            // No verdict is never an approval.
            Some((Phase::Failed, aide)) => {
                let why = aide.failure.as_ref().map(|failure| format!("{}: {}", failure.class, failure.message));
                Verdict::Red(Failure::new(class, format!("the {who} gave no verdict ({})", why.unwrap_or_default())))
            }
            Some((phase, _)) if !phase.is_settled() => Verdict::Open,
            _ => {
                let id = self.run.fresh_id(&format!("{}.judge", subject.name()));
                let mut task = TaskSpec::new(id, TaskKind::Text, by.role.clone(), by.tier.clone(), &by.criterion);
                task.context_from = answers;
                let duty = Duty::Judge { subject: subject.clone(), kind, key: key.to_owned(), patch };
                self.emit(Event::AideAdded { duty, task: Box::new(task) });
                Verdict::Open
            }
        }
    }

    /// The tamper guard and then the judgment of one member of a car whose `green` checks have passed.
    pub(super) fn vet(
        &mut self,
        id: &TaskId,
        patch: Range,
        key: &str,
        green: &[Check],
        job: impl Fn(&Check) -> CheckJob,
    ) -> Verdict {
        let Some(task) = self.run.tasks.get(id).filter(|task| self.run.may_be_judged(task)) else {
            return Verdict::Green;
        };
        let judgment = task.spec.judgment.clone();
        let subject = Subject::Task(id.clone());
        if let Some(work) = task.work.as_ref().filter(|_| !self.run.may_edit_tests(task)) {
            let restore = Restore { from: patch.from.clone(), paths: work.edited_tests.clone() };
            let mut suspicions = work.suspicions.clone();
            // What a merge takes back of the other side does not show against ours.
            let shown = Range { from: task.merges().unwrap_or(&patch.from).clone(), to: patch.to.clone() };
            if suspicions.is_empty() && !restore.paths.is_empty() {
                match self.prove_all(green, |check| CheckJob { restore: Some(restore.clone()), ..job(check) }) {
                    Verdict::Open => return Verdict::Open,
                    Verdict::Green => {}
                    Verdict::Red(_) => suspicions.extend(restore.paths.into_iter().map(red_when_put_back)),
                }
            }
            match self.review_suspicions(&subject, suspicions, &shown, key) {
                Verdict::Green => {}
                verdict => return verdict,
            }
        }
        match judgment {
            Some(by) => self.judge(&subject, JudgeKind::Task { criterion: by.criterion.clone() }, &by, patch, key),
            None => self.judge_again(id, &patch.to, key),
        }
    }

    /// The tamper guard for checks that did not gate a task's car: final ones, those that were red or out of scope, and
    /// those that came later. A partial landing passes no final gate, so its tasks are looked at again.
    pub(super) fn vet_at_gate(&mut self) -> Verdict {
        let run = &*self.run;
        let head = run.head.clone();
        let tree = run.head_tree.clone();
        let vetted = run.landings.iter().rfind(|landing| !landing.partial).map_or(&run.spec.base, |last| &last.work.to);
        let tasks = run.tasks_between(vetted, &head).to_vec();
        let gate = run.gate_checks();
        match self.suspicions_at_gate(&tasks, &gate, subject(&head, &tree)) {
            Some(found) => self.review_suspicions(&Subject::Run, found, &self.run.own_change(), tree.as_str()),
            None => Verdict::Open,
        }
    }

    /// The same for a partial landing, which calls no reviewer.
    pub(super) fn vet_part(&mut self, upto: &Oid, gate: &[Check], job: impl Fn(&Check) -> CheckJob) -> Verdict {
        let tasks = self.run.unlanded_tasks(upto).to_vec();
        match self.suspicions_at_gate(&tasks, gate, job) {
            Some(found) if found.is_empty() => Verdict::Green,
            Some(found) => {
                let id = &self.run.spec.id;
                let what = in_words(&found);
                let why = format!(
                    "the work {what}, and only the final gate has that reviewed; finish the run, or leave the rest \
                     out: greenrail resume {id} --skip TASK"
                );
                Verdict::Red(Failure::new(FailureClass::Tampering, why))
            }
            None => Verdict::Open,
        }
    }

    /// `None` while a check has yet to end.
    fn suspicions_at_gate(
        &mut self,
        tasks: &[TaskId],
        gate: &[Check],
        job: impl Fn(&Check) -> CheckJob,
    ) -> Option<Vec<Suspicion>> {
        let mut suspicions: Vec<_> = self.run.guarded(tasks).flat_map(|task| task.late_suspicions.clone()).collect();
        for (restore, checks) in self.run.put_back_at_gate(tasks, gate) {
            match self.prove_all(&checks, |check| CheckJob { restore: Some(restore.clone()), ..job(check) }) {
                Verdict::Open => return None,
                Verdict::Green => {}
                Verdict::Red(_) => suspicions.extend(restore.paths.into_iter().map(red_when_put_back)),
            }
        }
        Some(suspicions)
    }

    fn review_suspicions(
        &mut self,
        subject: &Subject,
        suspicions: Vec<Suspicion>,
        patch: &Range,
        key: &str,
    ) -> Verdict {
        if suspicions.is_empty() {
            return Verdict::Green;
        }
        let what = in_words(&suspicions);
        let role = RoleName::reviewer();
        let by = Judgment {
            tier: self.run.role_tier(&role),
            role,
            criterion: "The checks still mean what they meant.".into(),
        };
        match self.judge(subject, JudgeKind::Tampering { suspicions }, &by, patch.clone(), key) {
            Verdict::Green => {
                let who = subject.task().map_or("the run", TaskId::as_str);
                self.warn(format!("{who} {what}. A reviewer passed that; have a look yourself"));
                Verdict::Green
            }
            Verdict::Red(failure) => {
                Verdict::Red(Failure { message: format!("the change {what}, and {}", failure.message), ..failure })
            }
            Verdict::Open => Verdict::Open,
        }
    }

    /// Nobody pays for a verdict on work that has been withdrawn.
    pub(super) fn dismiss_idle_judges(&mut self) {
        let is_at_gate = |run: &Run| run.work_is_over() && !run.verified && run.aborted.is_none();
        let wanted = |run: &Run, kind: &JudgeKind, subject: &Subject| match (subject, kind) {
            (Subject::Run, JudgeKind::Final { .. }) => run.is_landing() || is_at_gate(run),
            (Subject::Run, _) => is_at_gate(run),
            (Subject::Task(id), _) => run.phase(id).is_some_and(Phase::is_candidate),
        };
        let idle = self.run.listed(&self.run.roster.unsettled_aides).filter(
            |aide| matches!(&aide.duty, Some(Duty::Judge { kind, subject, .. }) if !wanted(self.run, kind, subject)),
        );
        for (id, phase) in idle.map(|aide| (aide.id().clone(), aide.phase)).collect::<Vec<_>>() {
            match phase {
                Phase::Calling => self.stop_jobs(|job| matches!(job, Job::Call(call) if call.task == id)),
                _ => self.emit(Event::TaskCancelled { task: id }),
            }
        }
    }
}

fn in_words(suspicions: &[Suspicion]) -> String {
    text::list(
        suspicions.chunk_by(|one, next| one.reason == next.reason).map(|alike| {
            format!("{} ({})", alike[0].reason, text::list(alike.iter().map(|suspicion| &suspicion.path)))
        }),
    )
}

fn red_when_put_back(path: String) -> Suspicion {
    Suspicion { path, reason: "edits tests or their settings, and its checks are red with those put back".into() }
}
