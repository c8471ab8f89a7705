//! The hosts at which an agent reaches its provider, for a run whose network is limited.
//!
//! No name here may match a host that a stranger can rent, as `*.amazonaws.com` or `*.openai.azure.com` would.

use super::{environment::AgentEnv, providers::usual_key};
use greenrail_types::config::{Agent, AgentKind, HostPattern};
use serde_json::Value;

const GOOGLE_SIGN_IN: &str = "oauth2.googleapis.com sts.googleapis.com iamcredentials.googleapis.com";
const VERTEX: &str = "aiplatform.googleapis.com *-aiplatform.googleapis.com aiplatform.us.rep.googleapis.com \
                      aiplatform.eu.rep.googleapis.com";

/// Each provider, by the start of its name in pi and OpenCode, with its API and its sign-in.
const PROVIDERS: [(&str, &[&str]); 27] = [
    ("anthropic", &["api.anthropic.com platform.claude.com console.anthropic.com claude.ai"]),
    ("openai", &["api.openai.com chatgpt.com auth.openai.com"]),
    ("google", &["generativelanguage.googleapis.com cloudcode-pa.googleapis.com", VERTEX, GOOGLE_SIGN_IN]),
    ("azure", &["login.microsoftonline.com"]),
    ("github-copilot", &["api.githubcopilot.com api.*.githubcopilot.com"]),
    ("openrouter", &["openrouter.ai"]),
    ("opencode", &["opencode.ai"]),
    ("vercel", &["ai-gateway.vercel.sh"]),
    ("cloudflare-ai-gateway", &["gateway.ai.cloudflare.com"]),
    ("deepseek", &["api.deepseek.com"]),
    ("groq", &["api.groq.com"]),
    ("cerebras", &["api.cerebras.ai"]),
    ("xai", &["api.x.ai auth.x.ai"]),
    ("fireworks", &["api.fireworks.ai"]),
    ("together", &["api.together.xyz api.together.ai"]),
    ("zai", &["api.z.ai open.bigmodel.cn"]),
    ("zhipuai", &["open.bigmodel.cn"]),
    ("mistral", &["api.mistral.ai"]),
    ("minimax", &["api.minimax.io api.minimaxi.com"]),
    ("moonshot", &["api.moonshot.ai api.moonshot.cn"]),
    ("kimi", &["api.kimi.com auth.kimi.com"]),
    ("cohere", &["api.cohere.com"]),
    ("perplexity", &["api.perplexity.ai"]),
    ("baseten", &["inference.baseten.co"]),
    ("huggingface", &["router.huggingface.co"]),
    ("nvidia", &["integrate.api.nvidia.com"]),
    ("xiaomi", &["api.xiaomimimo.com"]),
];

/// The starts of the names of AWS's regions. A bare `*` would also match `s3`, and so anybody's bucket.
const AWS_REGIONS: [&str; 9] = ["af", "ap", "ca", "eu", "il", "me", "mx", "sa", "us"];
const AWS_SERVICES: [&str; 6] = ["bedrock", "bedrock-runtime", "bedrock-mantle", "sts", "oidc", "portal.sso"];

/// The starts of the names of the variables that may hold a provider's address, besides those of [`PROVIDERS`].
const OTHER_VARIABLES: [&str; 8] =
    ["CLAUDE_", "CODEX_", "GEMINI_", "CODE_ASSIST_", "AWS_ENDPOINT_URL", "OLLAMA_", "LITELLM_", "LLM_"];

/// The variables that name a resource in Azure, each with the domain under which it lies.
const AZURE_RESOURCES: [(&str, &str); 3] = [
    ("ANTHROPIC_FOUNDRY_RESOURCE", "services.ai.azure.com"),
    ("AZURE_OPENAI_RESOURCE_NAME", "openai.azure.com"),
    ("AZURE_RESOURCE_NAME", "openai.azure.com"),
];

pub(super) fn of_provider(provider: &str) -> Vec<HostPattern> {
    if provider.starts_with("amazon-bedrock") {
        let of_region = |region| {
            AWS_SERVICES.map(|service| format!("{service}.{region}-*.amazonaws.com {service}.{region}-*.api.aws"))
        };
        let names: Vec<String> = AWS_REGIONS.into_iter().flat_map(of_region).collect();
        return names.iter().flat_map(|names| HostPattern::https(names)).collect();
    }
    let known = PROVIDERS.iter().filter(|(name, _)| provider.starts_with(name));
    known.flat_map(|(_, lists)| *lists).flat_map(|names| HostPattern::https(names)).collect()
}

/// For an agent that can call many providers: the hosts of the `named` ones, and of those whose key is set.
pub(super) fn of_providers<'a>(vars: AgentEnv<'_>, named: impl IntoIterator<Item = &'a str>) -> Vec<HostPattern> {
    let with_key = PROVIDERS.iter().map(|(name, _)| *name).filter(|name| vars.has(&usual_key(name)));
    let mut hosts: Vec<_> = with_key.chain(named).flat_map(of_provider).collect();
    hosts.extend(in_variables(vars));
    hosts
}

/// The providers' addresses in the agent's variables, such as `OPENAI_BASE_URL`.
pub(super) fn in_variables(vars: AgentEnv<'_>) -> Vec<HostPattern> {
    let of_variable = |name: &str| in_variable(name, &vars.get(name).unwrap_or_default().to_string_lossy());
    let mut hosts: Vec<_> = vars.names().filter(|name| is_providers_variable(name)).flat_map(of_variable).collect();
    // An agent's own `env` is there for that agent, whatever the names are.
    hosts.extend(vars.agent.env.keys().flat_map(|name| of_variable(name)));
    hosts
}

fn is_providers_variable(name: &str) -> bool {
    let providers = PROVIDERS.iter().map(|(provider, _)| format!("{}_", provider.to_uppercase().replace('-', "_")));
    providers.chain(OTHER_VARIABLES.map(str::to_owned)).any(|start| name.starts_with(&start))
}

fn in_variable(name: &str, value: &str) -> Vec<HostPattern> {
    if let Some((_, domain)) = AZURE_RESOURCES.iter().find(|(variable, _)| *variable == name) {
        return HostPattern::in_urls(&format!("https://{value}.{domain}"));
    }
    let name = name.to_lowercase().replace(['_', '-'], "");
    let is_address = ["baseurl", "apibase", "apiurl", "endpoint", "ollamahost"].iter().any(|part| name.contains(part));
    if is_address && !name.contains("otlp") { HostPattern::in_urls(value) } else { Vec::new() }
}

/// The addresses in an agent's settings, at any depth, under names such as `base_url`.
pub(super) fn in_settings(settings: &Value) -> Vec<HostPattern> {
    match settings {
        Value::Array(items) => items.iter().flat_map(in_settings).collect(),
        Value::Object(table) => {
            let of_entry = |(name, value): (&String, &Value)| match value {
                Value::String(text) => in_variable(name, text),
                other => in_settings(other),
            };
            table.iter().flat_map(of_entry).collect()
        }
        _ => Vec::new(),
    }
}

/// The addresses in the agent's command, as in `--base-url=URL`.
pub(super) fn in_command(vars: AgentEnv<'_>) -> Vec<HostPattern> {
    vars.agent.command.0.iter().flat_map(|word| HostPattern::in_urls(word)).collect()
}

/// Parts of the ids of models that only their makers serve. A server on this machine that has one is a gateway.
const HOSTED_MODELS: [&str; 9] = ["gpt-4", "gpt-5", "gpt-6", "claude", "opus", "sonnet", "haiku", "gemini", "cloud"];

/// Whether every address that the user has set is on this machine, and the model may be one that runs there.
pub(super) fn are_of_local_server(hosts: &[HostPattern], agent: &Agent, model: Option<&str>) -> bool {
    let id = model.unwrap_or_default().to_lowercase();
    let is_of_a_provider = matches!(agent.kind, AgentKind::Pi | AgentKind::Acp)
        && id.split_once('/').is_some_and(|(provider, _)| !of_provider(provider).is_empty());
    let is_hosted = is_of_a_provider || HOSTED_MODELS.iter().any(|part| id.contains(part));
    if agent.command.0.iter().any(|word| word == "--oss") {
        return !is_hosted;
    }
    let mut usual: Vec<_> = PROVIDERS.iter().flat_map(|(name, _)| of_provider(name)).collect();
    usual.extend(HostPattern::https("models.dev"));
    // An address in the command may be anything, such as an MCP server, unless its flag says that it is the provider's.
    for (before, word) in agent.command.0.iter().zip(agent.command.0.iter().skip(1)) {
        let flag = word.split_once('=').map_or(before.as_str(), |(flag, _)| flag);
        usual.extend(HostPattern::in_urls(word).into_iter().filter(|host| !in_variable(flag, word).contains(host)));
    }
    let own: Vec<_> = hosts.iter().filter(|host| !usual.contains(host)).collect();
    // Any other agent's default model is a hosted one.
    let is_named = model.is_some() || agent.kind == AgentKind::Command;
    is_named && !is_hosted && !own.is_empty() && own.iter().all(|host| host.is_this_machine())
}

/// The names in a table.
pub(super) fn names_in(table: &Value) -> impl Iterator<Item = &str> {
    table.as_object().into_iter().flat_map(|table| table.keys().map(String::as_str))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_providers_address_on_this_machine_makes_a_model_local() {
        let is_local = |flags: &str, model| {
            let agent = Agent {
                kind: AgentKind::Command,
                command: greenrail_types::check::Argv(format!("agent {flags}").split(' ').map(Into::into).collect()),
                env: Default::default(),
                timeout: Agent::DEFAULT_TIMEOUT,
                idle_timeout: None,
                credential: Default::default(),
            };
            are_of_local_server(&HostPattern::in_urls(flags), &agent, Some(model))
        };
        assert!(is_local("--base-url http://127.0.0.1:1234/v1", "openai/gpt-oss-20b"));
        assert!(is_local("--api-base=http://localhost:8080 --mcp https://example.com", "qwen3"));
        assert!(!is_local("--mcp http://127.0.0.1:3000/mcp", "deepseek-chat"));
        assert!(!is_local("--base-url http://127.0.0.1:4000", "claude-next"));
        assert!(!is_local("--base-url https://example.com", "qwen3"));
    }

    #[test]
    fn no_provider_opens_a_host_that_a_stranger_can_rent() {
        let providers = PROVIDERS.iter().map(|(name, _)| *name).chain(["amazon-bedrock"]);
        let hosts: Vec<_> = providers.flat_map(of_provider).collect();
        let allows = |host| hosts.iter().any(|pattern| pattern.allows(host, 443));
        assert!(allows("bedrock-runtime.eu-west-1.amazonaws.com") && allows("us-east5-aiplatform.googleapis.com"));
        for host in [
            "bedrock-runtime.s3.amazonaws.com",
            "bedrock-runtime.s3-us-west-2.amazonaws.com",
            "sts.us-x.s3.amazonaws.com",
            "storage.googleapis.com",
            "x-aiplatform.storage.googleapis.com",
            "anybody.openai.azure.com",
            "api.github.com",
        ] {
            assert!(!allows(host), "{host}");
        }
    }
}
