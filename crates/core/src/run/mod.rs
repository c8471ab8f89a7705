//! A run: an append-only list of events, the state that they add up to, and the rules that choose the next ones.
//!
//! - `event` is the journal's format, and `stored` reads records of any released format.
//! - `state` holds [`Run`] and its parts. [`Run::apply`] is the only way to change them, and it decides nothing, so a
//!   journal gives the same state under any later rules.
//! - [`rules`] reads the state and chooses events. Its caller stores those, all or none, and only then acts on them.

mod command;
mod event;
pub mod rules;
mod spec;
pub mod state;
mod stored;
mod task_kind;

pub use command::{BranchChanges, Command, LandRequest, OwnCommits};
pub use event::{AfterCall, Event, FORMAT, LandingKind, MeasuredChange, Record, Status};
pub use rules::{Input, Share, World};
pub use spec::{Options, RunSpec, SharedLimits};
pub use state::Run;
pub use stored::read_outcome;
pub use task_kind::{InternalTaskKind, JudgeKind, Origin, Route, Subject};
