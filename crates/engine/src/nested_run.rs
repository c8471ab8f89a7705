//! Refuses commands that come from inside a run: from an agent, a check, a set-up command or a hook.

use crate::error::{Error, Kind, Result};

/// Fails if a run started this process. An agent that starts runs would spend outside every cap, and one that steers
/// runs would act as the user.
pub(crate) fn refuse_inside_a_run() -> Result<()> {
    refuse_with("which may not start or steer runs; propose `new_tasks` in the result instead")
}

/// Call this if the configuration or the store cannot be read. Inside a run, the cause is the sandbox.
pub(crate) fn blame_the_sandbox() -> Result<()> {
    refuse_with("whose sandbox hides greenrail's configuration and runs; use greenrail outside the run")
}

fn refuse_with(consequence: &str) -> Result<()> {
    // The variables also work where the process tree does not, such as in a container that was given the call's
    // environment.
    let has_variable = ["GREENRAIL_CALL", "GREENRAIL_RUN"].into_iter().find(|name| std::env::var_os(name).is_some());
    let sign = match has_variable {
        Some(name) => format!("{name} is set"),
        None if greenrail_exec::is_inside_a_call() => "an agent, a check, a set-up command or a hook started it".into(),
        None => return Ok(()),
    };
    Err(Error::refused(Kind::InsideARun, format!("this is inside a greenrail run ({sign}), {consequence}")))
}
