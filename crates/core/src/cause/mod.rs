//! Why something happened, as values. The journal stores them, and `greenrail-messages` puts them into words.
//!
//! Text in these values is always quoted from elsewhere: a program's output, an agent's or a user's words, or what a
//! parser said of an agent's answer.
//!
//! Format 1 of the journal stored English sentences. Each enum reads such a sentence into its `Recorded` variant, which
//! no code constructs otherwise.

mod call;
mod check;
mod failure;
mod note;
mod obstacle;
mod problem;
mod provider;
mod refused;
mod routing;
mod wait;
mod warning;

pub use call::{AgentProblem, AgentProgram, Crash, LimitReached, ProcessExit, ResultProblem, UsageProblem};
pub use check::{CheckEnd, CheckReport};
pub use failure::{Failure, FailureClass, Fault, Judge, UnfitFile, UnmetCriterion};
pub use note::{Note, ParallelProblem, ReviewNeed, ShapeProblem};
pub use obstacle::{AbortReason, LandingObstacle, PublishFailure};
pub use problem::{HoldUp, Problem, Program};
pub use provider::{ModelCooldown, ProviderError, ProviderRefusal, RefusalCause, RefusalKind, RefusalReason, Reset};
pub use refused::Refused;
pub use routing::{ModelChoice, PassedOver, RouteReason};
pub use wait::{Shortfall, Wait, WaitCause, WaitKind};
pub use warning::{NewTasksProblem, Warning};

macro_rules! from_text {
    ($($name:ident)*) => {$(
        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self::Recorded(text)
            }
        }
        impl From<&str> for $name {
 fn from(text: &str) -> Self { Self::Recorded(text.into()) }
}
    )*};
}
from_text!(Note LandingObstacle PublishFailure HoldUp Problem Warning);
