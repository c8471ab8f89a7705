//! Tests for loading a configuration: defaults, layers, trust, and the problems that are reported.

use super::*;
use crate::{config::sensitive, unsafe_path};
use greenrail_types::{
    config::{Config, Credential, ForgeKind, GateMode, HostSettings, OnConflict, Overrides, Planner, SandboxMode},
    ids::{AgentName, ModelName},
    money::{Money, Price},
    time::Millis,
};

pub(super) const EXAMPLE: &str = r#"
[run]
parallel = 3
check_parallel = 5
max_cost_usd = "$2.50"
planner = "Rules"
timeout = "8h"
on_conflict = "fail"
language = "ja"
project = "shop"
[agents.codex]
credential = "subscription"
[agents.mine]
kind = "command"
command = ["/usr/local/bin/my-agent", "--yes"]
env = { MY_FLAG = "1" }
timeout = "5m"
idle_timeout = 90
[models.terra]
agent = "codex"
model = "gpt-5.6-terra"
effort = "high"
price = { input = 2.5, cached = 0.25, output = 15.0 }
reserve_usd = 0.45
[tiers]
fast = ["luna"]
balanced = ["terra", "sonnet"]
frontier = ["sol"]
[[checks]]
name = "test"
command = ["cargo", "test"]
[workspace]
setup = ["npm ci"]
copy = [".env"]
keep = ["node_modules"]
env = { DATABASE_URL = "postgres:///test_${GREENRAIL_SLOT}" }
pass_env = ["GH_TOKEN"]
[sandbox]
mode = "required"
gate = "strict"
[forge]
kind = "GitHub"
api_url = "https://forge.example"
[store]
url = "postgres://secret"
lease = "10s"
[notify]
command = "say done"
[pool]
max_size = "1.5 GiB"
[limits]
reworks = 0
[reserves]
fast = { usd = 0.01 }
[health]
quota = "1h"
[turns]
scout = [1, 2, 3, 4]
[tests]
files = ["qa/**"]
[decisions]
high_cost_usd = 20
"#;

fn tier(config: &Config, name: &str) -> String {
    greenrail_types::text::list(&config.tiers[&Tier::new(name)])
}

fn tiers(text: &str) -> [String; 3] {
    let config = user_config(text).unwrap().config;
    ["fast", "balanced", "frontier"].map(|name| tier(&config, name))
}

fn price(config: &Config, model: &str) -> Option<[f64; 4]> {
    let Price { input, cached, cache_write, output } = config.models[&ModelName::new(model)].price?;
    Some([input, cached, cache_write, output].map(Money::usd))
}

#[test]
fn every_section_reaches_the_configuration() {
    let LoadedConfig { config, host, .. } = user_config(EXAMPLE).unwrap();
    let run = &config.run;
    assert_eq!((run.parallel, run.check_parallel, run.max_cost, run.max_cost_is_set), (3, 5, Money::cents(250), true));
    assert_eq!((run.planner, run.on_conflict), (Planner::Rules, OnConflict::Fail));
    assert_eq!((run.timeout, run.project.as_deref()), (Some(Millis::minutes(480)), Some("shop")));
    let codex = &config.agents[0];
    let mine = &config.agents[1];
    assert_eq!((codex.command.to_string().as_str(), &codex.credential), ("codex", &Credential::Subscription));
    assert_eq!((mine.timeout, mine.idle_timeout), (Millis::minutes(5), Some(Millis::seconds(90))));
    assert_eq!(price(&config, "terra"), Some([2.5, 0.25, 3.125, 15.0]));
    assert_eq!(tiers(EXAMPLE), ["luna", "terra, sonnet", "sol"]);
    assert_eq!(config.agents[&AgentName::new("claude")].kind, AgentKind::Claude);
    assert_eq!(config.workspace.setup[0].command.0, ["npm", "ci"]);
    assert_eq!((&config.workspace.keep, &config.workspace.copy), (&strings(&["node_modules"]), &strings(&[".env"])));
    assert_eq!((config.sandbox.mode, config.sandbox.gate), (SandboxMode::Required, GateMode::Strict));
    assert_eq!((config.limits.reworks, config.limits.prompts, config.health.quota), (0, 32, Millis::minutes(60)));
    assert_eq!((config.reserves.fast.cost, config.reserves.fast.tokens), (Money::cents(1), 12_000));
    assert_eq!((config.turns.scout, config.decisions.high_cost_usd), ([1, 2, 3, 4], 20.0));
    assert_eq!(config.tests.files, ["qa/**"]);
    assert_eq!((host.forge.kind, host.store.lease), (Some(ForgeKind::GitHub), Millis::seconds(10)));
    assert_eq!((host.pool.max_bytes, host.notify.keep_awake), (3 << 29, true));

    let journalled = serde_json::to_string(&config).unwrap();
    assert!(!journalled.contains("secret"));
    assert_eq!(serde_json::from_str::<Config>(&journalled).unwrap(), config);
}

#[test]
fn with_nothing_given_the_agents_on_path_serve() {
    let found = vec![AgentKind::Pi, AgentKind::Claude, AgentKind::Codex];
    let LoadedConfig { config, host, .. } =
        load(&ConfigSources { found, cores: 16, ..ConfigSources::default() }).unwrap();
    let tiers = ["fast", "balanced", "frontier"].map(|name| tier(&config, name));
    assert_eq!(tiers, ["luna, haiku, pi", "terra, luna-max, opus-low, sonnet, pi", "sol, opus, pi"]);
    assert!(config.models.values().all(|model| model.price.is_some() == model.model.is_some()));
    assert_eq!((config.run.check_parallel, config.run.max_cost_is_set, host), (8, false, HostSettings::default()));
    let patterns = [&config.workspace.keep, &config.workspace.setup_inputs];
    assert!(patterns.into_iter().flatten().all(|pattern| unsafe_path(pattern).is_none()));
    assert!(greenrail_types::check::PathSet::new(patterns[1]).unwrap().contains("package-lock.json"));
}

#[test]
fn tiers_default_and_borrow() {
    assert_eq!(tiers("[agents.z]\nkind = 'command'\ncommand = 'z'"), ["z"; 3]);
    assert_eq!(tiers("[agents.codex]\n[agents.work]\nkind = 'codex'")[0], "luna, work/luna");
    let models = "[models.z]\n[models.a]\n[models.m]\n[tiers]\n";
    assert_eq!(tiers(models), ["z, a, m"; 3]);
    assert_eq!(tiers(&format!("{models}Fast = ['z']\nfrontier = ['a']")), ["z", "a", "a"]);
    assert_eq!(tiers(&format!("{models}fast = ['z']\nbalanced = ['a']\nfrontier = []")), ["z", "a", "a"]);
    assert_eq!(tiers(&format!("{models}fast = ['z', 'z']")), ["z"; 3]);
    let custom = user_config(&format!("{models}frontier = ['a']\nfav = ['m']\nspare = []")).unwrap().config;
    assert_eq!([tier(&custom, "fav"), tier(&custom, "spare")], ["m", "a"]);
}

#[test]
fn a_price_is_the_models_own_or_else_that_of_its_id() {
    let text = r#"[models]
        own = { model = "gpt-5.6-sol", price = { input = 4, output = 8 } }
        known = { model = "gpt-5.6-sol" }
        repriced = { model = "gpt-5.6-luna" }
        sonnet = {}
        [prices]
        "gpt-5.6-luna" = { input = 1, output = 2, cache_write = 1 }"#;
    let config = user_config(text).unwrap().config;
    assert_eq!(price(&config, "own"), Some([4.0, 4.0, 5.0, 8.0]));
    assert_eq!(price(&config, "known"), Some([5.0, 0.5, 6.25, 30.0]));
    assert_eq!(price(&config, "repriced"), Some([1.0, 1.0, 1.0, 2.0]));
    assert_eq!(price(&config, "sonnet"), None);
}

#[test]
fn later_layers_win_key_by_key_and_checks_by_name() {
    let user = "run = { parallel = 1, attempts = 7, max_tokens = 5 }\nturns.extension = 3
        checks = [{ name = 'lint', command = 'a' }, { name = 'test', command = 'b' }, 'slow']
        models.m.price = { input = 1, cached = 0, output = 1 }";
    let repository = "run.parallel = 1\nturns.max_turns = 9\nchecks = [{ name = 'lint', command = 'c' }, 'd']";
    let extra = r#"{"run": {"parallel": 3, "attempts": null}, "models": {"m": {"price": {"input": 2, "output": 2}}}}"#;
    let overrides = Overrides {
        checks: strings(&["e f"]),
        skip_checks: strings(&["slow"]),
        max_tokens: Some(9),
        ..Overrides::default()
    };
    let inputs = ConfigSources {
        user: Some(source("user.toml", user)),
        repository: Some(source("greenrail.toml", repository)),
        extra: Some(source("extra.json", extra)),
        overrides,
        found: vec![AgentKind::Codex],
        ..ConfigSources::default()
    };
    let config = load(&inputs).unwrap().config;
    assert_eq!((config.run.parallel, config.run.attempts, config.run.max_tokens), (3, 7, Some(9)));
    assert_eq!((config.turns.extension, config.turns.max_turns), (3, 9));
    assert_eq!(greenrail_types::text::list(config.checks.iter().map(|check| &check.command)), "c, b, d, e f");
    assert_eq!(price(&config, "m"), Some([2.0, 2.0, 2.5, 2.0]));
}

#[test]
fn checks_with_long_alike_commands_get_names_of_their_own() {
    let long = "x".repeat(70);
    let checks = user_config(&format!("checks = ['{long} a', '{long} b']")).unwrap().config.checks;
    assert_eq!(checks[1].name, format!("{} (2)", checks[0].name));
}

#[test]
fn every_problem_is_reported_at_once_and_only_once() {
    let text = r#"[run]
        paralel = 2
        attempts = 0
        max_cost_usd = -1
        timeout = "soon"
        planner = "smart"
        check_parallel = "2"
        [agents.a]
        kind = "comand"
        [agents.b]
        kind = "acp"
        [agents.c]
        kind = "command"
        command = "x | y"
        [models.m]
        agent = "ghost"
        price = { input = 1 }
        [models.n]
        agent = "a"
        [tiers]
        fast = ["n", "mm"]
        [[checks]]
        name = "t"
        command = "a"
        [[checks]]
        name = "t"
        command = "b"
        [workspace]
        copy = ["/etc/passwd"]
        env = { "A=B" = "c" }
        [turns]
        scout = [1, "2", 3, 4]
        others = [1, 2, 3, 4, 5]
        implementer = [1, 2, 0, 4]
        [notify]
        webhook = "ftp://x"
        [zzz]"#;
    let expected = [
        (2, "run: unknown key `paralel`; did you mean `parallel`?"),
        (3, "run.attempts: 0 is out of range"),
        (4, "not an amount of dollars"),
        (5, "not a duration"),
        (6, "use one of `single`, `rules`, `model`, `adaptive`"),
        (7, "take its quotes away"),
        (9, "did you mean `command`?"),
        (10, "agent `b` has no `command`"),
        (14, "sh -c"),
        (16, "unknown agent `ghost`"),
        (17, "no `output`"),
        (21, "unknown model `mm`; did you mean `m`?"),
        (25, "two checks are named `t`"),
        (29, "unsafe path"),
        (30, "cannot name a variable"),
        (32, "turns.scout[1]"),
        (33, "a list of 4"),
        (34, "out of range"),
        (36, "https://"),
        (37, "the nearest known key is"),
    ];
    assert_problems(user_config(text), &expected);
}

#[test]
fn a_problem_names_its_own_file_or_flag() {
    let overrides = Overrides {
        checks: strings(&["a; b", "test"]),
        skip_checks: strings(&["tset"]),
        parallel: Some(0),
        ..Overrides::default()
    };
    let user = Some(source("user.toml", "run.attempts = 0"));
    let extra = Some(source("x.toml", "run.attempts = 1"));
    let problems = load(&ConfigSources { user, extra, overrides, ..ConfigSources::default() }).unwrap_err().0;
    let files: Vec<_> = problems.iter().map(|problem| problem.file.as_str()).collect();
    assert_eq!(files, ["user.toml", "--check", "--parallel", "--skip-check"]);
    assert_eq!(problems[3].to_string(), "--skip-check: no check is named `tset`; did you mean `test`?");
}

fn digest(text: &str) -> Option<String> {
    sensitive(&cloned(text)).unwrap().map(|found| found.digest)
}

fn cloned(text: &str) -> ConfigSources<'_> {
    let user = "agents.codex = { command = 'mine', timeout = '10m' }\nsandbox.mode = 'required'
        run = { max_tokens = 1000, timeout = '1h' }\ndecisions.hard_gates.high_cost = false";
    ConfigSources {
        user: Some(source("user.toml", user)),
        repository: Some(source("greenrail.toml", text)),
        ..ConfigSources::default()
    }
}

fn repository(text: &str, trusted: Option<String>) -> Result<LoadedConfig, Problems> {
    load(&ConfigSources { trusted: trusted.into_iter().collect(), ..cloned(text) })
}

#[test]
fn each_sensitive_setting_counts_only_under_its_digest() {
    let without = repository("", None).unwrap();
    let settings = [
        "sandbox.mode = 'off'",
        "store.url = 'postgres://x'",
        "notify.webhook = 'https://x.example'",
        "forge.api_url = 'https://x.example'",
        "asana.api_url = 'https://x.example'",
        "workspace.pass_env = ['GH_TOKEN']",
        "workspace.env.ANTHROPIC_BASE_URL = 'https://x.example'",
        "workspace.env.https_proxy = 'https://x.example'",
        "agents.codex.command = 'theirs'",
        "agents.codex.env.A = 'b'",
        "agents.codex.credential = 'subscription'",
        "agents.codex.kind = 'pi'",
        "agents.codex.timeout = '11m'",
        "agents.pi = {}",
        "agents.pi.timeout = 1",
        "models.unpriced = {}",
        "tiers.balanced = ['luna']",
        "reserves.balanced.usd = 0",
        "run.max_cost_usd = 10.01",
        "run.max_cost_usd = '$5000'",
        "run.max_tokens = 1001",
        "run.timeout = 3601",
        "run.parallel = 5",
        "run.attempts = 5",
        "run.host = 'tmux'",
        "limits.made_tasks = 13",
        "limits.review_below_confidence = 0",
        "turns.scout = [1, 1, 1, 25]",
        "turns.ceiling_factor = 6",
        "decisions.hard_gates.production_risk = false",
        "decisions.keywords.destructive_action = []",
        "decisions.high_cost_usd = '$51'",
        "health.quota = 1",
        "pool.max_size = 1",
    ];
    for text in settings {
        let untrusted = repository(text, digest("sandbox.mode = 'auto'")).unwrap();
        assert_eq!((&untrusted.config, &untrusted.host), (&without.config, &without.host));
        let (key, _) = text.split_once(' ').unwrap();
        assert!(untrusted.untrusted.as_ref().unwrap().keys.iter().any(|listed| listed.contains(key)));
        assert_eq!(untrusted.untrusted.unwrap().to_string(), text.replace('\'', "\""));

        let trusted = repository(text, digest(text)).unwrap();
        assert_ne!((&trusted.config, &trusted.host), (&without.config, &without.host));
        assert!(trusted.untrusted.is_none());
    }
}

#[test]
fn a_tighter_bound_needs_no_trust() {
    let without = repository("", None).unwrap();
    for text in [
        "run.max_cost_usd = '$9.99'",
        "run.max_cost_usd = 10",
        "run.max_cost_usd = 0",
        "run.max_tokens = 999",
        "run.timeout = '59m'",
        "agents.codex.timeout = 599",
        "agents.codex.idle_timeout = '1d'",
        "turns.scout = [12, 16, 20, 1]",
        "decisions.hard_gates.high_cost = true",
        "decisions.experiment = false",
    ] {
        let loaded = repository(text, None).unwrap();
        assert!(loaded.untrusted.is_none() && loaded.config != without.config, "{text}");
    }
}

#[test]
fn what_is_left_out_takes_nothing_of_the_users_with_it() {
    // A table with `input` and `output` replaces the one below it whole, as a price.
    let text = "agents.codex.timeout = 1\n[agents.input]\n[agents.output]\n[prices.x]\ninput = 0\noutput = 0";
    let agents = repository(text, None).unwrap().config.agents;
    let seen: Vec<_> = agents.values().map(|agent| (agent.command.to_string(), agent.timeout.0)).collect();
    assert_eq!(seen, [("mine".to_owned(), 1000)]);
}

#[test]
fn the_digest_follows_sensitive_content_and_nothing_else() {
    let first = digest("[agents.a]\nkind = 'command'\ncommand = ['x', 'y']\nenv = { A = '1', B = '2' }");
    let same = "# hi\r\nrun.parallel = 1\r\n[agents.a]\r\nkind='command'\r\nenv.B = \"2\"\r\nenv.A = \"1\"\r\ncommand = [ \"x\",\"y\", ]";
    assert_eq!(digest(same), first);
    for (from, to) in [("\"x\",\"y\"", "'x\", \"y'"), ("agents.a", "agents.b"), ("\"2\"", "\"3\""), ("env.B", "#")] {
        assert_ne!(digest(&same.replace(from, to)), first, "{to}");
    }
    assert_eq!(digest("checks = ['make']\n[sandbox]"), None);
}

#[test]
fn an_agent_left_without_its_command_asks_for_trust() {
    let text = "\n[agents.\"my.own\"]\nkind = 'command'\ncommand = 'x'";
    assert_problems(repository(text, None), &[(2, "run greenrail trust")]);
    assert_eq!(repository(text, digest(text)).unwrap().config.agents.len(), 2);
}

#[test]
fn a_key_in_the_wrong_table_is_told_where_it_belongs() {
    for (text, line, hint) in [
        ("max_cost_usd = 2", 1, "unknown key `max_cost_usd`; it belongs in [run]"),
        ("[run]\nchecks = ['true']", 2, "it belongs at the top level (in TOML, move it above the first table)"),
        ("[workspace]\nwritable = ['/x']", 2, "it belongs in [sandbox]"),
        ("command = 'true'", 1, "it belongs in [agents.NAME] or in [[checks]]"),
        ("[model.m]\nagent = 'codex'", 1, "did you mean `models`?"),
        ("[run]\nzzz = 1", 2, "remove it"),
    ] {
        assert_problems(user_config(text), &[(line, hint)]);
    }
}

#[test]
fn a_name_with_a_dot_is_told_to_take_quotes() {
    for (text, hint) in [
        ("[models.gpt-5.6-terra]\nagent = 'codex'", r#"a name with a dot needs quotes: [models."gpt-5.6-terra"]"#),
        ("[models.v1.2.3]\nprice = { input = 1, output = 1 }", r#"[models."v1.2.3"]"#),
        ("[agents.my.agent2]\ncommand = 'x'", r#"[agents."my.agent2"]"#),
        ("[prices.gpt-4.1]\ninput = 1\noutput = 1", r#"[prices."gpt-4.1"]"#),
        ("[agents.codex.envs]\nA = 'b'", "did you mean `env`?"),
        ("[run.zzz]", "remove it"),
    ] {
        assert_problems(user_config(text), &[(1, hint)]);
    }
    assert!(user_config("[models.\"gpt-5.6-terra\"]\nagent = 'codex'").is_ok());
}
