//! The simulated user: one who tries anything at any time, and one who does what the run asks.

use super::{Simulation, setup};
use crate::model::{
    agent::home,
    fixtures::check,
    repo::{Content, HOMES, NOTES, OwnEdit, PATHS, TESTS},
};
use greenrail_core::{
    approval::{Approval, FrontEnd},
    cause::{AbortReason, WaitKind},
    run::{Command, LandRequest, Share, rules},
    user_review::{LineComment, UserReview},
};
use greenrail_types::{
    config::{Config, ProofMode},
    graph::Graph,
    ids::{TaskId, WaitId},
    money::Money,
    publication::{Remark, RemarkSubject},
    snapshot::{Inspected, Suspicion, SuspicionReason},
    time::Millis,
};
use greenrail_view::{RunState, RunView};

impl Simulation {
    /// Words that no other command has, so that the oracle can follow them.
    fn words(&self) -> String {
        format!("Said at step {}.", self.steps)
    }

    pub(super) fn commit_on_own_branch(&mut self) {
        let path = self.dice.pick(&[NOTES, NOTES, 0, 1, 7]);
        let content = if path != NOTES && self.dice.one_in(3) { Content::Caller } else { Content::Sound };
        self.harness.repo.user_commits(&[(path, content)]);
        self.harness.oracle.on_user_write(path);
    }

    /// The other runs of the backlog start and end calls. Once the faults have stopped, they have all ended.
    pub(super) fn advance_other_runs(&mut self, are_at_work: bool) {
        let Self { harness, dice, .. } = self;
        let others = harness.oracle.others;
        let spent = Money(others.held.0 - others.unspent.0) + Money(others.unspent.0 / (1 + dice.below(4) as u64));
        let calls = if are_at_work { dice.below(3) } else { 0 };
        let unspent = Money::cents((calls * dice.below(150)) as u64);
        harness.oracle.others = Share { calls, held: spent + unspent, unspent };
    }

    /// The user commits on the run branch, and then gives a command.
    pub(super) fn edit_run_branch(&mut self) {
        let land = Command::Land(LandRequest::default());
        let command = if self.dice.one_in(2) { land } else { self.any_command() };
        let Self { harness, dice, .. } = self;
        // These leave the run branch alone, or name what it was.
        let looks_elsewhere = matches!(
            command,
            Command::Undo
                | Command::Abort { .. }
                | Command::Interrupt
                | Command::Verify { .. }
                | Command::Publish { .. }
        );
        if looks_elsewhere || !rules::can_reconcile(&harness.run) {
            return;
        }
        let is_private =
            harness.run.head() != harness.run.rewritable_from() && harness.run.publishing().approved().is_none();
        let how = match dice.below(3) {
            0 if is_private => OwnEdit::Amend,
            1 if harness.run.delivery().target().is_some() => OwnEdit::Merge,
            _ => OwnEdit::Commit,
        };
        let edit = (dice.below(HOMES), if dice.one_in(3) { Content::Bug } else { Content::Sound });
        if harness.send_commands_after_editing(how, &[edit], vec![command]).is_ok() {
            self.coverage.note(format!("own {how:?}"));
            self.coordinate();
        }
    }

    pub(super) fn any_command(&mut self) -> Command {
        let text = self.words();
        let Self { harness, dice, .. } = self;
        let ids = harness.oracle.task_ids();
        let task = if ids.is_empty() || dice.one_in(30) { TaskId::new("plan") } else { dice.pick(&ids).clone() };
        let version = dice.pick(&[None, Some(harness.run.version()), Some(harness.run.version() - 1)]);
        let via = dice.pick(&[FrontEnd::Dashboard, FrontEnd::McpConfirmed, FrontEnd::McpClient, FrontEnd::McpClient]);
        match dice.below(32) {
            0 => Command::Resume { wait: dice.one_in(3) },
            1 | 2 => Command::SetCaps {
                max_cost: dice.one_in(2).then(|| Money::cents(dice.below(600) as u64)),
                max_tokens: dice.one_in(5).then(|| dice.below(800_000) as u64),
                timeout: dice.one_in(8).then(|| Millis::minutes(dice.below(20) as u64)),
            },
            3 if dice.one_in(3) => {
                let suspicion = Suspicion {
                    path: PATHS[home(&task)].into(),
                    reason: SuspicionReason::EditsCheckScript { check: "unit".into() },
                };
                let edited_tests = Vec::from_iter(dice.one_in(3).then(|| PATHS[TESTS].into()));
                Command::Reinspect {
                    found: vec![(
                        task,
                        Inspected { suspicions: vec![suspicion], edited_tests, renamed_tests: Vec::new() },
                    )],
                }
            }
            3 => {
                let mut config = Box::new(harness.run.spec().config.clone());
                match dice.below(6) {
                    0 => config.checks.push(check(&["extra"])),
                    1 => config.checks.truncate(dice.below(2)),
                    2 => config.run.attempts += 1,
                    3 => config.run.proof = Some(dice.pick(&[ProofMode::Require, ProofMode::Report])),
                    4 => config.tests.known_failures.push("src/old".into()),
                    _ => config.tiers.values_mut().for_each(|models| models.reverse()),
                }
                Command::Reload { config, roles: harness.run.spec().roles.clone() }
            }
            4 | 5 => Command::Retry { task, requirements: dice.one_in(3).then_some(text) },
            6 => Command::Verify { task, snapshot: None },
            7 => harness.own_fix(&task, &[(home(&task), dice.pick(&[Content::Sound, Content::Sound, Content::Bug]))]),
            8 | 9 => Command::Skip { task },
            10 => Command::Finalize,
            11 | 12 => Command::Followup { task: (!dice.one_in(4)).then_some(task), text },
            13 => Command::Review(UserReview {
                task: (!dice.one_in(4)).then_some(task),
                seen: harness.run.head().clone(),
                note: "See the comment.".into(),
                comments: vec![LineComment {
                    id: dice.below(usize::MAX).to_string(),
                    path: PATHS[0].into(),
                    renamed_from: Some(PATHS[1].into()),
                    line: 1,
                    is_removed: false,
                    code: "code".into(),
                    text,
                }],
            }),
            14 if harness.run.secrets().open_question().is_some() => {
                Command::Answer { decision: WaitId::new("s1"), text: dice.pick(&["yes", "no", "maybe"]).into(), via }
            }
            14 if harness.run.suite_questions().open().is_some() => {
                Command::Answer { decision: WaitId::new("t1"), text: dice.pick(&["yes", "no", "maybe"]).into(), via }
            }
            14 => Command::Answer { decision: WaitId::new(format!("d{}", 1 + dice.below(3))), text, via },
            15 => {
                Command::Approve { approval: dice.pick(&[None, Some(Approval::Delivery)]), version, message: None, via }
            }
            16 if dice.one_in(2) => Command::Finish { version },
            16 => self.another_plan(version.unwrap_or_default()),
            17..=19 => {
                let contents = [Content::Sound, Content::Sound, Content::Caller, Content::OwnBug];
                let companions =
                    (0..dice.pick(&[0, 0, 1, 3])).map(|_| harness.companion(dice.below(HOMES), dice.pick(&contents)));
                Command::Land(LandRequest {
                    companions: companions.collect(),
                    squash: dice.one_in(4),
                    partial: dice.one_in(2),
                    message: dice.one_in(8).then_some(text),
                    onto: None,
                })
            }
            20 | 21 => Command::Undo,
            22 => Command::Abort { reason: AbortReason::Given(text), version },
            23..=25 => {
                let with_draft = !dice.one_in(4);
                let names_version = version.is_some() && dice.one_in(3);
                harness.publication(with_draft, if names_version { version } else { None })
            }
            26 => Command::TakeRemarks {
                remarks: vec![Remark {
                    key: format!("job {}", dice.below(3)),
                    about: RemarkSubject::FailedJob { name: "ci".into() },
                    text: "red".into(),
                    is_log: true,
                }],
                remote_commits: None,
            },
            27 => Command::Stop { task },
            28 => Command::TakeOver { task },
            29 => Command::FollowupNow { task: (!dice.one_in(3)).then_some(task), text },
            30 => {
                Command::Skip { task: harness.repo.tasks_in(&harness.repo.run_branch).first().cloned().unwrap_or(task) }
            }
            _ if dice.one_in(5) => Command::Dismiss { is_dismissed: !dice.one_in(3) },
            _ if dice.one_in(8) => Command::Once { key: text },
            _ => Command::Interrupt,
        }
    }

    fn another_plan(&mut self, version: u64) -> Command {
        let graph = Graph { tasks: setup::tasks(&mut self.dice), ..self.harness.run.spec().graph.clone() };
        Command::ReplacePlan { graph: Box::new(graph), version }
    }

    /// What a user does who wants the work done, and has time and money. `None` once there is nothing left to do.
    pub(super) fn helpful_commands(&mut self, view: &RunView) -> Option<Vec<Command>> {
        let resume = Command::Resume { wait: false };
        let wait = match (view.state, view.waiting.first()) {
            (RunState::Waiting, Some(wait)) => wait,
            (RunState::Interrupted, _) => return Some(vec![resume]),
            _ => return self.repair(view),
        };
        let version = Some(view.version);
        let via = FrontEnd::CommandLine;
        Some(match wait.kind {
            WaitKind::Decision if wait.id.as_str() == "network" => {
                vec![Command::Answer { decision: wait.id.clone(), text: "yes".into(), via }]
            }
            WaitKind::Decision if wait.is_from_greenrail => {
                vec![Command::Answer { decision: wait.id.clone(), text: self.dice.pick(&["yes", "no"]).into(), via }]
            }
            WaitKind::Decision => vec![Command::Answer { decision: wait.id.clone(), text: self.words(), via }],
            WaitKind::Plan if self.dice.one_in(5) && !self.harness.run.spec().options.read_only => {
                vec![self.another_plan(view.version)]
            }
            WaitKind::Publish if self.dice.one_in(2) => vec![Command::Finish { version }],
            WaitKind::Publish if self.may_try("publish") => vec![self.harness.publication(true, version)],
            WaitKind::Publish => vec![Command::Finish { version }],
            WaitKind::Plan | WaitKind::Delivery => {
                vec![Command::Approve { approval: None, version, message: None, via }]
            }
            WaitKind::Budget => {
                let max_cost = Some(Money(u64::MAX));
                let max_tokens = view.max_tokens.map(|_| u64::MAX);
                vec![Command::SetCaps { max_cost, max_tokens, timeout: Some(Millis(u64::MAX)) }, resume]
            }
            WaitKind::Quota => vec![Command::Resume { wait: true }],
            WaitKind::Takeover => {
                let task = wait.tasks[0].clone();
                let is_done = self.dice.one_in(2);
                let files = [(home(&task), Content::Sound)];
                vec![if is_done {
                    self.harness.own_fix(&task, &files)
                } else {
                    Command::Retry { task, requirements: None }
                }]
            }
            WaitKind::Environment => vec![resume],
            WaitKind::Landing
                if view.next.iter().any(|next| next.starts_with("greenrail followup ")) && self.may_try("fix") =>
            {
                self.checked_followup()
            }
            WaitKind::Landing if self.may_try("land") => vec![resume],
            // No agent can fix a revert or a partial landing.
            WaitKind::Landing => vec![Command::Abort { reason: AbortReason::Given(self.words()), version }],
        })
    }

    /// A follow-up is refused once the user has taken every check away, and says to add one.
    fn checked_followup(&self) -> Vec<Command> {
        let spec = self.harness.run.spec();
        let is_bare = spec.config.checks.is_empty() && spec.graph.final_checks.is_empty() && !spec.options.unchecked;
        let reload = is_bare.then(|| {
            let config = Config { checks: vec![check(&["extra"])], ..spec.config.clone() };
            Command::Reload { config: Box::new(config), roles: spec.roles.clone() }
        });
        reload.into_iter().chain([Command::Followup { task: None, text: self.words() }]).collect()
    }

    fn repair(&mut self, view: &RunView) -> Option<Vec<Command>> {
        if view.state != RunState::Failed && !(view.state == RunState::Aborted && self.may_try("revive")) {
            return None;
        }
        let advised = view.next.iter().find_map(|command| command.split(" --retry ").nth(1));
        let stuck = view.tasks.iter().find(|task| Some(task.id.as_str()) == advised);
        Some(vec![match stuck {
            Some(stuck) if stuck.role == "reviewer" || self.may_try(&stuck.id) => {
                Command::Retry { task: stuck.id.as_str().into(), requirements: None }
            }
            // It may own too few paths to turn a red check green.
            Some(stuck) => Command::Skip { task: stuck.id.as_str().into() },
            None if view.tasks.is_empty() => return None,
            None if view.failure.is_none() || self.may_try("finalize") => Command::Finalize,
            // Only their own commits can be red in a run that only reads, and they are told to fix those themselves.
            None if self.harness.run.spec().options.read_only && view.next[0].starts_with("greenrail open ") => {
                return None;
            }
            None => Command::Followup { task: None, text: self.words() },
        }])
    }

    /// Whether a remedy has been tried fewer than three times since the faults stopped. Asking counts as a try.
    fn may_try(&mut self, remedy: &str) -> bool {
        self.tried.push(remedy.to_owned());
        self.tried.iter().filter(|tried| *tried == remedy).count() <= 3
    }
}
