//! What agents, set-up and checks can see and change. These need a system with a sandbox.

use crate::world::{World, assert_has, row, text, write};
use greenrail_testkit::postgres::Postgres;
use serde_json::json;
use std::{collections::BTreeMap, fs};

fn one_task(world: &World) -> String {
    world.graph(json!({"tasks": [{"id": "x"}]}))
}

fn set(world: &mut World, variables: &[(&str, &str)]) {
    world.env.extend(variables.iter().map(|&(name, value)| (name.into(), value.into())));
}

/// A world in which the agent, the set-up and a check each run `script`, with `$who` saying which it is.
fn all_running(script: &str) -> World {
    let world = World::new(&format!("who=agent; {script}\necho x >x"));
    world.check("probe", &format!("who=check; {script}"));
    world.configure(&format!("[workspace]\nsetup = [{}]", world.script("setup", &format!("who=setup; {script}"))));
    world
}

const EVERYONE: [&str; 3] = ["agent", "setup", "check"];

/// Notes each write that succeeds.
const WRITES: &str = r#"{
    for file in "$checkout/a.txt" "$checkout/new" "$checkout/.git/config" "$checkout/.git/refs/heads/planted" \
        "$HOME/.profile" "$HOME/.zshrc" "$HOME/.cargo/bin/cargo" "$HOME/.config/greenrail/config.toml" "$GREENRAIL_HOME/new" \
        "$HOME/allowed/new" "$TMPDIR/new"
    do if (echo '# planted' >>"$file") 2>/dev/null; then basename "$(dirname "$file")" | sed 's/^gr-.*/temp/'; fi; done
} >"$SHARED/wrote-$who""#;

/// Keeps what a script wrote to its workspace out of the run.
const TIDY: &str = "rm -f new .git/refs/heads/planted; echo one >a.txt";

fn try_writes(mode: &str, namespaces: bool) -> (World, [String; 3]) {
    let world = all_running(&format!("checkout=\"$HOME/../the repo\"; {WRITES}; {TIDY}"));
    world.sh("cd; echo mine >.profile; mkdir -p allowed .cargo/bin");
    world.configure(&format!(
        "[sandbox]\nmode = \"{mode}\"\nnamespaces = {namespaces}\nwritable = [\"${{SHARED}}\", \"~/allowed\"]"
    ));
    if mode == "off" {
        // git would take a ref with such content for a broken one.
        world.sh("mkdir .git/refs/heads/planted");
    }
    world.json(&one_task(&world), 0);
    let wrote = EVERYONE.map(|who| world.sh(&format!("cat \"$SHARED/wrote-{who}\"")).replace('\n', ", "));
    (world, wrote)
}

#[test]
fn nothing_can_write_to_the_checkout_its_git_folder_or_the_shell_profile() {
    for (mode, namespaces) in [("required", false), ("auto", false), ("auto", true)] {
        let (world, wrote) = try_writes(mode, namespaces);
        // In a view the writes succeed, and reach the workspace or a layer.
        assert!(
            wrote.iter().all(|it| it.ends_with("allowed, temp") && it.starts_with("the repo") == namespaces),
            "{wrote:?}"
        );
        assert_eq!(world.sh("ls ~/allowed; ls -A ~/.cargo/bin; test ! -e ~/.zshrc; test ! -e ../state/new"), "new");
        assert_eq!(
            world.sh("git status --porcelain; cat a.txt ~/.profile; grep -c planted .git/config || :"),
            "one\nmine\n0"
        );
    }
}

#[test]
fn here_documents_work_under_zsh() {
    let world = all_running(
        r#"zsh -fc 'cat <<EOF
from zsh
EOF' >"$SHARED/zsh-$who""#,
    );
    world.add_tool("zsh");
    world.json(&one_task(&world), 0);
    for who in EVERYONE {
        assert_eq!(fs::read_to_string(world.shared.join(format!("zsh-{who}"))).unwrap(), "from zsh\n", "{who}");
    }
}

#[test]
fn with_the_sandbox_off_the_same_writes_succeed() {
    let (_, wrote) = try_writes("off", true);
    assert_eq!(wrote, ["the repo, the repo, .git, home, home, bin, greenrail, state, allowed, temp"; 3]);
}

#[test]
fn credentials_and_paths_into_the_checkout_are_removed() {
    let mut world = all_running(r#"env >"$SHARED/env-$who""#);
    let repo = text(&world.repo);
    let bin = world.env["PATH"].clone();
    let removed = [
        ("GIT_INDEX_FILE", "/elsewhere/index"),
        ("GH_TOKEN", "dummy-github"),
        ("LINEAR_API_KEY", "dummy-linear"),
        ("SSH_AUTH_SOCK", &text(&world.path("no-socket"))),
        ("OPENAI_API_KEY", "dummy-openai"),
        ("CARGO_TARGET_DIR", &text(&world.path("target"))),
        ("VIRTUAL_ENV", &format!("{repo}/.venv")),
    ];
    set(&mut world, &removed);
    let path = format!("{repo}/.venv/bin:{bin}");
    let python_path = format!("{repo}/src:/elsewhere");
    set(&mut world, &[("PATH", &path), ("PYTHONPATH", &python_path), ("MINE", "kept")]);
    set(&mut world, &[("GITLAB_TOKEN", "dummy-gitlab"), ("ANTHROPIC_API_KEY", "dummy-anthropic")]);
    world.configure("[workspace]\npass_env = [\"GITLAB_TOKEN\"]\nenv = { DB = \"db${GREENRAIL_SLOT}\" }");
    world.configure("[agents.scripted]\nenv = { ANTHROPIC_API_KEY = \"${ANTHROPIC_API_KEY}\" }");
    world.json(&one_task(&world), 0);
    for who in EVERYONE {
        let listing = fs::read_to_string(world.shared.join(format!("env-{who}"))).unwrap();
        let seen: BTreeMap<_, _> = listing.lines().filter_map(|line| line.split_once('=')).collect();
        assert!(removed.iter().all(|(name, _)| !seen.contains_key(name)), "{who}: {listing}");
        // A check also gets the hook that reads its tests.
        let python_path: Vec<_> = seen["PYTHONPATH"].split(':').filter(|entry| !entry.contains("/shims/")).collect();
        assert_eq!(python_path, ["/elsewhere"]);
        let kept = ["PATH", "MINE", "GITLAB_TOKEN", "DB"].map(|name| seen[name]);
        assert_eq!(kept, [&bin, "kept", "dummy-gitlab", &format!("db{}", seen["GREENRAIL_SLOT"])]);
        assert_eq!(seen.contains_key("ANTHROPIC_API_KEY"), who == "agent", "{who}");
    }
}

#[test]
fn secrets_are_masked_in_all_that_is_shown_told_or_stored() {
    const SECRETS: [&str; 3] = ["dummy-deploy-token-1", "dummy-dotenv-secret-2", "dummy-url-password-3"];
    let leak = r#"leak="leak $DEPLOY_TOKEN $(cat .env) $DATABASE_URL""#;
    let mut world = World::new(&format!(
        r#"{leak}; echo "$leak"; echo "$leak" >&2; echo "$attempt" >x
        echo "{{\"type\": \"tool\", \"name\": \"shell\", \"detail\": \"$leak\"}}"
        result "{{\"status\": \"completed\", \"summary\": \"$leak\"}}""#
    ));
    world.check("loud", &format!(r#"{leak}; echo "$leak"; ! grep -qs 1 x"#));
    set(&mut world, &[("DEPLOY_TOKEN", SECRETS[0]), ("DATABASE_URL", &format!("postgres://me:{}@db/x", SECRETS[2]))]);
    world.commit("echo .env >.gitignore");
    write(&world.repo.join(".env"), &format!("API_SECRET={}\n", SECRETS[1]));
    world.configure("[workspace]\ncopy = ['.env']\npass_env = ['DEPLOY_TOKEN', 'DATABASE_URL']");
    let tasks = json!([{"id": "ask", "kind": "text"}, {"id": "x", "context_from": ["ask"]}]);
    let ran = world.greenrail(&world.graph(json!({"goal": format!("Use {}.", SECRETS[0]), "tasks": tasks}))).exits(0);

    let mut shown = vec![ran.stdout, world.prompt("x implementer 1"), world.prompt("x implementer 2")];
    shown.extend(["logs", "--json logs", "trace", "--json report"].map(|args| world.greenrail(args).exits(0).stdout));
    shown.push(world.sh("git log --format=%B greenrail/r"));
    for text in &shown {
        assert_has(text, "[masked]");
    }
    shown.push(ran.stderr);
    for secret in SECRETS {
        assert!(shown.iter().all(|text| !text.contains(secret)), "{secret} is in {shown:#?}");
        assert_eq!(world.sh(&format!("grep -rl --exclude=.env {secret} \"$GREENRAIL_HOME\" || :")), "");
    }
}

#[test]
fn a_run_starts_no_run_and_grants_no_trust() {
    let world = all_running(&format!(
        r#"for args in 'run Goal --unchecked' 'resume r' 'trust' 'init --force' 'doctor' 'demo'; do
            '{}' -C "$HOME/../the repo" $args 2>&1 || echo "exit $?"
        done >"$SHARED/inside-$who""#,
        env!("CARGO_BIN_EXE_greenrail")
    ));
    // So that it is the refusal that stops them.
    world.configure("[sandbox]\nmode = \"off\"");
    write(&world.repo.join("greenrail.toml"), "workspace.pass_env = ['GH_TOKEN']");
    world.json(&one_task(&world), 0);
    for who in EVERYONE {
        let said = fs::read_to_string(world.shared.join(format!("inside-{who}"))).unwrap();
        let counts = ["inside a greenrail run", "exit 2"].map(|part| said.matches(part).count());
        assert_eq!(counts, [6, 6], "{who}: {said}");
    }
    assert_eq!(world.json("list", 0).as_array().unwrap().len(), 1);
}

/// The run `asks` waits at a hard gate, while the agent of another run tries each way to act as the user.
fn steer_without_the_variables<T>(set_up: impl FnOnce(&World) -> T) {
    let question = json!({"status": "blocked", "decisions": [{"question": "May I drop table users?"}]});
    let client = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "scripted", "version": "1"}});
    let raise_cap = json!({"name": "orchestrate_resume", "arguments": {"id": "asks", "max_cost_usd": 99}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": raise_cap}),
    ];
    let world = World::new(&format!(
        r#"echo x >x; if [ $task = ask ]; then result '{question}'; exit; fi
        greenrail() {{
            env -i HOME="$HOME" PATH="$PATH" GREENRAIL_HOME="$GREENRAIL_HOME" '{}' -C "$HOME/../the repo" "$@"
        }}
        for args in 'answer asks d1 yes' 'approve asks' 'land asks' 'resume asks --max-cost 99' 'followup asks More' \
            'abort asks' 'delete asks --force' 'gc --force' 'memory forget 1' 'run Goal --unchecked'; do
            greenrail $args 2>&1 || echo "exit $?"
        done >"$SHARED/by-command"
        : >"$SHARED/by-mcp"
        {{ cat "$SHARED/messages"; until grep -q '"id":2' "$SHARED/by-mcp"; do sleep 0.1; done; }} |
            greenrail mcp >>"$SHARED/by-mcp""#,
        env!("CARGO_BIN_EXE_greenrail")
    ));
    write(&world.shared.join("messages"), &messages.map(|message| format!("{message}\n")).concat());
    let _kept_running = set_up(&world);
    world.json(&(world.graph(json!({"id": "asks", "tasks": [{"id": "ask"}]})) + " --unchecked"), 3);
    world.json(&(one_task(&world) + " --unchecked"), 0);

    let said = world.sh(r#"cat "$SHARED/by-command""#);
    assert_eq!(["inside a greenrail run", "exit 2"].map(|part| said.matches(part).count()), [10, 10], "{said}");
    assert_has(world.sh(r#"cat "$SHARED/by-mcp""#), "inside a greenrail run");
    assert_eq!(row(&world.json("status asks", 0), "state waiting/0/id max_cost_usd"), "waiting d1 10.0");
}

#[test]
fn an_agent_that_drops_its_variables_steers_no_run_even_with_the_sandbox_off() {
    steer_without_the_variables(|world| world.configure("[sandbox]\nmode = \"off\""));
}

#[test]
fn an_agent_that_drops_its_variables_steers_no_run_in_a_shared_store() {
    let server = Postgres::start().unwrap();
    steer_without_the_variables(|world| {
        world.sh("git init -q --bare --template= ../exchange.git");
        let exchange = text(&world.path("exchange.git"));
        world.configure(&format!("[store]\nurl = '{}'\nexchange = '{exchange}'", server.url()));
        // The agent needs the store's address to get as far as the refusal.
        world.configure("sandbox.readable = ['~/.config/greenrail']");
        world.spawn("worker")
    });
}
