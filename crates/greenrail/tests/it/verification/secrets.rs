//! A known secret enters no commit, message or record. Every key here is made up.

use super::{commits::hook, *};
use crate::world::assert_has;

const TOKEN: &str = "hush-token-0123456789";
const REFUSED: &str = "out_of_scope: a secret must not be committed";

/// `SERVICE_TOKEN` is in the environment, and `DB_PASSWORD` in a copied `.env`.
fn with_secrets(script: &str) -> World {
    let mut world = checked(script);
    world.env.insert("SERVICE_TOKEN".into(), TOKEN.into());
    world.commit("echo .env >.gitignore; printf 'DB_PASSWORD=hush-copied-password\\nSORT_KEY=created_at\\n' >.env");
    world.configure("workspace = { copy = ['.env'], pass_env = ['SERVICE_TOKEN', 'SIGNING_KEY', 'LONGER_TOKEN'] }");
    world
}

/// No ref of the repository leads to a secret, and nothing that greenrail shows holds one.
#[track_caller]
fn assert_no_leak(world: &World) {
    let objects = "git rev-list --all --objects --no-object-names | git cat-file --batch | tr -cd '[:print:]'";
    assert_eq!(world.sh(&format!("{objects} | grep -o 'hush-.....' || true")), "");
    for args in ["--json status r", "--json report r", "trace r", "logs r", "diff r"] {
        assert!(!world.greenrail(args).stdout.contains("hush-"), "{args}");
    }
    let files = r#"grep -rl hush- "$GREENRAIL_HOME/store" "$SHARED" || true"#;
    assert_eq!(world.sh(files), "");
}

#[test]
fn every_road_into_a_file_is_closed_and_the_file_is_named() {
    let mut world = with_secrets("");
    let key = "-----BEGIN KEY-----\nhush-AAAABBBBCCCCDDDDEEEE\nhush-FFFFGGGGHHHHIIIIJJJJ\n-----END KEY-----";
    world.env.insert("SIGNING_KEY".into(), key.into());
    world.configure("agents.scripted.env = { MODEL_KEY = '${MODEL}' }");
    world.env.insert("MODEL".into(), "hush-model-key".into());
    let refused = |file: &str| format!("{REFUSED}…: {file}");
    #[rustfmt::skip]
    try_each(&world, json!({}), &[
        ("copy", "cp .env .env.example", &refused(".env.example")),
        ("edit", r#"echo "key = $MODEL_KEY" >>a.txt; touch innocent"#, &refused("a.txt")),
        ("binary", r#"printf '\0\377%s\0' "$SERVICE_TOKEN" >b.bin"#, &refused("b.bin")),
        ("boundary", r#"{ head -c 65530 /dev/zero; echo "$SERVICE_TOKEN"; } >edge"#, &refused("edge")),
        ("huge", r#"{ head -c 11000000 /dev/zero; printf %s "$SERVICE_TOKEN"; } >huge"#, &refused("huge")),
        ("line", r#"echo "$SIGNING_KEY" | sed -n 3p >part"#, &refused("part")),
        ("link", r#"ln -s "$SERVICE_TOKEN" link"#, &refused("link")),
        ("name", r#"touch "$SERVICE_TOKEN.txt" "$MODEL_KEY.txt""#,
            &refused("GREENRAIL_REMOVED_SECRET.txt, GREENRAIL_REMOVED_SECRET_2.txt")),
        ("folder", r#"mkdir "x-$SERVICE_TOKEN"; touch "x-$SERVICE_TOKEN/f""#, &refused("x-GREENRAIL_REMOVED_SECRET/f")),
        ("rename", r#"git mv a.txt "$SERVICE_TOKEN""#, &refused("GREENRAIL_REMOVED_SECRET")),
        ("crash", r#"echo "$SERVICE_TOKEN" >left; false"#, "crashed"),
        ("ordinary", "echo 'created_at DB_PASSWORD= SERVICE_TOKEN hush' >plain", "done"),
    ]);
    assert_eq!(world.sh("git show refs/greenrail/r/edit/1:a.txt"), "one\nkey = GREENRAIL_REMOVED_SECRET");
    assert_no_leak(&world);
}

#[test]
fn the_work_is_kept_and_refused_until_the_place_of_the_secret_is_dealt_with() {
    let world = with_secrets(
        "case $attempt in 1) cp .env .env.example; echo work >work;; 2) echo more >>work;;
        3) sed 's/=GREENRAIL_REMOVED_SECRET/=/' .env.example >new; mv new .env.example;; esac",
    );
    world.json(&format!("{} --land", world.graph(json!({"tasks": [{"id": "x"}]}))), 0);
    assert_has(world.prompt("x implementer 2"), "name and content of: .env.example");
    assert_eq!(world.sh("cat work .env.example"), "work\nmore\nDB_PASSWORD=\nSORT_KEY=created_at");
    assert_no_leak(&world);
}

#[test]
fn a_secret_that_the_base_holds_is_no_fault_but_hides_no_other() {
    let mut world = with_secrets("");
    world.env.insert("LONGER_TOKEN".into(), format!("{TOKEN}-and-more"));
    world.commit(r#"mkdir deep; printf '\0%s' "$SERVICE_TOKEN" >deep/fixture"#);
    let order = json!({"removed": {"depends_on": ["same"]}, "elsewhere": {"depends_on": ["removed"]}});
    #[rustfmt::skip]
    try_each(&world, order, &[
        ("same", "echo more >>deep/fixture", "done"),
        ("removed", "rm deep/fixture", "done"),
        ("elsewhere", r#"echo "$SERVICE_TOKEN" >"$SERVICE_TOKEN""#, "done"),
        ("longer", r#"echo "$LONGER_TOKEN" >longer"#, REFUSED),
    ]);
}

#[test]
fn a_file_in_lfs_is_searched_too() {
    let world = with_secrets("");
    world.add_tool("git-lfs");
    world.commit("git lfs install --skip-repo; echo '*.bin filter=lfs' >.gitattributes");
    let cases = [("x", r#"echo "$SERVICE_TOKEN" >x.bin"#, "out_of_scope…x.bin"), ("y", "echo y >y.bin", "done")];
    try_each(&world, json!({}), &cases);
    assert_eq!(world.sh("git show refs/greenrail/r/x/1:x.bin"), "GREENRAIL_REMOVED_SECRET");
}

#[test]
fn a_hook_cannot_add_one() {
    let world = with_secrets("");
    let pre_commit = r#"[ ! -e staged ] || { cp .env made; git add made; }
        if [ -e loud ] && [ ! -s loud ]; then echo "$SERVICE_TOKEN" >loud; exit 1; fi"#;
    hook(&world, ".git/hooks/pre-commit", pre_commit);
    hook(&world, ".git/hooks/commit-msg", r#"echo "Signed-With: $SERVICE_TOKEN" >>"$1""#);
    #[rustfmt::skip]
    try_each(&world, json!({}), &[
        ("staged", "touch staged", "out_of_scope…secret…made"),
        ("loud", "touch loud", "out_of_scope…secret…loud"),
        ("message", "touch fine", "done"),
    ]);
    assert_has(world.sh("git log -1 --format=%B greenrail/r"), "Signed-With: [masked]");
    assert_no_leak(&world);
}

#[test]
fn the_users_own_fix_is_held_to_the_same_rule() {
    let world = with_secrets("false");
    world.configure("run.attempts = 1");
    run(&world, json!([{"id": "x"}]), 1);
    // The port of a listener that has been closed.
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let webhook = format!("http://{closed}/hush-webhook");
    world.configure(&format!("notify.webhook = '{webhook}'"));
    world
        .sh(&format!("cp .env leak; echo {webhook} >notify; mkdir ../plain; cp a.txt .gitignore leak notify ../plain"));
    for from in [".", "../plain"] {
        let run = world.json(&format!("resume r --verify x --from {from}"), 1);
        assert!(fits(&ending(&run, "x"), "out_of_scope…secret…leak, notify"), "{run:#}");
    }
    assert_has(world.sh("cat leak"), "hush-copied-password");
    assert_no_leak(&world);
}

#[test]
fn no_message_holds_one_or_the_start_of_one() {
    let mut world = with_secrets(&format!(
        r#"{WRITES}; case $task in
        said) result "{{\"status\": \"completed\", \"summary\": \"Use $SERVICE_TOKEN\"}}";;
        escaped) result "{{\"status\": \"completed\", \"summary\": \"Use \\u0068${{SERVICE_TOKEN#h}}\"}}";; esac"#
    ));
    let cut = |secret| format!("{} {secret} and more", "x".repeat(55));
    // This one becomes known only at the landing, when a subject has already been cut in the middle of it.
    let late_token = "later-token-0123456789";
    let tasks = json!([
        {"id": "said"},
        {"id": "escaped"},
        {"id": "titled", "deliverable": cut(TOKEN)},
        {"id": "late", "deliverable": cut(late_token)},
    ]);
    world.json(&world.graph(json!({"goal": "Log in with hush-copied-password", "tasks": tasks})), 0);
    world.env.insert("LATE_TOKEN".into(), late_token.into());
    world.json("land r --squash", 0);
    assert!(!world.sh("git log main --format=%B").contains("later-"));
    world.commit("touch later");
    world.json("undo r", 0);
    let messages = world.sh("git log --all --format=%B");
    for part in ["- Use [masked]", "x [masked]", "Revert \"Log in with [masked]\""] {
        assert_has(&messages, part);
    }
    assert!(!messages.contains("hush"), "{messages}");
}

#[test]
fn a_secret_that_only_uncommitted_changes_hold_is_new() {
    let mut world = checked("cp notes.txt example.txt");
    world.env.insert("SERVICE_TOKEN".into(), TOKEN.into());
    world.configure("run.attempts = 1");
    world.sh("echo $SERVICE_TOKEN >notes.txt");
    let run = world.json(&format!("{} --include-dirty", world.one_task("r")), 1);
    assert_has(run["tasks"][0]["failure"]["message"].to_string(), "example.txt");
}

#[test]
fn a_secret_in_a_commit_of_the_users_does_not_land() {
    let world = with_secrets("echo work >work");
    world.json(&world.one_task("r"), 0);
    world.commit("git switch -q greenrail/r; echo $SERVICE_TOKEN >mine.txt");
    let refusal = world.greenrail("land r --squash").exits(2).stderr;
    assert!(refusal.contains("mine.txt") && !refusal.contains(TOKEN), "{refusal}");
    world.sh("echo none >mine.txt; git commit -qa --amend --no-edit");
    world.json("land r", 0);
    assert_no_leak(&world);
}

#[test]
fn what_the_user_writes_is_masked_before_it_is_stored() {
    let world = with_secrets(r#"echo "$attempt" >>"$task.txt""#);
    let task = json!({"id": "a", "requirements": "Use hush-copied-password.", "deliverable": TOKEN});
    world.json(&world.graph(json!({"tasks": [task]})), 0);
    world.json(&format!("followup r 'Use {TOKEN} and hush-copied-password.'"), 0);
    assert_has(world.greenrail("trace r").stdout, "Use [masked] and [masked].");
    assert_no_leak(&world);
}
