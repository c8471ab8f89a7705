//! A model of everything around the rules. [`Harness`] takes the coordinator's part, step for step.

pub(crate) mod agent;
pub(crate) mod fixtures;
pub(crate) mod lost;
pub(crate) mod repo;
pub(crate) mod suite;
pub(crate) mod worker;

use self::{
    repo::{Content, OwnEdit, PATHS, Repo, Tree, commit_id},
    worker::OpenJob,
};
use super::oracle::{Oracle, Promise};
use greenrail_core::{
    approval::FrontEnd,
    brief::CommitRange,
    cause::{ModelCooldown, Refused},
    decisions::Remembered,
    job::{Companion, Intent},
    run::{BranchChanges, Command, Event, Input, Record, Run, RunSpec, World, rules},
};
use greenrail_types::{
    config::ForgeKind,
    ids::{JobId, TaskId},
    publication::{Draft, Project, Publication},
    time::{Millis, Timestamp},
};
use std::collections::BTreeMap;

pub(crate) struct Harness {
    pub run: Run,
    pub repo: Repo,
    pub oracle: Oracle,
    pub journal: Vec<Record>,
    /// The worker's jobs whose end the journal does not have.
    pub jobs: BTreeMap<JobId, OpenJob>,
    /// Calls that go on out of reach, until the journal has their late result.
    pub lost_calls: BTreeMap<JobId, lost::LostCall>,
    /// Reports on their way to the coordinator.
    pub inbox: Vec<Input>,
    /// False from a crash until the next command.
    pub held: bool,
    pub now: Timestamp,
    /// Models that other runs found exhausted.
    pub cooldowns: Vec<ModelCooldown>,
    pub memory: Vec<Remembered>,
    /// The files on which a flaky test has had its failure.
    has_wavered: Vec<Tree>,
    worked: Millis,
    /// The jobs that this coordinator has given to the worker.
    ordered: Vec<JobId>,
    /// The fold of the journal's first records as read back from JSON, and their number.
    stored: Option<(Run, usize)>,
}

impl Harness {
    /// A run that has been created and has yet to take its first step. `base` lists the files that are not sound.
    pub(crate) fn new(spec: RunSpec, base: &[(usize, Content)]) -> Self {
        Self::remembering(spec, base, Vec::new())
    }

    /// The same, with answers from earlier runs.
    pub(crate) fn remembering(spec: RunSpec, base: &[(usize, Content)], memory: Vec<Remembered>) -> Self {
        let now = Timestamp(1_800_000_000_000);
        let worked = Millis(0);
        let repo = Repo::new(base);
        let mut oracle = Oracle::new(&spec, &memory);
        let (run, journal) =
            Run::start(spec, Vec::new(), Vec::new(), &World { memory: &memory, ..World::at(now, worked) });
        oracle.on_records(&journal, &run, &repo);
        Self {
            run,
            repo,
            oracle,
            journal,
            jobs: BTreeMap::new(),
            lost_calls: BTreeMap::new(),
            inbox: Vec::new(),
            held: true,
            now,
            cooldowns: Vec::new(),
            memory,
            has_wavered: Vec::new(),
            worked,
            ordered: Vec::new(),
            stored: None,
        }
    }

    fn with_world<T>(&mut self, rule: impl FnOnce(&mut Run, &World) -> T) -> T {
        rule(
            &mut self.run,
            &World {
                now: self.now,
                worked: self.worked,
                cooldowns: &self.cooldowns,
                memory: &self.memory,
                others: self.oracle.others,
            },
        )
    }

    pub(crate) fn pass_time(&mut self, span: Millis) {
        self.now = self.now + span;
        if self.held && !self.run.lifecycle().is_at_rest() {
            self.worked = self.worked + span;
        }
    }

    pub(crate) fn next_deadline(&mut self) -> Option<Millis> {
        self.with_world(|run, world| run.next_deadline(world))
    }

    /// Jobs that the worker has yet to finish.
    pub(crate) fn unfinished(&self) -> impl Iterator<Item = (JobId, &OpenJob)> {
        self.jobs.iter().filter(|(_, job)| job.outcome.is_none()).map(|(id, job)| (*id, job))
    }

    /// Records commands, or refuses them. If no coordinator holds the run, this starts one.
    pub(crate) fn send_commands(&mut self, commands: Vec<Command>) -> Result<(), Refused> {
        let version = self.run.version();
        let records = self.with_world(|run, world| run.receive(Input::Commands(commands.clone()), world))?;
        self.held = true;
        self.oracle.on_commands(&commands, version, &records, &self.repo);
        let fresh = self.record(records);
        self.pass_on(fresh);
        Ok(())
    }

    /// The user changes the run branch, and then gives commands. If those are refused, they put the branch back.
    pub(crate) fn send_commands_after_editing(
        &mut self,
        how: OwnEdit,
        files: &[(usize, Content)],
        mut commands: Vec<Command>,
    ) -> Result<(), Refused> {
        let before = self.repo.run_branch.clone();
        let task = self.run.tasks().fresh_id("own-commits");
        let own_commits = Some(Box::new(self.repo.user_edits_run_branch(&task, how, files)));
        commands.insert(0, Command::Reconcile(BranchChanges { lost_landings: 0, own_commits }));
        let result = self.send_commands(commands);
        if result.is_err() {
            self.repo.run_branch = before;
        }
        result
    }

    /// Takes in the first `reports` of the inbox, does what is due, and orders new jobs.
    pub(crate) fn step(&mut self, reports: usize) {
        let fresh = self.decide(reports);
        self.pass_on(fresh);
        let unordered: Vec<_> = self.run.jobs().active_ids().filter(|id| !self.ordered.contains(id)).collect();
        for id in unordered {
            self.ordered.push(id);
            self.order(rules::order(&self.run, id).expect("an open job has an order"));
            let job = self.jobs.get_mut(&id).unwrap();
            job.must_stop |= self.run.jobs().is_stopping(id);
            if let Some(supervisor) = &mut job.supervisor {
                supervisor.refused |= self.run.jobs().is_refused_more(id);
                supervisor.unread_grant = self.run.jobs().unacknowledged_grant(id).or(supervisor.unread_grant);
            }
        }
    }

    /// The part of a step up to its write to the journal. Returns where its records start.
    pub(crate) fn decide(&mut self, reports: usize) -> usize {
        let mut records = Vec::new();
        for input in self.inbox.drain(..reports).collect::<Vec<_>>() {
            self.oracle.on_worker_input(&input, &self.repo);
            if let Input::Ended(id, _) = &input {
                self.ordered.retain(|job| job != id);
            }
            records.extend(self.with_world(|run, world| run.receive(input, world)).expect("only commands are refused"));
        }
        records.extend(self.with_world(|run, world| run.decide(world)));
        let fresh = self.record(records);
        let is_due = !self.run.lifecycle().is_at_rest() && self.next_deadline() == Some(Millis(0));
        self.oracle.require(Promise::Progress, !is_due, || {
            "the coordinator would spin: a deadline is due, and nothing is done".into()
        });
        self.oracle.after_step(&self.run, &self.repo, self.journal.len() > fresh);
        fresh
    }

    fn record(&mut self, records: Vec<Record>) -> usize {
        self.oracle.on_records(&records, &self.run, &self.repo);
        for record in &records {
            match &record.event {
                Event::JobEnded { id, .. } => drop(self.jobs.remove(id)),
                Event::LateResult { id, .. } => drop(self.lost_calls.remove(id)),
                Event::CooldownStarted { cooldown: skip } if skip.is_shared() => self.cooldowns.push(skip.clone()),
                _ => {}
            }
        }
        let fresh = self.journal.len();
        self.journal.extend(records);
        fresh
    }

    /// Tells the worker what the records from `fresh` on mean for the jobs that it has.
    fn pass_on(&mut self, fresh: usize) {
        for record in &self.journal[fresh..] {
            let (Event::JobStopping { id } | Event::Granted { id, .. } | Event::GrantRefused { id }) = &record.event
            else {
                if let Event::CooldownsLifted { keys } = &record.event {
                    self.cooldowns.retain(|skip| !keys.contains(&skip.key));
                }
                continue;
            };
            if !self.ordered.contains(id) {
                continue;
            }
            let Some(job) = self.jobs.get_mut(id) else { continue };
            match (&record.event, &mut job.supervisor) {
                (Event::Granted { grant, .. }, Some(supervisor)) => supervisor.unread_grant = Some(*grant),
                (Event::GrantRefused { .. }, Some(supervisor)) => supervisor.refused = true,
                _ => job.must_stop = true,
            }
        }
    }

    /// Kills the coordinator. All that is left of it is the journal, as JSON.
    pub(crate) fn crash(&mut self) {
        let reread = |record: &Record| -> Record {
            serde_json::from_str(&serde_json::to_string(record).unwrap()).expect("a record can be read back")
        };
        let (stored, count) = self.stored.get_or_insert_with(|| (Run::open(&reread(&self.journal[0])).unwrap(), 1));
        self.journal[*count..].iter().for_each(|record| stored.apply(&reread(record)));
        *count = self.journal.len();
        self.oracle.require(Promise::NothingLost, *stored == self.run, || "the journal folds to another state".into());
        self.run = stored.clone();
        self.worked = stored.clock().worked;
        self.held = false;
        self.inbox.clear();
        self.ordered.clear();
    }

    /// The approval to publish the run branch as it is now.
    pub(crate) fn publication(&self, with_draft: bool, version: Option<u64>) -> Command {
        let project =
            Project { kind: ForgeKind::GitHub, api_url: "URL".into(), repo: "o/n".into(), fork: None, token: None };
        let draft = with_draft.then(|| Draft { project, target: "main".into(), title: None, note: None });
        let publication = Box::new(Publication { remote: "origin".into(), draft });
        Command::Publish {
            publication,
            head: self.repo.run_branch.clone(),
            version,
            remote_commits: None,
            carried: Vec::new(),
            via: FrontEnd::CommandLine,
        }
    }

    /// Another verified run, which has changed one file and has a check of that file.
    pub(crate) fn companion(&mut self, path: usize, content: Content) -> Companion {
        let base = commit_id(0);
        let files = self.repo.edit(self.repo.files(&base), &[(path, content)]);
        let head = self.repo.commit(files, &[&base], "");
        self.oracle.on_user_write(path);
        Companion {
            run: format!("other-{head}").as_str().into(),
            intent: Intent::Deliver {
                work: CommitRange { from: base, to: head.clone() },
                squash: None,
                fallback: None,
            },
            head,
            checks: vec![fixtures::check(&["own", PATHS[path]])],
        }
    }

    /// The command by which a user submits files of their own for a task: the run branch with these edits.
    pub(crate) fn own_fix(&mut self, task: &TaskId, edits: &[(usize, Content)]) -> Command {
        let base = self.run.head().clone();
        let snapshot = rules::submission(&self.run, task, self.run.config()).map(|(save_as, inspection)| {
            let files = self.repo.edit(self.repo.files(&base), edits);
            Box::new(self.repo.snapshot(&base, files, &save_as, &inspection))
        });
        Command::Verify { task: task.clone(), snapshot }
    }
}
