//! What OpenCode needs beyond the protocol. It asks for no permission unless its settings say so. And it reports usage
//! only at the end of a prompt, so a plugin of ours writes the usage of each step to a file.

use super::{
    super::{
        CallRequest, EnvVars, LaunchError, LaunchSpec,
        counts::{self, TokenCount},
        environment::AgentEnv,
        error::if_readable,
        home::PrivateHome,
        instruction_files::repository_instructions,
        refusal::{AgentErrors, reason_in},
        request::create_private_dir,
        stream::{Events, read_usage, str_of},
        tail, tools,
    },
    opencode_settings::{CONFIG, OpenCodeSettings},
};
use crate::event::AgentEvent;
use greenrail_core::cause::{AgentProgram, RefusalReason, UsageProblem};
use greenrail_types::{config::Agent, money::Tokens, time::Millis};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{
    path::{Path, PathBuf},
    time::UNIX_EPOCH,
};

const OPENCODE: AgentErrors = AgentErrors(AgentProgram::OpenCode);

pub(in crate::adapter) fn is_agent(agent: &Agent) -> bool {
    let names = agent.command.0.iter().filter_map(|word| Path::new(word).file_name()?.to_str());
    names.into_iter().any(|name| name.starts_with("opencode"))
}

/// `None` for another agent, and for settings that `prepare` will refuse.
pub(super) fn settings<'a>(agent: &'a Agent, env: &'a EnvVars) -> Option<OpenCodeSettings<'a>> {
    if is_agent(agent) { if_readable(OpenCodeSettings::read(AgentEnv::new(agent, env))) } else { None }
}

/// Adds OpenCode's settings, variables and writable folders to `launch`.
pub(super) fn prepare(
    request: &CallRequest,
    env: &EnvVars,
    home: &PrivateHome,
    launch: &mut LaunchSpec,
) -> Result<(), LaunchError> {
    let vars = AgentEnv::new(&request.agent, env);
    let user = OpenCodeSettings::read(vars)?;
    let mut config = user.inline.clone();
    let instructions = request.instructions_with_skills() + &repository_instructions(&request.workspace_on_disk);
    let additions = [
        ("instructions", request.write("instructions.md", &instructions)?),
        ("plugin", request.write("meter.ts", include_str!("opencode_meter.ts"))?),
    ];
    for (key, file) in additions {
        let mut files = config.get(key).and_then(Value::as_array).cloned().unwrap_or_default();
        files.push(json!(file));
        config.insert(key.into(), files.into());
    }
    // An agent of our own, since an agent's permissions outrank the general ones.
    let agent = json!({"mode": "primary", "permission": permissions(request)});
    config.insert("agent".into(), json!({"greenrail": agent, "title": {"disable": true}}));
    config.insert("default_agent".into(), json!("greenrail"));
    config.extend([("snapshot".into(), json!(false)), ("share".into(), json!("disabled"))]);
    launch.set_env(CONFIG, Value::from(config).to_string());
    // The repository's settings and plugins could switch the gate off.
    launch.set_env("OPENCODE_DISABLE_PROJECT_CONFIG", "1");
    launch.set_env("OPENCODE_DISABLE_AUTOUPDATE", "1");
    launch.set_env("OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", request.command_timeout().0.to_string());
    launch.set_env("OPENCODE_DB", home.0.join("opencode.db"));
    launch.set_env("GREENRAIL_METER_FILE", PluginUsageReader::new(request).file);
    launch.set_env("GREENRAIL_HIDDEN", user.key_variables().join(" "));
    // OpenCode keeps its sign-in under this folder. The plugin restores the user's folder for shell commands.
    launch.set_env("XDG_DATA_HOME", request.sign_in_dir());
    launch.set_env("GREENRAIL_DATA_HOME", &user.data_home);

    launch.writable.extend([home.0.clone(), request.outbox(), request.sign_in_dir().join("opencode")]);
    for (name, default) in [("XDG_STATE_HOME", ".local/state"), ("XDG_CACHE_HOME", ".cache")] {
        launch.writable.push(vars.dir(name, default)?.join("opencode"));
    }
    // OpenCode does not start if it cannot create its settings folder.
    let settings = vars.dir("XDG_CONFIG_HOME", ".config")?.join("opencode");
    for dir in launch.writable.iter().chain([&settings]) {
        create_private_dir(dir)?;
    }
    Ok(())
}

fn permissions(request: &CallRequest) -> Value {
    let known = ["bash", "read", "edit", "grep", "glob", "webfetch", "websearch"];
    let offered = tools::offered(request, &known, |tool| match tool {
        "shell" | "bash" => Some("bash"),
        "write" | "edit" => Some("edit"),
        "find" | "ls" => Some("glob"),
        _ => None,
    });
    let mut permissions = json!({"task": "deny", "question": "deny"});
    for tool in known {
        if !offered.iter().any(|name| name.eq_ignore_ascii_case(tool)) {
            permissions[tool] = json!("deny");
        } else if tool == "bash" {
            permissions[tool] = json!("ask");
        }
    }
    permissions
}

/// Follows the file in which our plugin, `opencode_meter.ts`, records each step and retry.
pub(super) struct PluginUsageReader {
    file: PathBuf,
    offset: u64,
    has_steps: bool,
    /// Whether OpenCode has reported usage through the protocol, which it does only at the end of a prompt.
    pub(super) has_spent: bool,
}

#[derive(Deserialize)]
struct Step {
    tokens: StepTokens,
    cost: f64,
}

#[derive(Deserialize)]
struct StepTokens {
    input: TokenCount,
    output: TokenCount,
    reasoning: TokenCount,
    cache: CacheTokens,
}

#[derive(Deserialize)]
struct CacheTokens {
    read: TokenCount,
    write: TokenCount,
}

impl PluginUsageReader {
    pub(super) fn new(request: &CallRequest) -> Self {
        Self { file: request.outbox().join("meter.jsonl"), offset: 0, has_steps: false, has_spent: false }
    }

    pub(super) fn poll(&mut self, out: &mut Events) {
        tail::read(&self.file, &mut self.offset, |record| match str_of(&record["type"]) {
            "step-finish" => {
                self.has_steps = true;
                if let Some(step) = read_usage(OPENCODE, &record, out) {
                    out.extend([AgentEvent::Turn, usage(step)]);
                }
            }
            "retry" => out.push(retry(&record)),
            _ => {}
        });
    }

    pub(super) fn finish(&self, out: &mut Events) {
        if self.has_spent && !self.has_steps {
            out.push(OPENCODE.unreadable_usage(UsageProblem::NoStepFinish));
        }
    }
}

fn usage(Step { tokens, cost }: Step) -> AgentEvent {
    let tokens = Tokens {
        input: tokens.input.0,
        cached: tokens.cache.read.0,
        cache_write: tokens.cache.write.0,
        output: tokens.output.0.saturating_add(tokens.reasoning.0),
    };
    AgentEvent::Usage { tokens, cost: counts::known_cost(cost) }
}

/// OpenCode retries only what it takes for the provider's fault, so an unknown cause counts as an outage.
fn retry(status: &Value) -> AgentEvent {
    let error = str_of(&status["message"]);
    let now = Millis::from(UNIX_EPOCH.elapsed().unwrap_or_default());
    let wait = counts::count(&status["next"]).map(|next| Millis(next.saturating_sub(now.0)));
    OPENCODE.retry(reason_in(error).unwrap_or(RefusalReason::Outage), error, wait)
}
