//! What Gemini CLI needs beyond the protocol: a private home, and a policy that makes it ask before every command.

mod output;

pub(super) use output::{SessionUsageReader, failure, retry};

use crate::adapter::providers::GOOGLE_CLOUD_KEY;
use crate::adapter::{
    CallRequest, EnvVars, LaunchError, LaunchSpec,
    environment::AgentEnv,
    error::FileContext,
    error::if_readable,
    home::{self, PrivateHome},
    hosts,
    instruction_files::read_instruction_files,
    stored_keys::keys_in,
    tools,
    user_files::{read_json, read_optional},
};
use greenrail_types::config::{Agent, AgentKind, Credential, HostPattern, OwnModel};
use regex::Regex;
use serde_json::{Value, json};
use std::{
    env, fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

pub(super) const KEYS: [&str; 2] = ["GEMINI_API_KEY", "GOOGLE_API_KEY"];

/// What the private home links to. Gemini CLI saves a refreshed token by renaming, which replaces only the link, and
/// Google's refresh token stays good for the user's own copy.
const LINKED: [&str; 5] =
    ["GEMINI.md", "skills", "oauth_creds.json", "google_accounts.json", "gemini-credentials.json"];

const TOOLS: [&str; 9] = [
    "run_shell_command",
    "read_file",
    "write_file",
    "replace",
    "grep_search",
    "glob",
    "list_directory",
    "web_fetch",
    "google_web_search",
];

pub(in crate::adapter) fn is_agent(agent: &Agent) -> bool {
    let is_its_name = |word: &String| {
        Path::new(word).file_name().is_some_and(|name| name == "gemini") || word.starts_with("@google/gemini-cli")
    };
    agent.kind == AgentKind::Gemini || agent.command.0.iter().any(is_its_name)
}

pub(super) fn hosts(vars: AgentEnv) -> Vec<HostPattern> {
    [hosts::of_provider("google"), hosts::in_variables(vars)].concat()
}

pub(super) fn credential(agent: &Agent, env: &EnvVars) -> Credential {
    let vars = AgentEnv::new(agent, env);
    let Some(settings) = if_readable(users_home(vars).and_then(|home| users_settings(&home))) else {
        return Credential::Unknown;
    };
    match settings["security"]["auth"]["selectedType"].as_str() {
        Some("oauth-personal") => Credential::Subscription,
        _ => KEYS
            .into_iter()
            .find(|name| vars.has(name))
            .map_or(Credential::Unknown, |name| Credential::ApiKey { source: name.to_owned() }),
    }
}

/// `auto` is no choice of a model: it has a second one pick for each request, which greenrail's tiers already do.
pub(super) fn own_model(agent: &Agent, env: &EnvVars) -> Option<OwnModel> {
    let vars = AgentEnv::new(agent, env);
    let settings = if_readable(users_home(vars).and_then(|home| users_settings(&home)))?;
    let model = vars.get("GEMINI_MODEL").and_then(|name| name.to_str()).or(settings["model"]["name"].as_str())?;
    if model.is_empty() || model.starts_with("auto") {
        return None;
    }
    Some(OwnModel { model: Some(model.to_owned()), priced_as: None })
}

/// Fills the private home, adds Gemini CLI's variables to `launch`, and returns the agent's whole command line.
pub(super) fn prepare(
    request: &CallRequest,
    env: &EnvVars,
    home: &PrivateHome,
    launch: &mut LaunchSpec,
) -> Result<Vec<String>, LaunchError> {
    let vars = AgentEnv::new(&request.agent, env);
    let users = users_home(vars)?;
    let state = PrivateHome(home.0.join(".gemini"));
    state.link_settings(&users.join(".gemini"), |name| LINKED.contains(&name))?;
    // Gemini CLI would load these from its home, where an earlier call could have written them.
    for name in ["extensions", ".env"] {
        home::remove(&state.0.join(name))?;
    }
    state.write_file("settings.json", settings(users_settings(&users)?, request, vars).to_string().as_bytes())?;
    let variables = home.0.join(".env");
    home::remove(&variables)?;
    if let Some(file) = [".gemini/.env", ".env"].map(|name| users.join(name)).into_iter().find(|file| file.is_file()) {
        symlink(file, &variables).file_context("create", &variables)?;
    }
    launch.writable.push(state.0);
    launch.set_env("GEMINI_CLI_HOME", &home.0);

    let trusted = may_trust(&request.workspace_on_disk);
    launch.set_env("GEMINI_CLI_TRUST_WORKSPACE", trusted.to_string());
    if !trusted {
        launch.warnings.push(
            "the repository has settings for Gemini CLI, so it runs as in an untrusted folder: it starts no MCP \
             server, and takes only the key and the project from your .env file"
                .to_owned(),
        );
    }
    // Gemini CLI's own sandbox is a container, which would not contain our policy file. It relaunches itself only to
    // get a larger heap.
    launch.set_env("GEMINI_SANDBOX", "false");
    launch.set_env("GEMINI_CLI_NO_RELAUNCH", "1");
    // Gemini CLI runs commands with `bash -c`, so `BASH_ENV` can hide the keys from them. Its own redaction would also
    // hide variables such as `SSL_CERT_FILE`.
    let users_script = vars.get("BASH_ENV").unwrap_or_default();
    launch.set_env("GREENRAIL_BASH_ENV", users_script);
    launch.set_env("BASH_ENV", request.write("hide-keys.sh", include_str!("hide-keys.sh"))?);

    let mut command = request.agent.command.0.clone();
    if !command.iter().any(|word| word == "--acp" || word == "--experimental-acp") {
        command.push("--acp".to_owned());
    }
    command.extend(["--policy".to_owned(), request.write("policy.toml", &policy(request))?]);
    // Once a policy is named, Gemini CLI no longer looks for the user's, so name that too.
    let policies = users.join(".gemini/policies");
    if policies.is_dir() {
        command.extend(["--policy".to_owned(), policies.display().to_string()]);
    }
    Ok(command)
}

/// The names that `hide-keys.sh` unsets: the keys, and all that Gemini CLI adds from the user's `.env`, which may be
/// other services' tokens. Only the bridge can tell these from the call's own variables.
pub(super) fn hidden_variables(request: &CallRequest) -> String {
    let file = read_optional(&PrivateHome::of(request).0.join(".env")).unwrap_or_default();
    let text = encoding_rs::UTF_8.decode(&file).0;
    let assignment = Regex::new(r"(?m)^\s*(?:export\s+)?([A-Za-z_][A-Za-z0-9_]*)\s*[=:]").expect("a valid pattern");
    let names = assignment.captures_iter(&text).map(|found| found.extract::<1>().1[0]);
    let added = names.filter(|name| env::var_os(name).is_none());
    added.chain(KEYS).collect::<Vec<_>>().join(" ")
}

/// The repository's instructions that Gemini CLI will not read by itself.
pub(super) fn repository_instructions(workspace: &Path) -> String {
    let unread: &[&str] = if may_trust(workspace) { &["AGENTS.md"] } else { &["GEMINI.md", "AGENTS.md"] };
    read_instruction_files(workspace, unread)
}

/// Whether Gemini CLI may treat the workspace as trusted. In a trusted folder it loads these files, which could switch
/// the gate off or send the key elsewhere.
fn may_trust(workspace: &Path) -> bool {
    [".gemini/settings.json", ".gemini/.env"].iter().all(|name| workspace.join(name).symlink_metadata().is_err())
}

/// The variables that may hold a key. With Vertex AI, Google Cloud's own token is one.
pub(super) fn key_variables(vars: AgentEnv) -> Vec<String> {
    let settings = if_readable(users_home(vars).and_then(|home| users_settings(&home))).unwrap_or_default();
    let chosen = settings["security"]["auth"]["selectedType"].as_str();
    let uses_cloud =
        matches!(chosen, Some("vertex-ai" | "compute-default-credentials")) || vars.has("GOOGLE_GENAI_USE_VERTEXAI");
    KEYS.into_iter().chain(uses_cloud.then_some(GOOGLE_CLOUD_KEY)).map(str::to_owned).collect()
}

/// The keys and tokens in the user's files.
pub(super) fn stored_keys(vars: AgentEnv) -> Vec<String> {
    let Some(home) = if_readable(users_home(vars)) else { return Vec::new() };
    ["settings.json", "oauth_creds.json"]
        .iter()
        .flat_map(|name| keys_in(&read_json(&home.join(".gemini").join(name))))
        .collect()
}

/// The folder that holds the user's `.gemini`.
fn users_home(vars: AgentEnv) -> Result<PathBuf, LaunchError> {
    vars.dir("GEMINI_CLI_HOME", "")
}

fn users_settings(home: &Path) -> Result<Value, LaunchError> {
    let path = home.join(".gemini/settings.json");
    let bytes = match fs::read(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(json!({})),
        read => read.file_context("read", &path)?,
    };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let settings: serde_json::Map<_, _> = jsonc_parser::parse_to_serde_value(&text, &Default::default())
        .map_err(|cause| LaunchError::settings(&path, cause))?;
    Ok(settings.into())
}

fn settings(mut settings: Value, request: &CallRequest, vars: AgentEnv) -> Value {
    // Gemini CLI can start a session without a chosen way to sign in, but cannot resume one.
    if settings["security"]["auth"]["selectedType"].is_null() && !vars.has("GOOGLE_GEMINI_BASE_URL") {
        set(&mut settings, "security.auth.selectedType", json!("gemini-api-key"));
    }
    let ours = [
        ("mcpServers", json!({})),
        ("hooksConfig.enabled", json!(false)),
        ("advanced.ignoreLocalEnv", json!(true)),
        ("experimental.enableAgents", json!(false)),
        ("experimental.autoMemory", json!(false)),
        ("general.defaultApprovalMode", json!("default")),
        ("general.plan.enabled", json!(false)),
        ("general.checkpointing.enabled", json!(false)),
        ("general.enableAutoUpdate", json!(false)),
        ("general.topicUpdateNarration", json!(false)),
        // greenrail has limits of its own, and this one asks a second model.
        ("model.disableLoopDetection", json!(true)),
        ("tools.shell.enableInteractiveShell", json!(false)),
        ("tools.shell.inactivityTimeout", json!(request.command_timeout().0.div_ceil(1000))),
    ];
    for (key, value) in ours {
        set(&mut settings, key, value);
    }
    if !request.role.mcp_servers.is_empty() {
        set(&mut settings, "mcp.allowed", json!(request.role.mcp_servers.keys().collect::<Vec<_>>()));
    }
    settings
}

fn set(settings: &mut Value, dotted_key: &str, value: Value) {
    let mut place = settings;
    for key in dotted_key.split('.') {
        if !place.is_object() {
            *place = json!({});
        }
        place = &mut place[key];
    }
    *place = value;
}

/// A policy that denies the tools that the role may not use, and asks before every shell command. It has the highest
/// priority that a user's policy can have, so it overrides the user's lists of allowed tools.
fn policy(request: &CallRequest) -> String {
    let usual = ["shell", "read", "write", "edit", "grep", "glob", "ls", "webfetch", "websearch"];
    let offered = tools::offered(request, &usual, |tool| match tool {
        "shell" | "bash" => Some("run_shell_command"),
        "read" => Some("read_file"),
        "write" => Some("write_file"),
        "edit" => Some("replace"),
        "grep" => Some("grep_search"),
        "glob" | "find" => Some("glob"),
        "ls" => Some("list_directory"),
        "webfetch" => Some("web_fetch"),
        "websearch" => Some("google_web_search"),
        _ => None,
    });
    // A role may also list tools by Gemini CLI's own names, which `offered` does not check against its access.
    let access_allows = |tool: &str| match tool {
        "run_shell_command" => request.access.shell,
        "write_file" | "replace" => request.may_write(),
        "web_fetch" | "google_web_search" => request.access.network,
        _ => true,
    };
    let is_withheld = |tool: &&str| !access_allows(tool) || !offered.iter().any(|name| name == tool);
    let withheld: Vec<_> = TOOLS.into_iter().filter(is_withheld).chain(["invoke_agent"]).collect();
    let mut policy = format!("[[rule]]\ntoolName = {}\ndecision = \"deny\"\npriority = 999\n", json!(withheld));
    if !withheld.contains(&"run_shell_command") {
        // Under a rule with no pattern, Gemini CLI runs the commands that it thinks safe without asking.
        policy += "[[rule]]\ntoolName = \"run_shell_command\"\nargsPattern = \"command\"\n\
                   decision = \"ask_user\"\npriority = 999\n";
    }
    policy
}
