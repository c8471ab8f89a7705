//! A run: an append-only list of events, the state that is their fold, and the rules that choose the next ones.
//!
//! [`Run::apply`] only records, so that a journal means the same under any later rules. [`Run::decide`] holds the
//! rules. Its caller stores the events that it returns, all or none, and only then acts on them.

mod apply;
mod command;
mod commits;
mod consent;
mod durations;
mod event;
mod layout;
mod order;
mod publishing;
mod roster;
mod rules;
mod spec;
mod state;
mod task;

pub use command::{BranchNews, Command, OwnCommits, Refused};
pub use consent::FrontEnd;
pub use event::{Approval, Event, FORMAT, LandingKind, Record, Skip, Status, Wait, WaitKind};
pub use rules::{Input, World, projected_cost};
pub use spec::{Options, RunSpec};
pub use state::Run;
pub use task::{Duty, JudgeKind, Origin, Route, Subject};

pub(crate) use rules::PASS;
pub(crate) use state::{CallRecord, CheckRun, OpenJob};
pub(crate) use task::{Phase, Task};
