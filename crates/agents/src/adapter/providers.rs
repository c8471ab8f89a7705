//! Facts about model providers that hold whichever agent calls them: where their keys are kept, and who pays.

use super::environment::AgentEnv;

/// The variables in which agents for many providers look for a key.
const COMMON_KEYS: &str = "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN OPENAI_API_KEY \
    AZURE_OPENAI_API_KEY AZURE_API_KEY GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_CLOUD_API_KEY GOOGLE_GENERATIVE_AI_API_KEY \
    OPENROUTER_API_KEY AI_GATEWAY_API_KEY DEEPSEEK_API_KEY GROQ_API_KEY CEREBRAS_API_KEY XAI_API_KEY FIREWORKS_API_KEY \
    TOGETHER_API_KEY ZAI_API_KEY ZAI_CODING_CN_API_KEY MISTRAL_API_KEY MINIMAX_API_KEY MINIMAX_CN_API_KEY \
    MOONSHOT_API_KEY KIMI_API_KEY OPENCODE_API_KEY COPILOT_GITHUB_TOKEN AWS_BEARER_TOKEN_BEDROCK COHERE_API_KEY \
    PERPLEXITY_API_KEY ANT_LING_API_KEY BASETEN_API_KEY RADIUS_API_KEY XIAOMI_API_KEY";

/// A cloud account's own secrets. They count as a provider's keys only for an agent that calls that cloud, since a
/// project's checks may need them too.
pub(super) const AWS_KEYS: [&str; 3] = ["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
pub(super) const GOOGLE_CLOUD_KEY: &str = "CLOUDSDK_AUTH_ACCESS_TOKEN";
pub(super) const AZURE_KEYS: [&str; 2] = ["AZURE_CLIENT_SECRET", "AZURE_CLIENT_CERTIFICATE_PASSWORD"];

/// The variables that may hold a key for pi or OpenCode, whose default model is served by `provider`.
pub(super) fn common_keys(vars: AgentEnv<'_>, provider: Option<&str>) -> Vec<String> {
    let mut keys: Vec<_> = COMMON_KEYS.split(' ').map(str::to_owned).collect();
    match provider {
        Some("amazon-bedrock") => keys.extend(AWS_KEYS.map(str::to_owned)),
        Some(provider) if provider.starts_with("google-vertex") => keys.push(GOOGLE_CLOUD_KEY.into()),
        Some("huggingface") => keys.push("HF_TOKEN".into()),
        Some("cloudflare-workers-ai" | "cloudflare-ai-gateway") => keys.push("CLOUDFLARE_API_KEY".into()),
        Some(provider) => keys.extend(Some(usual_key(provider)).filter(|name| vars.has(name))),
        None => {}
    }
    keys
}

pub(super) fn usual_key(provider: &str) -> String {
    match provider {
        "google" => "GEMINI_API_KEY".to_owned(),
        _ => format!("{}_API_KEY", provider.to_uppercase().replace('-', "_")),
    }
}

/// Whether a subscription is known to pay when pi or OpenCode signs in to this provider with OAuth. Anthropic, for one,
/// bills other programs than its own by the token.
pub(super) fn uses_subscription(provider: &str) -> bool {
    matches!(provider, "openai" | "openai-codex")
}

/// Whether a shell could take this for a variable's name.
pub(super) fn is_variable_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
