//! What must stay out of the store, and what is refused for a shared one. Every key here is made up.

use super::Cluster;
use crate::world::{Running, Terminal, World, assert_has, text, write};
use greenrail_testkit::postgres::PASSWORD;

#[test]
fn no_credential_reaches_the_database_and_workers_use_their_own() {
    let script = r#"did; echo "$MODEL_KEY $PLAIN $(cat .env) ${GREENRAIL_STORE:-}" >"$SHARED/seen"
        echo "I have $MODEL_KEY, $SERVICE_TOKEN and $(cat .env)"; [ -z "${MACHINE:-}" ] || grep -h -e exchange -e url "$HOME/.config/greenrail/config.toml""#;
    let mut cluster = Cluster::new(script, "9s");
    let exchange = text(&cluster.world.path("exchange.git"));
    let rewrite = format!("[url \"{exchange}\"]\ninsteadOf = https://me:hush-exchange@exchange.invalid/\n");
    cluster.world.commit("echo .env >.gitignore; echo DB_PASSWORD=hush-copied-coordinator >.env");
    cluster.world.sh(&format!("echo '{rewrite}' >>~/.gitconfig"));
    cluster.world.configure(
        "[store]\nexchange = 'https://me:hush-exchange@exchange.invalid/'\n[workspace]\ncopy = ['.env']
        pass_env = ['SERVICE_TOKEN']
        [sandbox]\nreadable = ['~/.config/greenrail']
        [agents.scripted]\nenv = { MODEL_KEY = 'hush-key-coordinator', PLAIN = 'hush-plain-coordinator' }",
    );
    cluster
        .world
        .env
        .extend([("SERVICE_TOKEN", "hush-token"), ("GITHUB_TOKEN", "hush-forge")].map(|(a, b)| (a.into(), b.into())));
    cluster.world.env.insert("GREENRAIL_STORE".into(), cluster.postgres.url());

    // A run from before the store was shared, whose journal has the agent's variables.
    let alone = cluster.world.one_task("alone");
    let mut alone_command = cluster.world.command(env!("CARGO_BIN_EXE_greenrail"));
    Running::start(alone_command.args(shlex::split(&alone).unwrap()).env("GREENRAIL_STORE", "sqlite"))
        .finish()
        .exits(0);
    cluster.world.json("store copy", 0);
    write(&cluster.home("laptop").join(".gitconfig"), &rewrite);
    assert_has(cluster.greenrail("laptop", "diff alone").exits(2).stderr, "the exchange lacks the commits of alone");

    cluster.edit_config("w", |config| {
        config.replace("-coordinator", "-worker").replace("scripted.sh\"", "scripted.sh\", \"hush-argument\"")
    });
    write(&cluster.home("w").join(".gitconfig"), &rewrite);
    write(&cluster.home("w").join("state/worker/repositories/the_repo/.env"), "DB_PASSWORD=hush-copied-worker\n");
    let _worker = cluster.worker("w", "");
    cluster.world.json(&cluster.world.one_task("r"), 0);
    assert_eq!(cluster.shared("seen"), "hush-key-worker hush-plain-worker DB_PASSWORD=hush-copied-worker");

    let dump = Running::start(cluster.postgres.client("pg_dump").unwrap().env("PGOPTIONS", "-c bytea_output=escape"));
    let dump = dump.finish().exits(0).stdout;
    assert_has(&dump, "https://me:[masked]@exchange.invalid/");
    assert_has(&dump, "I have [masked], [masked] and DB_PASSWORD=[masked]");
    for secret in ["hush-", PASSWORD] {
        let found = dump.find(secret).map(|at| &dump[at.saturating_sub(200)..at + secret.len()]);
        assert_eq!(found, None);
    }
    assert_eq!(cluster.world.sh("git -C ../exchange.git log --all --format=%H -- .env"), "");
}

#[test]
fn no_snapshot_in_the_exchange_holds_a_secret() {
    let mut cluster = Cluster::new(r#"echo "draft $SERVICE_TOKEN" >leak.txt; hold x"#, "4s");
    cluster.world.env.insert("SERVICE_TOKEN".into(), "hush-token".into());
    cluster.world.configure("run.attempts = 1\nworkspace.pass_env = ['SERVICE_TOKEN']");
    let _worker = cluster.worker("w", "");
    let running = cluster.world.spawn(&cluster.world.one_task("r"));
    crate::world::until("a draft", || cluster.exchanged().contains("/_drafts/"));
    cluster.world.release("x");
    running.finish().exits(1);
    let objects = cluster.world.sh("git -C ../exchange.git cat-file --batch-all-objects --batch | tr -cd '[:print:]'");
    assert_has(&objects, "draft GREENRAIL_REMOVED_SECRET");
    assert!(!objects.contains("hush"));
}

#[test]
fn what_cannot_work_on_workers_is_refused_in_a_line_before_anything_starts() {
    let cluster = Cluster::new("did", "9s");
    let world = &cluster.world;
    let run = cluster.world.one_task("r");
    let refuses = |args: &str, cause: &str| {
        let said = world.greenrail(args).exits(2).stderr;
        assert!(said.lines().filter(|line| line.contains(cause)).count() == 1 && !said.contains("hush"), "{said}");
        said.lines().count()
    };
    assert_has(World::bare().greenrail("worker").exits(2).stderr, "workers need a PostgreSQL store");
    refuses("worker --slots 0", "0 is not in 1..=1000");

    world.configure("[workspace]\nenv = { NPM_TOKEN = 'hush-literal' }");
    refuses(&run, "`NPM_TOKEN` holds a secret");
    world.configure("[workspace]\nenv = { NPM_TOKEN = '${NPM_TOKEN}' }");

    // The port of a listener that has been closed.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for user in ["me:hush", "hush", "hush:", "hush:x-oauth-basic"] {
        world.configure(&format!("[store]\nexchange = 'http://{user}@{closed}/x.git'"));
        let masked = format!("git cannot use the exchange http://{}@{closed}/x.git", user.replace("hush", "***"));
        for args in [&run, "worker"] {
            assert_eq!(refuses(args, &masked), 1);
        }
    }

    world.configure(&format!("[store]\nexchange = '{}'", text(&world.path("exchange.git"))));
    world.commit(
        "echo 'a.txt filter=f' >.gitattributes; git config filter.f.clean cat; git config filter.f.required true",
    );
    refuses(&run, "the repository has files that need a git filter");
    world.sh("git update-index --add --cacheinfo \"160000,$(git rev-parse HEAD),vendored\"; git commit -qm Vendor; mkdir vendored");
    refuses(&run, "the repository has submodules");
    assert_eq!((world.json("list", 0), cluster.exchanged()), (serde_json::json!([]), String::new()));
}

#[test]
fn an_edit_of_the_plan_cannot_bring_a_secret_into_the_store() {
    let cluster = Cluster::new("did", "9s");
    let world = &cluster.world;
    let check = serde_json::json!({"name": "own", "command": "true", "env": {"NPM_TOKEN": "${NPM_TOKEN}"}});
    let start =
        format!("{} --review-plan", world.graph(serde_json::json!({"tasks": [{"id": "x", "checks": [check]}]})));
    let edit = r#"sed 's/${NPM_TOKEN}/hush-literal/' "$1" >"$SHARED/new"; cat "$SHARED/new" >"$1""#;
    let editor = format!("TMPDIR=\"$SHARED\" EDITOR='sh {}'", world.script("editor", edit)[2]);
    let terminal = Terminal::run(world, &editor, &start);
    terminal.wait_for_history(1, "Start this plan?");
    terminal.keys(&["e", "Enter"]);
    assert_has(terminal.wait_for_history(2, "Start this plan?"), "`NPM_TOKEN` holds a secret");
    let journal = world.greenrail("trace r").exits(0).stdout;
    assert!(journal.contains("NPM_TOKEN") && !journal.contains("hush"), "{journal}");
}

#[test]
fn a_run_waits_out_an_exchange_that_goes_away() {
    let cluster = Cluster::new("did; hold x", "4s");
    let _worker = cluster.worker("w", "");
    let running = cluster.world.spawn(&cluster.world.one_task("r"));
    cluster.world.wait_for_hold("x");
    cluster.world.sh("mv ../exchange.git ../away.git");
    cluster.world.release("x");
    cluster.world.status_until("r", |run| super::warns(run, "git cannot use the exchange"));
    cluster.world.sh("mv ../away.git ../exchange.git");
    running.finish().exits(0);
    assert_eq!(cluster.world.calls().len(), 1);
}
