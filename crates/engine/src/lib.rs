//! The coordinator, workers and service of greenrail. Every front end calls [`Service`], and nothing else.

mod answers;
mod attachments;
mod branch_changes;
mod cluster;
mod confinement;
mod coordinator;
pub mod demo;
mod dotenv;
mod environment;
mod error;
mod failure_log;
mod files;
mod home;
pub mod internal;
mod journal;
pub mod log;
mod measure;
mod named_files;
mod nested_run;
mod notify;
mod open_files;
mod options;
pub mod panes;
mod pool;
mod problems;
mod pull_request_body;
mod request;
mod run_tools;
mod self_command;
mod service;
mod shared_cooldowns;
mod sharing;
mod subprocess;
mod terminal;
mod threads;
mod transcript;
mod user_text;
mod withheld;
mod worker;

pub use cluster::worker_daemon::{WorkerDaemon, WorkerHandle, WorkerState};
pub use greenrail_exec::{PagePosition, Peer, identify_peer};
pub use greenrail_languages::source::{Token as CodeToken, TokenKind};
pub use service::backlog::{BacklogItem, BacklogObserver, BacklogRequest, BacklogSource, EndedBacklog};
pub use service::board::intake::{IntakeItem, IntakeOutcome, IntakeRequest};
pub use service::board::sync::Synced;
pub use service::board::ticket::FoundItem;
pub use service::cluster::metrics::{Metrics, QueueMetrics};
pub use service::cluster::workers::{WorkerJob, WorkerStatus, WorkerView};
pub use service::logs::page::{LogPage, LogQuery};
pub use service::logs::stream::LogLine;
pub use service::publishing::publish::{PublishPlan, PublishRequest, PullRequestPlan};
pub use service::publishing::review::ReviewPlan;
pub use service::reports::bug_report::BugReport;
pub use service::reports::diff_page::{
    Diff, DiffContext, DiffFile, DiffLine, DiffLineKind, DiffOf, DiffPage, FileStatus,
};
pub use service::reports::digest::Digest;
pub use service::reports::listing::Unreadable;
pub use service::reports::read::OpenDecision;
pub use service::reports::watch::RunWatcher;
pub use service::repositories::{NewRepository, Reach, Repository};
pub use service::runs::actions::{ActionInput, TaskComment};
pub use service::runs::choices::StartChoices;
pub use service::runs::land_together::RunOutcome;
pub use service::runs::prepare::{GRAPH_VALUE, Prepared, StartRequest};
pub use service::runs::session::{Ended, Session};
pub use service::runs::steer::{Acted, ResumeRequest};
pub use service::runs::work::Work;
pub use service::setup::doctor::{DoctorObserver, Finding, Severity, SignIn, Topic};
pub use service::setup::import::{Import, ImportedRole};
pub use service::setup::init::Init;
pub use service::setup::trust::{Sensitive, TrustRequest};
pub use service::setup::written_file::{Existing, InitOutcome, WrittenFile};
pub use service::storage::clean::{Cleanup, DeletedRun, GcProgress, GcStage, Workspaces};
pub use service::storage::copy::{LeftOut, StoreCopy};
pub use service::storage::memory::RememberedAnswer;
pub use {
    attachments::Upload,
    coordinator::{Handle, Observer},
    error::{Error, Kind, OrRefuse, Result},
    open_files::with_advice_on_open_files,
    options::{Effect, OutputFormat, ReadMode, RunScope},
    request::Remember,
    service::Service,
    transcript::LogEntry,
};
