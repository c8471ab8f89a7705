//! One suite for every real agent program, through the binary, inside the sandbox, and as a user who is not root.
//! The model is a script.
//!
//! To add an agent, describe it in a file that calls `suite!`, and name that file below.

macro_rules! suite {
    ($subject:expr) => {
        const SUBJECT: super::Subject = $subject;
        suite! {
            work::edits_within_the_walls_and_is_corrected_in_its_session,
            work::a_read_only_role_gets_what_it_names_and_leaves_nothing,
            work::a_lost_session_starts_afresh_with_a_digest,
            work::a_goal_needs_no_configuration,
            takeover::a_picture_arrives_and_a_person_goes_on_in_the_session,
            network::the_provider_is_reached_through_a_limited_network,
            patience::a_provider_that_fails_one_request_in_five_costs_no_attempt,
            patience::a_build_outlasts_the_agents_own_command_timeout,
            stops::each_provider_error_is_raised_at_once,
            stops::the_turn_limit_ends_a_call,
            stops::the_cap_stops_a_call_and_resume_carries_it_on,
            stops::abort_leaves_no_process
        }
    };
    ($($file:ident::$case:ident),+) => {
        $(#[test]
        fn $case() {
            super::$file::$case(&SUBJECT);
        })+
    };
}

mod claude;
mod codex;
mod gemini;
mod opencode;
mod pi;

mod failover;
mod network;
mod patience;
mod providers;
pub(crate) mod rig;
mod sign_in;
mod stops;
mod takeover;
mod work;

use greenrail_testkit::{Pinned, ScriptedModel, Step};
use std::path::Path;

/// How one agent program differs from the others.
struct Subject {
    /// Sets it up in a home, as a user with a provider of their own would.
    prepare: fn(&Path, &ScriptedModel) -> Pinned,
    /// Its name on PATH.
    program: &'static str,
    /// The repository's instruction file that it reads by itself.
    guidance: &'static str,
    /// A call of its own editing tool that creates a file, given the name and one line.
    create: fn(&str, &str) -> Step,
    /// A tool that it has unless a role's `tools` leave it out. `None` if it takes no list.
    spare_tool: Option<&'static str>,
    takes_mcp_servers: bool,
    /// What a person types to leave its interactive program.
    quit: &'static str,
    /// Writes an extension, in a folder, that shows the model the given words. Returns what a role names it by.
    extension: Option<fn(&Path, &str) -> String>,
}
