//! Tests for which credential pays for a call. The sign-in files are imitations: no real subscription was at hand.

use super::request;
use crate::adapter::{EnvVars, LaunchError, for_kind};
use greenrail_core::cause::AgentProblem;
use greenrail_types::{
    config::{AgentKind, Credential},
    role::McpServer,
};
use std::{fs, path::Path};

fn user(home: &Path, files: &[(&str, &str)], variables: &[&str]) -> EnvVars {
    for (name, content) in files {
        fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
        fs::write(home.join(name), content).unwrap();
    }
    variables.iter().map(|name| (name.into(), "dummy".into())).chain([("HOME".into(), home.into())]).collect()
}

#[test]
fn a_key_left_in_a_subscribers_shell_is_named_if_it_will_pay() {
    let codex = [(".codex/auth.json", r#"{"auth_mode": "chatgpt", "tokens": {}}"#)];
    let claude = [(".claude/.credentials.json", r#"{"claudeAiOauth": {}}"#)];
    let pi = [
        (".pi/agent/settings.json", r#"{"defaultProvider": "openai", "defaultModel": "gpt-6-sol"}"#),
        (".pi/agent/auth.json", r#"{"openai": {"type": "oauth"}}"#),
    ];
    let cases: [(AgentKind, &[_], &str, bool); 4] = [
        (AgentKind::Codex, &codex, "CODEX_API_KEY", true),
        (AgentKind::Codex, &codex, "OPENAI_API_KEY", false),
        (AgentKind::Claude, &claude, "ANTHROPIC_API_KEY", true),
        (AgentKind::Pi, &pi, "OPENAI_API_KEY", false),
    ];
    for (kind, files, key, pays) in cases {
        let home = tempfile::tempdir().unwrap();
        let credential = |env: EnvVars| for_kind(kind).credential(&request(kind, home.path()).agent, None, &env);
        assert_eq!(credential(user(home.path(), &[], &[])), Credential::Unknown, "{kind}");
        assert_eq!(credential(user(home.path(), files, &[])), Credential::Subscription, "{kind}");
        let expected = if pays { Credential::ApiKey { source: key.into() } } else { Credential::Subscription };
        assert_eq!(credential(user(home.path(), files, &[key])), expected, "{kind} with {key}");
    }
}

#[test]
fn a_sign_in_is_a_subscription_only_if_the_called_models_provider_draws_on_a_plan() {
    let both = r#"{"anthropic": {"type": "oauth"}, "openai": {"type": "oauth"}, "xai": {"type": "oauth"}}"#;
    let files = [
        (".pi/agent/auth.json", both),
        (".pi/agent/settings.json", r#"{"defaultProvider": "openai", "defaultModel": "m"}"#),
        (".local/share/opencode/auth.json", both),
        (".config/opencode/opencode.jsonc", "{\"model\": \"openai/m\", // Mine.\n}"),
    ];
    for kind in [AgentKind::Pi, AgentKind::Acp] {
        let home = tempfile::tempdir().unwrap();
        let env = user(home.path(), &files, &[]);
        let mut agent = request(kind, home.path()).agent;
        agent.command.0 = kind.usual_command().iter().map(|word| word.to_string()).collect();
        let credential = |model| for_kind(kind).credential(&agent, model, &env);
        assert_eq!(credential(None), Credential::Subscription, "{kind}");
        assert_eq!(credential(Some("anthropic/m")), Credential::Metered, "{kind}");
        assert_eq!(credential(Some("xai/m")), Credential::Metered, "{kind}");
        assert_eq!(credential(Some("a-name-that-it-searches-for")), Credential::Unknown, "{kind}");
    }
}

#[test]
fn broken_settings_are_named_without_quoting_them() {
    let home = tempfile::tempdir().unwrap();
    let env = user(home.path(), &[(".codex/config.toml", "key = sk-secret")], &[]);
    let error = for_kind(AgentKind::Codex).launch(&request(AgentKind::Codex, home.path()), &env).unwrap_err();
    assert!(matches!(error, LaunchError::Agent(AgentProblem::UnreadableSettings { .. })));
    assert!(error.to_string().contains("config.toml") && !error.to_string().contains("sk-secret"), "{error}");
}

#[test]
fn a_role_or_setting_that_fits_no_argument_is_named_for_codex() {
    let home = tempfile::tempdir().unwrap();
    let mut request = request(AgentKind::Codex, home.path());
    request.role.instructions = "word ".repeat(30_000);
    let launch = for_kind(AgentKind::Codex).launch(&request, &user(home.path(), &[], &[]));
    assert!(matches!(launch, Err(LaunchError::Agent(AgentProblem::CodexRoleTooLong))));

    request.role.instructions.clear();
    request.role.mcp_servers.insert("far".into(), McpServer::Http { url: "x".repeat(150_000) });
    let launch = for_kind(AgentKind::Codex).launch(&request, &user(home.path(), &[], &[]));
    assert!(
        matches!(launch, Err(LaunchError::Agent(AgentProblem::CodexSettingTooLong { key })) if key == "mcp_servers")
    );
}

#[test]
fn claude_code_is_not_asked_for_its_status_where_that_could_spend_a_refresh_token() {
    let enterprise = r#"{"claudeAiOauth": {"subscriptionType": "enterprise"}}"#;
    let in_keychain = r#"{"oauthAccount": {"billingType": "prepaid"}}"#;
    for files in [&[][..], &[(".claude/.credentials.json", enterprise)], &[(".claude.json", in_keychain)]] {
        let home = tempfile::tempdir().unwrap();
        let agent = request(AgentKind::Claude, home.path()).agent;
        let probe = for_kind(AgentKind::Claude).sign_in_probe(&agent, &user(home.path(), files, &[]));
        assert_eq!(probe.is_some(), files.is_empty(), "{files:?}");
    }
}
