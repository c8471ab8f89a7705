//! Keeps the `PATH` and the tools' variables of the shell that started a run, so that the run goes on with them wherever
//! it is answered. They describe this machine, so they are in the run's folder and not in its journal.

use crate::{
    environment::user_variables,
    files::{path_text, read_json, write_atomically},
    home::Home,
    log::OrLog,
};
use greenrail_exec::env::{self, Variables};
use greenrail_types::ids::RunId;
use std::collections::BTreeMap;

const FILE: &str = "tools.json";

/// Whose tools a run goes on with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tools {
    OfRun,
    OfThisProcess,
}

/// Makes this process's tools the run's. Without the file, a run uses those of whichever process continues it.
pub(crate) fn keep(home: &Home, run: &RunId) {
    let tools = env::tool_variables(&user_variables());
    let texts: BTreeMap<_, _> = tools.iter().map(|(name, value)| (path_text(name), path_text(value))).collect();
    write_atomically(&home.run(run).join(FILE), serde_json::json!(texts).to_string().as_bytes())
        .or_log("keep the run's variables for tools");
}

/// The user's variables for the jobs of a run.
pub(crate) fn variables(home: &Home, run: &RunId, tools: Tools) -> Variables {
    let kept =
        if tools == Tools::OfRun { read_json::<BTreeMap<String, String>>(&home.run(run).join(FILE)) } else { None };
    match kept {
        Some(kept) => env::with_tools(
            user_variables(),
            kept.into_iter().map(|(name, value)| (name.into(), value.into())).collect(),
        ),
        None => user_variables(),
    }
}
