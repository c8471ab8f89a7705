//! The list of all commands. To add one, write its module, and give it a line in `commands!` and a place in [`GROUPS`].

mod asana;
mod backlog;
mod bug_report;
mod clean;
mod decisions;
mod demo;
mod diff;
mod doctor;
mod inspect;
mod install;
mod land;
mod logs;
mod plan;
mod publish;
mod reference;
mod repo;
mod resume;
mod run;
mod send;
mod serve;
mod setup;
mod steer;
mod store;
mod takeover;
mod watch;
mod worker;

use crate::{
    context::Context,
    exit::{Exit, Result},
};
use greenrail_types::ids::{RunId, TaskId};

/// The heading in any help text under which example command lines stand. A test parses those lines.
pub(crate) const EXAMPLES: &str = "Examples:";

/// The groups of commands in the top-level help, in order. A test checks that every command is in one.
pub(crate) const GROUPS: &[(&str, &[&str])] = &[
    ("Every day", &["run", "backlog", "status", "diff", "land", "resume"]),
    ("Get started", &["demo", "init", "doctor", "trust"]),
    ("Look at runs", &["watch", "serve", "list", "report", "logs", "open", "trace", "stats", "bug-report"]),
    ("Steer a run", &["plan", "approve", "decisions", "answer", "followup", "takeover", "abort", "undo"]),
    ("With GitHub, GitLab or Asana", &["publish", "intake", "sync"]),
    ("For assistants, editors and shells", &["install", "mcp", "repo", "schema", "completions", "man"]),
    ("For a team", &["worker", "store"]),
    ("Tidy up", &["memory", "delete", "gc"]),
];

/// Defines the `Command` enum. Each type in the list holds one command's arguments, has the command's help as its doc
/// comment, and has an `execute` method.
macro_rules! commands {
    ($($name:ident($arguments:ty),)*) => {
        #[derive(clap::Subcommand)]
        pub(crate) enum Command {
            $($name(Box<$arguments>),)*
        }

        impl Command {
            pub(crate) fn execute(self, context: &Context) -> Result<Exit> {
                match self {
                    $(Self::$name(arguments) => arguments.execute(context),)*
                }
            }
        }
    };
}

commands! {
    Demo(demo::DemoArgs),
    Init(setup::InitArgs),
    Doctor(doctor::DoctorArgs),
    Trust(setup::TrustArgs),
    Run(run::RunArgs),
    Backlog(backlog::BacklogArgs),
    Plan(plan::PlanArgs),
    List(inspect::ListArgs),
    Status(inspect::StatusArgs),
    Watch(watch::WatchArgs),
    Report(inspect::ReportArgs),
    Open(inspect::OpenArgs),
    Diff(diff::DiffArgs),
    Logs(logs::LogsArgs),
    Trace(logs::TraceArgs),
    Stats(inspect::StatsArgs),
    BugReport(bug_report::BugReportArgs),
    Resume(resume::ResumeArgs),
    Followup(steer::FollowupArgs),
    Takeover(takeover::TakeoverArgs),
    Approve(steer::ApproveArgs),
    Abort(steer::AbortArgs),
    Decisions(decisions::DecisionsArgs),
    Answer(decisions::AnswerArgs),
    Memory(decisions::MemoryArgs),
    Land(land::LandArgs),
    Undo(land::UndoArgs),
    Publish(publish::PublishArgs),
    Intake(asana::IntakeArgs),
    Sync(asana::SyncArgs),
    Delete(clean::DeleteArgs),
    Gc(clean::GcArgs),
    Store(store::StoreArgs),
    Install(install::InstallArgs),
    Mcp(serve::McpArgs),
    Serve(serve::ServeArgs),
    Repo(repo::RepoArgs),
    Worker(worker::WorkerArgs),
    Schema(reference::SchemaArgs),
    Completions(reference::CompletionsArgs),
    Man(reference::ManArgs),
}

// The optional RUN argument that most commands take. This is no doc comment, because clap would show it as help.
#[derive(clap::Args)]
struct WhichRun {
    /// A run's id, or a unique prefix of it [default: this repository's latest run]
    #[arg(id = "run", value_name = "RUN")]
    name: Option<String>,
}

impl WhichRun {
    fn resolve(&self, context: &Context) -> Result<RunId> {
        Ok(context.service.resolve(self.name.as_deref())?)
    }
}

// The RUN arguments of a command that takes several. This is no doc comment, because clap would show it as help.
#[derive(clap::Args)]
struct WhichRuns {
    /// Runs' ids, or unique prefixes of them [default: this repository's latest run]
    #[arg(id = "run", value_name = "RUN")]
    names: Vec<String>,
}

/// The JSON about one run differs from that about several. The command line alone decides which it is.
enum Selection {
    One(RunId),
    Several(Vec<RunId>),
}

impl WhichRuns {
    fn resolve(&self, context: &Context) -> Result<Selection> {
        if self.names.len() < 2 {
            return Ok(Selection::One(context.service.resolve(self.names.first().map(String::as_str))?));
        }
        let mut ids = Vec::new();
        for name in &self.names {
            let id = context.service.resolve(Some(name))?;
            if !ids.contains(&id) {
                ids.push(id);
            }
        }
        Ok(Selection::Several(ids))
    }

    /// The same for a command that has `--verified`.
    fn or_verified(&self, context: &Context, verified: bool) -> Result<Selection> {
        if verified { Ok(Selection::Several(context.service.verified_runs()?)) } else { self.resolve(context) }
    }
}

fn task_id(name: &str) -> Result<TaskId, std::convert::Infallible> {
    Ok(TaskId::new(name))
}
