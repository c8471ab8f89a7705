//! The part of `doctor` that compares an agent program's version with the one that greenrail is tested with.

use super::{Findings, Severity, Topic};
use crate::{environment::Environment, subprocess::output_of};
use greenrail_agents::adapter::{self, AgentVersion, TestedRelease};
use greenrail_messages::Describe;
use greenrail_types::config::Agent;
use std::{cmp::Ordering, path::Path, process::Command};

pub(super) fn examine(agent: &Agent, program: &Path, mut environment: Environment, findings: &mut Findings) {
    let Some(TestedRelease { program: name, version: tested }) = adapter::tested(agent) else { return };

    environment.extend(&agent.env, None);
    let mut command = Command::new(program);
    command.args(agent.command.0.iter().skip(1)).arg("--version").env_clear().envs(&environment.variables);
    // The program runs outside the sandbox. It must not run in the checkout, whose settings for the agent could start
    // other programs.
    command.current_dir("/");
    let found = output_of(&mut command)
        .map_err(|failure| failure.in_english())
        .and_then(|message| AgentVersion::find(&message).ok_or("it printed no number".to_owned()));
    let (severity, text) = match found {
        Err(cause) => {
            (Severity::Note, format!("{name}'s release is unknown ({cause}); greenrail is tested with {tested}"))
        }
        Ok(found) => match found.cmp(&tested) {
            Ordering::Equal => (Severity::Ok, format!("{name} {found} is the tested release")),
            Ordering::Greater => (
                Severity::Note,
                format!(
                    "{name} {found} is newer than the tested {tested}; if its calls fail, update greenrail or install that"
                ),
            ),
            Ordering::Less => {
                (Severity::Warning, format!("{name} {found} is older than the tested {tested}; update it"))
            }
        },
    };
    findings.add(Topic::Agent, severity, text);
}
