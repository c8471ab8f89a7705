//! Tests of which environment variables a call gets, and which values count as secrets.

use std::ffi::OsStr;

use greenrail_exec::env::{FilterRules, Filtered, RemovalReason, dotenv_secrets, filter};

fn filtered(variables: &[(&str, &str)]) -> Filtered {
    let rules = FilterRules {
        checkouts: vec!["/src/app".into(), "/home/me".into()],
        pass_env: vec!["GITLAB_TOKEN".into()],
        provider_keys: vec!["ANTHROPIC_API_KEY".into()],
        withhold: vec!["MY_GATEWAY".into()],
    };
    filter([("HOME", "/home/me")].iter().chain(variables).map(|&(name, value)| (name.into(), value.into())), &rules)
}

#[test]
fn removes_each_kind_with_its_reason() {
    for (name, value, reason) in [
        ("GIT_DIR", "/x", RemovalReason::Git),
        ("GIT_CONFIG_KEY_0", "core.hooksPath", RemovalReason::Git),
        ("GH_TOKEN", "x", RemovalReason::Credential),
        ("LINEAR_API_KEY", "x", RemovalReason::Credential),
        ("GREENRAIL_STORE", "postgres://db", RemovalReason::Credential),
        ("MY_GATEWAY", "x", RemovalReason::Credential),
        ("SSH_AUTH_SOCK", "/x", RemovalReason::SshAgent),
        ("OPENAI_API_KEY", "x", RemovalReason::ProviderKey),
        ("CLAUDE_CODE_OAUTH_TOKEN", "x", RemovalReason::ProviderKey),
        ("VIRTUAL_ENV", "/src/app/.venv", RemovalReason::InCheckout),
        ("PYTHONPATH", "/src/other/../app", RemovalReason::InCheckout),
        ("CARGO_TARGET_DIR", "/var/target", RemovalReason::SharedBuildFolder),
    ] {
        let result = filtered(&[(name, value)]);
        assert_eq!(result.removed.iter().map(|r| (r.name.as_str(), r.reason)).collect::<Vec<_>>(), [(name, reason)]);
        assert!(!result.kept.contains_key(OsStr::new(name)));
    }
}

#[test]
fn keeps_the_rest() {
    let variables = [
        ("ANTHROPIC_API_KEY", "x"),
        ("ANTHROPIC_BASE_URL", "http://localhost:1"),
        ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", "9000"),
        ("GITLAB_TOKEN", "x"),
        ("GITHUB_ACTIONS", "true"),
        ("GIT_AUTHOR_NAME", "Me"),
        ("CARGO_TARGET_DIR", "target"),
        ("SIBLING", "/src/app2"),
        ("PATH", "/home/me/.cargo/bin::bin"),
    ];
    let result = filtered(&variables);
    assert_eq!(result.removed, []);
    for (name, value) in &variables {
        assert_eq!(result.kept[OsStr::new(name)], *value);
    }
}

#[test]
fn drops_only_the_checkouts_entries_from_a_list() {
    let result = filtered(&[("PATH", "/src/app/.venv/bin:/usr/bin:/src/app/node_modules/.bin:/bin")]);
    assert_eq!(result.kept[OsStr::new("PATH")], "/usr/bin:/bin");
    assert_eq!(result.removed[0].reason, RemovalReason::EntriesInCheckout);
}

#[test]
fn finds_secrets_but_no_trivial_values() {
    let result = filtered(&[
        ("GH_TOKEN", "a-removed-secret"),
        ("NPM_TOKEN", "b-kept-secret"),
        ("DATABASE_URL", "postgres://app:c-in-a-url@db/app"),
        ("MY_GATEWAY", "d-named-secret"),
        ("SHORT_TOKEN", "abc"),
        ("DB_PASSWORD", "Password"),
        ("TOKEN_FILE", "/run/secrets/token"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/etc/key.json"),
        ("KEYBOARD", "us-international"),
        ("SORT_KEY", "created_at"),
        ("AUTH_STRATEGY", "database"),
        ("TOKEN_EXPIRY", "86400000"),
        ("API_KEY", "your-api-key-here"),
        ("PAGERDUTY_ROUTING_KEY", "e93facc04764012d"),
        ("OPENAI_PROJECT_KEY", "f-w1thh3ld"),
        ("SMTP_PASSWORD_EMAIL", "g7!hunter2"),
    ]);
    let in_doubt = ["e93facc04764012d", "f-w1thh3ld", "g7!hunter2"];
    assert_eq!(
        result.secrets,
        [&["a-removed-secret", "b-kept-secret", "c-in-a-url", "d-named-secret"][..], &in_doubt].concat()
    );
}

#[test]
fn reads_dotenv_files_as_people_save_them() {
    let text = "API_KEY=first-secret # note\n# OLD_KEY=commented-out\nexport DB_PASSWORD = \"second # secret\"\n\
        nonsense\nPORT=12345678901\nEMPTY_KEY=\nJWT_SECRET='third\nsecret'\nDEBUG_TOKEN=true\nLAST_TOKEN=fourth=secret";
    assert_eq!(dotenv_secrets(text), ["first-secret", "second # secret", "third\nsecret", "fourth=secret"]);
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(dotenv_secrets(&windows), ["first-secret", "second # secret", "third\r\nsecret", "fourth=secret"]);
}
