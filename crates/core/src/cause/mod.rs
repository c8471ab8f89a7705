//! Why something happened, as values. The journal stores them, and `greenrail-messages` puts them into words.
//!
//! Text in these values is always quoted from elsewhere: a program's output, an agent's or a user's words, or what a
//! parser said of an agent's answer. A rare error of a lower crate is quoted too, in a variant that says so.
//!
//! Format 1 of the journal stored English sentences. Each enum reads such a sentence into its `Recorded` variant, which
//! no code constructs otherwise.

mod call;
mod check;
mod checkout;
mod failure;
mod git;
mod machine;
mod network;
mod note;
mod obstacle;
mod output;
mod problem;
mod provider;
mod refused;
mod routing;
mod suite;
mod system;
mod wait;
mod warning;

pub use call::{AgentProblem, AgentProgram, Crash, LimitReached, ProcessExit, ResultProblem, UsageProblem};
pub use check::{CheckEnd, CheckReport};
pub use checkout::CheckoutObstacle;
pub use failure::{Failure, FailureClass, Fault, Judge, UnfitFile, UnmetCriterion, UnmetReason};
pub use git::GitProblem;
pub use machine::{MachineFault, Need, SignOfNeed};
pub use network::NetworkObstacle;
pub use note::{Note, OwnModelChoice, ParallelProblem, Payer, ReviewNeed, ShapeProblem};
pub use obstacle::{AbortReason, ForgeFailure, LandingObstacle, PublishFailure};
pub use output::{Output, ProgramEnd, StartFailure};
pub use problem::{ConfigEntry, HoldUp, Problem, Program};
pub use provider::{ModelCooldown, ProviderError, ProviderRefusal, RefusalCause, RefusalKind, RefusalReason, Reset};
pub use refused::Refused;
pub use routing::{ModelChoice, PassedOver, RouteReason};
pub use suite::{FailedTest, SuiteQuestion};
pub use system::{OsError, SandboxCaveat, SandboxLack, Shortage, ToolFailure};
pub use wait::{Shortfall, Wait, WaitCause, WaitKind};
pub use warning::{NewTasksProblem, NoticeFailure, Warning};
