//! What a run's own processes may not ask of greenrail.

use crate::error::{Error, Result};

/// An agent that starts runs would spend outside every cap, and one that steers them would act as the user.
pub(crate) fn refuse_inside_a_run() -> Result<()> {
    // The variables also reach what a call hands its environment to, such as a container.
    let has_variable = ["GREENRAIL_CALL", "GREENRAIL_RUN"].into_iter().find(|name| std::env::var_os(name).is_some());
    let sign = match has_variable {
        Some(name) => format!("{name} is set"),
        None if greenrail_exec::is_inside_a_call() => "an agent, a check, a set-up command or a hook started it".into(),
        None => return Ok(()),
    };
    Err(Error::Refused(format!(
        "this is inside a greenrail run ({sign}), which may not start or steer runs; propose `new_tasks` in the result instead"
    )))
}
