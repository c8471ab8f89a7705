//! Tests of agent programs that the user has set up with their own provider, while greenrail has no configuration. Each
//! provider is the scripted model on loopback.

use super::rig::{Prepare, Rig};
use crate::world::{assert_has, write};
use greenrail_testkit::{ModelRequest, Program, ScriptedModel, Step, StepUsage};
use serde_json::{Value, json};
use std::os::unix::fs::symlink;

const CODEX: Prepare = |home, model| Program::Codex.prepare(home, model);
const CLAUDE: Prepare = |home, model| Program::Claude.prepare(home, model);
const PI: Prepare = |home, model| Program::Pi.prepare(home, model);
const OPENCODE: Prepare = |home, model| Program::OpenCode.prepare(home, model);
const KEY: &str = "dummy-company-key-0123";

/// A user who has `program` on their PATH, and these variables in place of its pinned key.
fn user(prepare: Prepare, program: &str, variables: &[(&str, &str)]) -> Rig {
    let model = ScriptedModel::answering(|request| match request.tool_results().len() {
        0 => Step::shell("env >env.txt"),
        _ => Step::say("Done."),
    });
    user_of(model, prepare, program, variables)
}

fn user_of(model: ScriptedModel, prepare: Prepare, program: &str, variables: &[(&str, &str)]) -> Rig {
    let mut rig = Rig::bare(prepare, model);
    symlink(&rig.pinned.command[0], rig.world.path("bin").join(program)).unwrap();
    rig.world.env.retain(|name, _| !name.starts_with("ANTHROPIC_") && name != "SCRIPTED_PROVIDER_KEY");
    // No cloud's library may look for a metadata server.
    let no_metadata = [("AWS_EC2_METADATA_DISABLED", "true"), ("METADATA_SERVER_DETECTION", "none")];
    for (name, value) in variables.iter().chain(&no_metadata) {
        rig.world.env.insert(name.to_string(), value.replace("{url}", &rig.model.url()));
    }
    rig.world.configure("notify.keep_awake = false");
    rig.world.check("no-key", "! env | grep dummy-company");
    rig
}

fn settings(rig: &Rig, file: &str, content: impl ToString) {
    write(&rig.world.home.join(file), &content.to_string().replace("{url}", &rig.model.url()));
}

/// Runs one task, whose shell and check must not see the key. Gives the first request, and the run's first lines.
#[track_caller]
fn run(rig: &Rig) -> (ModelRequest, String) {
    let lines = rig.world.greenrail(&rig.one_task()).exits(0).stderr;
    let run = rig.world.json("status", 0);
    assert_eq!((&run["state"], &run["unpriced_calls"]), (&json!("verified"), &json!(0)));
    let requests = rig.model.requests();
    assert_eq!(requests.len(), 2);
    let seen = rig.world.sh("git show greenrail/r:env.txt");
    assert!(seen.contains("GREENRAIL_TASK=x") && !seen.contains(KEY), "{seen}");
    (requests[0].clone(), lines)
}

#[test]
fn codex_on_bedrock() {
    let rig = user(CODEX, "codex", &[("AWS_BEARER_TOKEN_BEDROCK", KEY), ("AWS_SECRET_ACCESS_KEY", KEY)]);
    let config = "model = 'openai.gpt-5.5'\nmodel_provider = 'amazon-bedrock'\n\
        [model_providers.amazon-bedrock]\nbase_url = '{url}/openai/v1'\naws.region = 'us-east-1'";
    settings(&rig, ".codex/config.toml", config);
    let (request, lines) = run(&rig);
    assert_eq!((request.model(), request.key.as_deref()), ("openai.gpt-5.5", Some(KEY)));
    assert!(!lines.contains("price is not known"), "{lines}");
}

#[test]
fn codex_on_azure_by_a_profile() {
    let rig = user(CODEX, "codex", &[("COMPANY", KEY)]);
    let profile = "model = 'our-deployment'\nmodel_provider = 'azure'\n\
        [model_providers.azure]\nname = 'Azure'\nbase_url = '{url}/openai/v1'\nenv_key = 'COMPANY'";
    settings(&rig, ".codex/work.config.toml", profile);
    rig.world.configure("agents.codex.command = ['codex', '--profile', 'work']");
    let (request, lines) = run(&rig);
    assert_eq!((request.model(), request.key.as_deref()), ("our-deployment", Some(KEY)));
    assert_has(lines, r#"[prices."our-deployment"]"#);
}

#[test]
fn the_default_cap_stops_an_unpriced_model_behind_a_gateway_and_not_a_local_one() {
    let model = ScriptedModel::answering(|request| match request.tool_results().len() {
        0 => Step::shell("echo two >b.txt").usage(StepUsage { output: 400_000, ..StepUsage::ZERO }),
        _ => Step::say("Done."),
    });
    let rig = user_of(model, PI, "pi", &[]);
    let run = |id: &str, model: &str, code| {
        let provider =
            json!({"baseUrl": "{url}", "api": "anthropic-messages", "apiKey": "none", "models": [{"id": model}]});
        settings(&rig, ".pi/agent/models.json", json!({"providers": {"scripted": provider}}));
        settings(&rig, ".pi/agent/settings.json", json!({"defaultProvider": "scripted", "defaultModel": model}));
        rig.world.json(&rig.world.one_task(id), code)
    };
    let stopped = run("hosted", "claude-next", 3);
    assert!(stopped["assumed_usd"].as_f64().unwrap() >= 12.0, "{stopped}");
    assert_eq!(run("local", "qwen3-coder", 0)["cost_usd"], 0.0);
}

#[test]
fn codex_is_asked_only_for_efforts_that_its_catalogue_lists_and_each_model_there_has_a_price() {
    let rig = user(CODEX, "codex", &[("SCRIPTED_PROVIDER_KEY", KEY)]);
    let catalogue: Value = serde_json::from_str(&rig.world.sh("codex debug models --bundled")).unwrap();
    let models = catalogue["models"].as_array().unwrap();
    for model in models.iter().filter(|model| model["visibility"] == "list") {
        rig.world.configure(&format!("models.m = {{ agent = 'codex', model = {} }}", model["slug"]));
        let plan = rig.world.greenrail(&format!("{} --dry-run", rig.one_task())).exits(0);
        assert!(!(plan.stdout + &plan.stderr).contains("no price"), "{}", model["slug"]);
    }
    let listed = &models.iter().find(|model| model["slug"] == "gpt-5.5").unwrap()["supported_reasoning_levels"];
    let listed = listed.as_array().unwrap();
    for (asked, nearest) in [("minimal", listed.first()), ("max", listed.last())] {
        rig.world.configure(&format!("models.m = {{ model = 'gpt-5.5', effort = '{asked}' }}"));
        rig.world.json(&rig.world.one_task(asked), 0);
        let sent = rig.model.requests().pop().unwrap();
        assert_eq!(sent.body["reasoning"]["effort"], nearest.unwrap()["effort"]);
    }
}

#[test]
fn claude_code_on_bedrock_behind_a_gateway() {
    let variables = [
        ("CLAUDE_CODE_USE_MANTLE", "1"),
        ("CLAUDE_CODE_SKIP_MANTLE_AUTH", "1"),
        ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "{url}"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_SECRET_ACCESS_KEY", KEY),
        ("ANTHROPIC_MODEL", "anthropic.claude-haiku-4-5"),
    ];
    let rig = user(CLAUDE, "claude", &variables);
    settings(&rig, ".claude/settings.json", "{}");
    let (request, lines) = run(&rig);
    assert_eq!(request.model(), "anthropic.claude-haiku-4-5");
    assert_has(lines, "CLAUDE_CODE_USE_MANTLE");
}

#[test]
fn claude_code_on_vertex_behind_a_gateway() {
    let variables = [
        ("CLAUDE_CODE_USE_VERTEX", "1"),
        ("CLAUDE_CODE_SKIP_VERTEX_AUTH", "1"),
        ("ANTHROPIC_VERTEX_BASE_URL", "{url}/v1"),
        ("ANTHROPIC_VERTEX_PROJECT_ID", "dummy-project"),
        ("CLOUD_ML_REGION", "us-east5"),
        ("ANTHROPIC_CUSTOM_HEADERS", &format!("x-api-key: {KEY}")),
    ];
    let rig = user(CLAUDE, "claude", &variables);
    settings(&rig, ".claude/settings.json", json!({"model": "claude-haiku-4-5@20251001"}));
    let (request, lines) = run(&rig);
    assert_eq!(request.key.as_deref(), Some(KEY));
    assert!(!lines.contains("price is not known"), "{lines}");
}

#[test]
fn claude_code_on_azure_with_one_deployment() {
    let rig = user(CLAUDE, "claude", &[("ANTHROPIC_FOUNDRY_AUTH_TOKEN", KEY)]);
    let env = json!({
        "CLAUDE_CODE_USE_FOUNDRY": "1",
        "ANTHROPIC_FOUNDRY_BASE_URL": "{url}/anthropic",
        "ANTHROPIC_DEFAULT_OPUS_MODEL": "our-deployment",
    });
    settings(&rig, ".claude/settings.json", json!({"env": env}));
    let (request, _) = run(&rig);
    assert_eq!((request.model(), request.key.as_deref()), ("our-deployment", Some(KEY)));
}

#[test]
fn pi_behind_a_gateway_whose_keys_are_in_variables() {
    let rig = user(PI, "pi", &[("OPENAI_PROXY_KEY", KEY), ("TENANT", KEY)]);
    let model = json!({"id": "m1", "reasoning": true, "thinkingLevelMap": {"max": "max"}});
    let provider = json!({
        "baseUrl": "{url}/v1", "api": "openai-responses", "apiKey": "$OPENAI_PROXY_KEY",
        "headers": {"x-tenant": "id-${TENANT}"}, "models": [model],
    });
    settings(&rig, ".pi/agent/models.json", json!({"providers": {"scripted": provider}}));
    let (request, lines) = run(&rig);
    assert_eq!((request.model(), request.key.as_deref()), ("m1", Some(KEY)));
    assert_has(lines, "the API key in OPENAI_PROXY_KEY");

    rig.world.configure("models.m = { agent = 'pi', model = 'scripted/m1', effort = 'max' }");
    assert_has(rig.world.greenrail(&rig.world.one_task("max")).exits(0).stderr, "has no price");
    assert_eq!(rig.model.requests().pop().unwrap().body["reasoning"]["effort"], "max");
}

#[test]
fn opencode_behind_a_gateway_whose_key_is_in_a_variable() {
    let rig = user(OPENCODE, "opencode", &[("OPENAI_PROXY_KEY", KEY)]);
    let options = json!({"baseURL": "{url}/v1", "apiKey": "{env:OPENAI_PROXY_KEY}"});
    let config = json!({
        "$schema": "https://opencode.ai/config.json",
        "model": "gateway/m1",
        "provider": {"gateway": {"npm": "@ai-sdk/anthropic", "options": options, "models": {"m1": {}}}},
    });
    settings(&rig, ".config/opencode/opencode.json", format!("// Ours.\n{config}"));
    let (request, _) = run(&rig);
    assert_eq!((request.model(), request.key.as_deref()), ("m1", Some(KEY)));
    let data_home = format!("XDG_DATA_HOME={}/.local/share\n", rig.world.home.display());
    assert_has(rig.world.sh("git show greenrail/r:env.txt; echo ."), &data_home);
}

#[test]
fn a_key_in_the_agents_own_file_is_masked() {
    let model = ScriptedModel::answering(|request| match request.tool_results().len() {
        0 => Step::shell("touch x.txt; cat ~/.codex/config.toml"),
        _ => Step::say("Done."),
    });
    let rig = user_of(model, CODEX, "codex", &[]);
    let config = "model = 'ours'\nmodel_provider = 'gateway'\n[model_providers.gateway]\nname = 'Gateway'\n\
        base_url = '{url}/openai/v1'\nexperimental_bearer_token = 'dummy-0123456789abcdef'";
    settings(&rig, ".codex/config.toml", config);
    rig.world.greenrail(&rig.one_task()).exits(0);
    assert_has(rig.world.greenrail("logs r x").exits(0).stdout, "experimental_bearer_token = '[masked]'");
}
