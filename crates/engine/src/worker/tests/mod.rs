//! The worker with real git and real supervisors. Every agent here is a shell script, and stands for no model.

mod branches;
mod calls;
mod checks;
mod manual;
mod recovery;

use super::{JobUpdate, RunConfig, Worker};
use crate::{environment::StoreKind, home::Home};
use greenrail_core::{
    brief::{Assignment, Brief, CommitRange},
    cause::{ModelChoice, RouteReason},
    job::{Call, CallLimits, CallOutcome, CheckJob, CheckOutcome, Job, Order, Outcome, Reading},
};
use greenrail_exec::env::Variables;
use greenrail_git::Repo;
use greenrail_messages::Describe;
use greenrail_types::{
    check::{Argv, Check},
    config::{Agent, AgentKind, Config, Credential, Effort, Model},
    ids::{JobId, Oid, RoleName, RunId, Tier},
    money::Amount,
    time::Millis,
};
use std::{
    cell::Cell,
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::{Arc, mpsc},
    time::Duration,
};
use tempfile::TempDir;

/// A time limit, only so that a test fails instead of hanging.
const TIMEOUT: Duration = Duration::from_secs(120);
const SECRET: &str = "dummy-key-0123456789";

/// A repository with one commit, a home, and a folder `$SHARED` that scripts may write to.
struct World {
    _dir: TempDir,
    repo: PathBuf,
    shared: PathBuf,
    home: Home,
    user: Variables,
    config: Config,
    base: Oid,
    jobs: Cell<u32>,
}

/// Stands for one coordinator.
struct Run {
    worker: Worker,
    reports: mpsc::Receiver<JobUpdate>,
}

fn sh(script: &str) -> Argv {
    Argv(["sh", "-ec", script].map(String::from).to_vec())
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

fn range(from: &Oid, to: &Oid) -> CommitRange {
    CommitRange { from: from.clone(), to: to.clone() }
}

impl World {
    fn new() -> Self {
        let dir = tempfile::Builder::new().prefix("world-").tempdir().unwrap();
        let root = dir.path().canonicalize().unwrap();
        let [repo, shared, user_home] = ["the repo", "shared", "user"].map(|name| root.join(name));
        for dir in [&repo, &shared, &user_home] {
            fs::create_dir(dir).unwrap();
        }
        let mut user = Variables::new();
        user.extend([("HOME".into(), user_home.into()), ("SHARED".into(), shared.clone().into())]);
        user.extend([("PATH", "/usr/bin:/bin"), ("OPENAI_API_KEY", SECRET)].map(|(name, it)| (name.into(), it.into())));
        let mut config = Config::default();
        config.sandbox.writable = vec!["${SHARED}".into()];
        let model = Model::new("scripted".into(), None);
        config.models.insert("scripted".into(), model);
        let home = Home::at(root.join("home"));
        let mut world = Self {
            _dir: dir,
            repo,
            shared,
            home,
            user,
            config,
            base: "0".repeat(40).parse().unwrap(),
            jobs: Cell::new(0),
        };
        world.sh("git init -qb main; git config user.name Tester; git config user.email tester@example.com");
        world.sh("git config commit.gpgsign false; mkfifo \"$SHARED/ready\" \"$SHARED/go\"");
        world.base = world.commit("echo one >a.txt; echo v1 >deps.lock; printf 'deps/\\n.env\\n' >.gitignore");
        world
    }

    /// Runs a script in the user's checkout.
    fn sh(&self, script: &str) -> String {
        let mut command = Command::new("sh");
        let output =
            command.args(["-ec", script]).current_dir(&self.repo).env_clear().envs(&self.user).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
    }

    fn commit(&self, edit: &str) -> Oid {
        self.sh(&format!("{edit}; git add -A; git commit -qnm edit; git rev-parse HEAD")).parse::<Oid>().unwrap()
    }

    /// A commit on `parent` that no branch holds.
    fn side_commit(&self, parent: &Oid, edit: &str) -> Oid {
        self.sh(&format!("git switch -qd {parent}"));
        let commit = self.commit(edit);
        self.sh("git switch -q main");
        commit
    }

    fn tree(&self, commit: &Oid) -> Oid {
        self.sh(&format!("git rev-parse {commit}^{{tree}}")).parse::<Oid>().unwrap()
    }

    /// Waits until a script has got to its `PAUSE`.
    fn await_pause(&self) {
        self.sh("timeout 120 cat \"$SHARED/ready\"");
    }

    fn unpause(&self) {
        fs::write(self.shared.join("go"), "\n").unwrap();
    }

    fn run(&self, id: &str) -> Run {
        let (sender, reports) = mpsc::channel();
        let repo = Repo::discover(&self.repo).unwrap();
        let report = Arc::new(move |report| drop(sender.send(report)));
        Run {
            worker: Worker::with_variables(
                self.home.clone(),
                repo,
                id.into(),
                StoreKind::Local,
                report,
                self.user.clone(),
            ),
            reports,
        }
    }

    fn run_config(&self) -> Arc<RunConfig> {
        self.scripted("exit 9")
    }

    /// RunConfig under which the agent is this script.
    fn scripted(&self, script: &str) -> Arc<RunConfig> {
        let mut config = self.config.clone();
        let kind = AgentKind::Command;
        let credential = Credential::Unknown;
        let env = Default::default();
        let timeout = Millis::minutes(2);
        let agent = Agent { kind, command: sh(script), env, timeout, idle_timeout: None, credential };
        config.agents.insert("scripted".into(), agent);
        Arc::new(RunConfig { config, roles: greenrail_agents::roles::built_in(), base: None })
    }

    fn order(&self, job: Job) -> Order {
        self.jobs.set(self.jobs.get() + 1);
        Order { id: JobId(self.jobs.get()), job, brief: None, inspection: None, pull_request_body: None }
    }

    fn check(&self, commit: &Oid, script: &str, change: impl FnOnce(&mut CheckJob)) -> Order {
        let check = Check::new(sh(script));
        let tree = self.tree(commit);
        let mut job = CheckJob::new(check, commit.clone(), tree);
        change(&mut job);
        self.order(Job::Check(Box::new(job)))
    }

    fn call(&self, task: &str, change: impl FnOnce(&mut Call)) -> Order {
        let mut call = Call {
            task: task.into(),
            subject: task.into(),
            role: RoleName::implementer(),
            model: "scripted".into(),
            tier: Tier::balanced(),
            effort: Effort::High,
            reason: ModelChoice::Routed {
                tier: Tier::balanced(),
                reason: RouteReason::OwnTier,
                passed_over: Vec::new(),
            },
            number: 1,
            base: self.base.clone(),
            carry: None,
            save_as: Some(RunId::new("r").saved_ref(&task.into(), self.jobs.get() + 1)),
            session: None,
            limits: CallLimits { turns: 10, extension: 0, max_turns: 10, max_tool_calls: 10 },
            reserve: Amount::ZERO,
            grant: Amount::UNLIMITED,
        };
        change(&mut call);
        let brief = Brief {
            assignment: Assignment::Change,
            goal: format!("Sign in with {SECRET}."),
            language: None,
            started_in: None,
            attachments: Vec::new(),
            recent_subjects: Vec::new(),
            requirements: "Do it.".into(),
            deliverable: None,
            acceptance: Vec::new(),
            owned_paths: Vec::new(),
            outputs: Vec::new(),
            may_edit_tests: false,
            needs_proof: false,
            checks: Vec::new(),
            criterion: None,
            red_at_base: Vec::new(),
            upstream: Vec::new(),
            digest: Vec::new(),
            feedback: Vec::new(),
        };
        Order { brief: Some(brief), ..self.order(Job::Call(Box::new(call))) }
    }
}

/// In a script: tells the test, and waits for its word.
const PAUSE: &str = r#"echo >"$SHARED/ready"; read -r _ <"$SHARED/go""#;

impl Run {
    fn ended(&self) -> Outcome {
        loop {
            if let JobUpdate::Ended(_, outcome) = self.reports.recv_timeout(TIMEOUT).unwrap() {
                return outcome;
            }
        }
    }

    fn reading(&self) -> Reading {
        match self.reports.recv_timeout(TIMEOUT).unwrap() {
            JobUpdate::Reading(_, reading) => reading,
            ended => panic!("no reading came before {ended:?}"),
        }
    }

    fn finish(&self, order: Order, run_config: Arc<RunConfig>) -> Outcome {
        self.worker.start(order, run_config);
        self.ended()
    }
}

#[track_caller]
fn called(outcome: Outcome) -> CallOutcome {
    match outcome {
        Outcome::Call(call) => *call,
        other => panic!("not a call's outcome: {other:?}"),
    }
}

#[track_caller]
fn checked(outcome: Outcome) -> CheckOutcome {
    match outcome {
        Outcome::Check(check) => check,
        other => panic!("not a check's outcome: {other:?}"),
    }
}

#[track_caller]
fn broken(outcome: Outcome) -> String {
    match outcome {
        Outcome::Broken { problem } => problem.in_english(),
        other => panic!("not broken: {other:?}"),
    }
}

fn paths(snapshot: &greenrail_types::snapshot::Snapshot) -> Vec<&str> {
    snapshot.changes.iter().map(|change| change.path.as_str()).collect()
}
