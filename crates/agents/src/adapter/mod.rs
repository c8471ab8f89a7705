//! Adapters for the agent programs. An adapter says how to launch its agent, and turns the agent's output into
//! [`AgentEvent`](crate::event::AgentEvent)s. The process itself is started by a supervisor.
//!
//! To add an agent, write one module that implements [`Adapter`], and name it in [`for_kind`].

pub mod acp;
mod claude;
mod codex;
mod command;
mod counts;
mod denied_commands;
mod environment;
mod error;
mod home;
mod hosts;
mod instruction_files;
mod interface;
mod pi;
mod providers;
mod refusal;
mod request;
mod sign_in;
mod stored_keys;
mod stream;
mod tail;
mod tested;
#[cfg(test)]
mod tests;
mod tools;
mod user_files;

pub use codex::NO_RENEWAL;
pub use command::events_of_command_line;
pub use denied_commands::record_denied_command;
pub use environment::EnvVars;
pub use error::LaunchError;
pub use interface::{Adapter, AgentExit, AgentKeys, Metering, OutputParser};
pub use request::{AttachedFile, CallRequest, LaunchSpec};
pub use sign_in::{RenewableToken, Renewal, SignInStore, StoredSignIn};
pub use tested::{AgentVersion, TestedRelease, tested};
pub use user_files::read_json;

use greenrail_types::config::AgentKind;

pub fn for_kind(kind: AgentKind) -> &'static dyn Adapter {
    match kind {
        AgentKind::Acp | AgentKind::Gemini => &acp::Acp,
        AgentKind::Claude => &claude::Claude,
        AgentKind::Codex => &codex::Codex,
        AgentKind::Command => &command::Command,
        AgentKind::Pi => &pi::Pi,
    }
}
