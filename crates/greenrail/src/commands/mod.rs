//! The commands. To add one: write its module, and give it a line in `commands!` and a place in [`GROUPS`].

mod board;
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
mod serve;
mod setup;
mod steer;
mod store;
mod watch;
mod worker;

pub(crate) use logs::Transcript;

use crate::{
    context::Context,
    exit::{Exit, Result},
};
use greenrail_types::ids::{RunId, TaskId};

/// The top-level help, in order. A test keeps it whole.
pub(crate) const GROUPS: &[(&str, &[&str])] = &[
    ("Every day", &["run", "status", "diff", "land", "resume"]),
    ("Get started", &["demo", "init", "doctor", "trust"]),
    ("Look at runs", &["watch", "serve", "list", "report", "logs", "open", "trace", "stats"]),
    ("Steer a run", &["plan", "approve", "decisions", "answer", "followup", "abort", "undo"]),
    ("With GitHub, GitLab or Asana", &["publish", "intake", "sync"]),
    ("For assistants, editors and shells", &["install", "mcp", "repo", "schema", "completions", "man"]),
    ("For a team", &["worker", "store"]),
    ("Tidy up", &["memory", "delete", "gc"]),
];

/// Each type holds a command's arguments, is documented with its help, and has an `execute`.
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
    Demo(demo::Demo),
    Init(setup::Init),
    Doctor(doctor::Doctor),
    Trust(setup::Trust),
    Run(run::Run),
    Plan(plan::Plan),
    List(inspect::List),
    Status(inspect::Status),
    Watch(watch::Watch),
    Report(inspect::Report),
    Open(inspect::Open),
    Diff(diff::Diff),
    Logs(logs::Logs),
    Trace(logs::Trace),
    Stats(inspect::Stats),
    Resume(resume::Resume),
    Followup(steer::Followup),
    Approve(steer::Approve),
    Abort(steer::Abort),
    Decisions(decisions::Decisions),
    Answer(decisions::Answer),
    Memory(decisions::Memory),
    Land(land::Land),
    Undo(land::Undo),
    Publish(publish::Publish),
    Intake(board::Intake),
    Sync(board::Sync),
    Delete(clean::Delete),
    Gc(clean::Gc),
    Store(store::Store),
    Install(install::Install),
    Mcp(serve::Mcp),
    Serve(serve::Serve),
    Repo(repo::Repo),
    Worker(worker::Worker),
    Schema(reference::Schema),
    Completions(reference::Completions),
    Man(reference::Man),
}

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

fn task_id(name: &str) -> Result<TaskId, std::convert::Infallible> {
    Ok(TaskId::new(name))
}
