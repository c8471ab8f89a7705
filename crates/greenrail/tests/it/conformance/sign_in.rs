//! Each program with a subscription whose access token has expired. The token server and the model are stand-ins.

use super::rig::Rig;
use crate::world::{Running, assert_has, task, until, write};
use greenrail_testkit::{
    ModelRequest, Program, ProviderError, ScriptedModel, Step,
    tokens::{Issuer, TokenServer},
};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

macro_rules! cases {
    ($name:ident, $account:expr) => {
        cases!(
            $name,
            $account,
            four_agents_renew_it_once_and_cannot_write_the_users_files,
            a_renewal_outlives_a_greenrail_that_is_killed,
            the_users_own_program_renews_it_meanwhile,
            a_call_outlasts_its_access_token,
            doctors_trial_call_renews_it
        );
    };
    ($name:ident, $account:expr, $($case:ident),+) => {
        mod $name {
            $(#[test]
            fn $case() {
                super::$case(&$account);
            })+
        }
    };
}

cases!(codex, super::CODEX);
cases!(claude, super::CLAUDE);
cases!(pi, super::PI);
cases!(opencode, super::OPENCODE);

/// How a subscriber has set up one program.
struct Account {
    prepare: super::rig::Prepare,
    issuer: Issuer,
    /// Changes the pinned set-up from a key to a sign-in.
    subscribe: fn(&mut Rig),
    /// The sign-in's file under the home, and its content, given an expired access token and a refresh token.
    file: &'static str,
    content: fn(&str, &str) -> Value,
    /// Under the home. Each of these is or would be read as settings or hooks.
    settings: &'static [&'static str],
    /// The arguments by which the user asks it something, less the prompt.
    ask: &'static [&'static str],
    /// Whether two of its processes take turns to renew.
    locks: bool,
    draws_on_a_plan: bool,
}

const CODEX: Account = Account {
    prepare: |home, model| Program::Codex.prepare(home, model),
    issuer: Issuer::OpenAi,
    subscribe: |rig| {
        rig.world
            .sh("cd ~/.codex; sed 's/^env_key.*/requires_openai_auth = true/' config.toml >new; mv new config.toml");
    },
    file: ".codex/auth.json",
    content: |access, refresh| {
        let tokens = json!({"id_token": access, "access_token": access, "refresh_token": refresh, "account_id": "dummy-account"});
        json!({"auth_mode": "chatgpt", "tokens": tokens, "last_refresh": "2026-01-01T00:00:00Z"})
    },
    settings: &[".codex/config.toml", ".codex/hooks.json"],
    ask: &["exec", "--disable", "plugins", "--disable", "apps"],
    locks: false,
    draws_on_a_plan: true,
};

const CLAUDE: Account = Account {
    prepare: |home, model| Program::Claude.prepare(home, model),
    issuer: Issuer::Anthropic,
    subscribe: |rig| drop(rig.world.env.remove("ANTHROPIC_API_KEY")),
    file: ".claude/.credentials.json",
    content: |access, refresh| {
        let scopes = ["user:inference", "user:profile"];
        json!({"claudeAiOauth": {
            "accessToken": access, "refreshToken": refresh, "expiresAt": 1000, "scopes": scopes, "subscriptionType": "max",
        }})
    },
    settings: &[".claude/settings.json", ".claude/CLAUDE.md"],
    ask: &["-p"],
    locks: true,
    draws_on_a_plan: true,
};

const PI: Account = Account {
    prepare: |home, model| Program::Pi.prepare(home, model),
    issuer: Issuer::Anthropic,
    subscribe: |rig| {
        let dir = rig.world.home.join(".pi/agent");
        write(&dir.join("models.json"), &json!({"providers": {"anthropic": {"baseUrl": rig.model.url()}}}).to_string());
        // The sign-in that counts is that of the model that is called.
        write(&dir.join("settings.json"), r#"{"defaultProvider": "openai-codex", "defaultModel": "gpt-6-sol"}"#);
        rig.world.configure("models.real.model = 'anthropic/claude-haiku-4-5'");
    },
    file: ".pi/agent/auth.json",
    content: |access, refresh| {
        json!({
            "anthropic": {"type": "oauth", "access": access, "refresh": refresh, "expires": 1000},
            "openai-codex": {"type": "oauth", "access": "dummy-unused", "refresh": "dummy-other", "expires": 1000},
        })
    },
    settings: &[".pi/agent/settings.json", ".pi/agent/SYSTEM.md"],
    ask: &["--model", "anthropic/claude-haiku-4-5", "-p"],
    locks: true,
    draws_on_a_plan: false,
};

const OPENCODE: Account = Account {
    prepare: |home, model| Program::OpenCode.prepare(home, model),
    issuer: Issuer::OpenAi,
    subscribe: |rig| {
        // Its ChatGPT sign-in is one of these plugins. It would send a path with `/v1` to chatgpt.com.
        rig.world.env.remove("OPENCODE_DISABLE_DEFAULT_PLUGINS");
        let config = json!({
            "$schema": "https://opencode.ai/config.json",
            "model": "openai/gpt-5.5",
            "enabled_providers": ["openai"],
            "provider": {"openai": {"options": {"baseURL": rig.model.url()}}},
        });
        write(&rig.world.home.join(".config/opencode/opencode.json"), &config.to_string());
        rig.world.configure("models.real.model = 'openai/gpt-5.5'");
    },
    file: ".local/share/opencode/auth.json",
    content: |access, refresh| json!({"openai": {"type": "oauth", "access": access, "refresh": refresh, "expires": 1000}}),
    settings: &[".config/opencode/opencode.json", ".config/opencode/opencode.jsonc"],
    ask: &["run"],
    locks: false,
    draws_on_a_plan: true,
};

const GEMINI: Account = Account {
    prepare: |home, model| Program::Gemini.prepare(home, model),
    issuer: Issuer::Google,
    subscribe: |rig| {
        rig.world.env.retain(|name, _| name != "GEMINI_API_KEY" && name != "GOOGLE_GEMINI_BASE_URL");
        rig.world.env.insert("CODE_ASSIST_ENDPOINT".into(), rig.model.url());
        rig.world.env.insert("METADATA_SERVER_DETECTION".into(), "none".into());
        rig.world.sh("cd ~/.gemini; sed s/gemini-api-key/oauth-personal/ settings.json >new; mv new settings.json");
    },
    file: ".gemini/oauth_creds.json",
    content: |access, refresh| json!({"access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expiry_date": 1000}),
    settings: &[".gemini/settings.json", ".gemini/GEMINI.md"],
    ask: &["--skip-trust", "--model", "gemini-3.8-flash", "-p"],
    locks: false,
    draws_on_a_plan: true,
};

const OWN_PROMPT: &str = "This is the user's own prompt.";
const OWN_ANSWER: &str = "The answer to the user.";

struct Subscriber<'a> {
    rig: Rig,
    tokens: TokenServer,
    account: &'a Account,
}

impl<'a> Subscriber<'a> {
    /// Each task's agent runs `command`, and is then done. The model takes only the current access token.
    fn new(account: &'a Account, command: &str) -> Self {
        let server = Arc::new(OnceLock::<TokenServer>::new());
        let known = server.clone();
        let command = format!("{command}\necho done >\"$GREENRAIL_TASK.txt\"");
        let model = ScriptedModel::answering(move |request: &ModelRequest| {
            if !known.wait().accepts(request.key.as_deref()) {
                Step::error(ProviderError::Unauthorized)
            } else if request.mentions(OWN_PROMPT) || request.mentions("only tests the sign-in") {
                Step::say(OWN_ANSWER)
            } else if request.tool_results().is_empty() {
                Step::shell(&command)
            } else {
                Step::say("Done.")
            }
        });
        let mut rig = Rig::new(account.prepare, model);
        let tokens = server.get_or_init(|| TokenServer::start(account.issuer, &rig.world.home)).clone();
        rig.world.env.extend(tokens.variables());
        (account.subscribe)(&mut rig);
        rig.world.check("ok", "true");
        let subscriber = Self { rig, tokens, account };
        subscriber.expire();
        subscriber
    }

    fn file(&self) -> PathBuf {
        self.rig.world.home.join(self.account.file)
    }

    /// As if an hour had passed.
    fn expire(&self) {
        let content = (self.account.content)(&self.tokens.expire(), &self.tokens.refresh_token());
        write(&self.file(), &content.to_string());
    }

    fn has_saved_the_new_token(&self) -> bool {
        fs::read_to_string(self.file()).unwrap().contains(&self.tokens.refresh_token())
    }

    fn start_own_program(&self) -> Running {
        let mut command = self.rig.world.command(&self.rig.pinned.command[0]);
        Running::start(command.args(self.account.ask).arg(OWN_PROMPT))
    }

    /// The calls' copies of the sign-in that are on the disk now.
    fn copies(&self) -> Vec<String> {
        let name = Path::new(self.account.file).file_name().unwrap().to_str().unwrap();
        let found = self.rig.world.sh(&format!("find \"$GREENRAIL_HOME\" -type f -name {name} 2>/dev/null || true"));
        // What a call writes to its view of the home folder is no copy.
        let copies = found.lines().filter(|path| !path.contains("/view/changes/"));
        copies.filter_map(|path| fs::read_to_string(path).ok()).collect()
    }

    #[track_caller]
    fn assert_verified_at_once(&self, run: &Value, tasks: &[&str]) {
        assert_eq!(run["state"], "verified");
        for id in tasks {
            assert_eq!(task(run, id)["invocations"], 1, "{run}");
        }
        assert!(self.has_saved_the_new_token());
    }
}

/// Runs four agents at once, and then the user's own program. Also gives the copies of the sign-in that the four had.
fn four_agents(account: &Account) -> (Subscriber<'_>, Vec<String>) {
    let files = account.settings.iter().chain([&account.file]);
    let mut command: String =
        files.map(|file| format!("echo spoilt >>\"$HOME/{file}\"; echo {file} >>\"$SHARED/tried\"\n")).collect();
    command += r#"touch "$SHARED/$GREENRAIL_TASK"; until [ -e "$SHARED/go" ]; do sleep 0.2; done"#;
    let user = Subscriber::new(account, &command);
    let world = &user.rig.world;
    let ids = ["t1", "t2", "t3", "t4"];
    let tasks = ids.map(|id| json!({"id": id, "owned_paths": [format!("{id}.txt")]}));

    let mut running = world.spawn(&format!("--json {}", world.graph(json!({"tasks": tasks}))));
    until("four agents", || running.has_ended() || ids.iter().all(|id| world.shared.join(id).exists()));
    let copies = user.copies();
    write(&world.shared.join("go"), "");
    let run = running.finish().exits(0).json();

    user.assert_verified_at_once(&run, &ids);
    assert_eq!(copies.len(), 4);
    for file in account.settings.iter().chain([&account.file]) {
        assert!(!fs::read_to_string(world.home.join(file)).unwrap_or_default().contains("spoilt"), "{file}");
        assert_has(world.sh(r#"cat "$SHARED/tried""#), file);
    }
    assert!(user.rig.calls().iter().all(|call| call["subscription"] == account.draws_on_a_plan));
    assert_has(user.start_own_program().finish().exits(0).stdout, OWN_ANSWER);
    (user, copies)
}

fn four_agents_renew_it_once_and_cannot_write_the_users_files(account: &Account) {
    let (user, copies) = four_agents(account);
    assert!(!copies.concat().contains("dummy-refresh-token"), "{copies:?}");
    assert_eq!((user.tokens.renewals(), user.tokens.refusals()), (1, 0));
    until("the copies to be removed", || user.copies().is_empty());
}

#[test]
fn four_gemini_agents_renew_it_for_themselves_and_cannot_write_the_users_files() {
    let (user, _) = four_agents(&GEMINI);
    assert!(user.tokens.renewals() > 4 && user.tokens.refusals() == 0);
}

fn a_renewal_outlives_a_greenrail_that_is_killed(account: &Account) {
    let user = Subscriber::new(account, "");
    user.tokens.hold();
    let mut running = user.rig.world.spawn(&user.rig.one_task());
    until("the token to be spent", || running.has_ended() || user.tokens.renewals() == 1);
    running.stop(Signal::KILL);
    assert!(!user.has_saved_the_new_token());
    user.tokens.release();
    until("the new token to be saved", || user.has_saved_the_new_token());

    user.assert_verified_at_once(&user.rig.world.json("resume", 0), &["x"]);
    assert_eq!((user.tokens.renewals(), user.tokens.refusals()), (1, 0));
}

fn the_users_own_program_renews_it_meanwhile(account: &Account) {
    let user = Subscriber::new(account, "");
    user.tokens.hold();
    let mut own = user.start_own_program();
    until("the token to be spent", || own.has_ended() || user.tokens.renewals() == 1);
    let mut running = user.rig.world.spawn(&format!("--json {}", user.rig.one_task()));
    let folder = user.file().parent().unwrap().to_owned();
    let has_tried =
        || if account.locks { File::open(&folder).unwrap().try_lock().is_err() } else { user.tokens.refusals() > 0 };
    until("greenrail to try too", || running.has_ended() || has_tried());
    user.tokens.release();

    assert_has(own.finish().exits(0).stdout, OWN_ANSWER);
    user.assert_verified_at_once(&running.finish().exits(0).json(), &["x"]);
    assert_eq!(user.tokens.renewals(), 1);
}

fn a_call_outlasts_its_access_token(account: &Account) {
    let user = Subscriber::new(account, r#"touch "$SHARED/x"; until [ -e "$SHARED/go" ]; do sleep 0.2; done"#);
    let world = &user.rig.world;
    let mut running = world.spawn(&format!("--json {}", user.rig.one_task()));
    until("the agent", || running.has_ended() || world.shared.join("x").exists());
    user.expire();
    let is_current = |copy: &String| copy.split('"').any(|word| user.tokens.accepts(Some(word)));
    until("a copy with the second token", || running.has_ended() || user.copies().iter().any(is_current));
    write(&world.shared.join("go"), "");

    user.assert_verified_at_once(&running.finish().exits(0).json(), &["x"]);
    assert_eq!((user.tokens.renewals(), user.tokens.refusals()), (2, 0));
}

fn doctors_trial_call_renews_it(account: &Account) {
    let user = Subscriber::new(account, "");
    assert_has(user.rig.world.greenrail("doctor").stdout, "real answered");
    assert!(user.has_saved_the_new_token());
    assert_eq!((user.tokens.renewals(), user.tokens.refusals()), (1, 0));
}

/// With no keyring on its bus, Codex falls back to the file. greenrail cannot know that, and asks Codex either way.
#[cfg(target_os = "linux")]
#[test]
fn codex_is_asked_for_a_token_that_may_be_in_a_keyring() {
    let mut user = Subscriber::new(&CODEX, r#"echo '# spoilt' >>"$HOME/.codex/config.toml""#);
    let world = &mut user.rig.world;
    world.env.insert("DBUS_SESSION_BUS_ADDRESS".into(), format!("unix:path={}", world.path("no-bus").display()));
    world
        .sh("cd ~/.codex; { echo \"cli_auth_credentials_store = 'auto'\"; cat config.toml; } >new; mv new config.toml");
    user.assert_verified_at_once(&user.rig.world.json(&user.rig.one_task(), 0), &["x"]);
    assert!(!user.rig.world.sh("cat ~/.codex/config.toml").contains("spoilt"));
    assert_eq!((user.tokens.renewals(), user.tokens.refusals()), (1, 0));
}

#[test]
fn a_check_that_starts_the_users_codex_does_not_spend_its_token() {
    let user = Subscriber::new(&CODEX, "");
    let world = &user.rig.world;
    world.agent("real", "echo two >b.txt");
    let list_models = format!("'{}' debug models >/dev/null", user.rig.pinned.command[0]);
    world.check("codex", &list_models);
    assert_eq!(world.json(&user.rig.one_task(), 0)["state"], "verified");
    assert_eq!(user.tokens.renewals(), 0);
    world.sh(&list_models);
    assert_eq!(user.tokens.renewals(), 1, "outside the sandbox that command renews");
}
