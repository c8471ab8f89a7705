//! Puts the values of `greenrail-core` into words, in English and in Japanese.
//!
//! Each cause is worded here and nowhere else, so a terminal, a report, JSON and an agent's prompt all say the same.
//! [`NextStep`] is the one place that spells greenrail's commands for them.

mod agent_settings;
mod call_ends;
mod calls;
mod checkout;
mod checks;
mod failures;
mod git;
mod language;
mod machine;
mod network;
mod next_step;
mod notes;
mod obstacles;
mod output;
mod problems;
mod proof;
mod providers;
mod refusals;
mod remarks;
mod suspicions;
mod system;
mod waits;
mod warnings;

pub use language::{Describe, Language, Wording};
pub use next_step::{MERGE_FOLLOWUP, NextStep};
pub use obstacles::ONLY_A_PLAN;
pub use proof::proof_headline;
pub use providers::RefusalSummary;
pub use refusals::{code_of_refusal, describe_refusal};
pub use system::advice_for_suspended;
