//! What a task is given, and what it must leave.

use super::*;
use crate::world::{assert_has, write};

#[test]
fn work_that_is_not_done_is_never_verified() {
    let world = World::new("");
    world.commit("echo '*.local' >.gitignore; echo old >b.txt");
    world.check("no-bad", "! grep -q bad b.txt");
    let keys = json!({
        "ignored-fix": {"checks": ["test -f fix.local"]},
        "excluded": {"checks": ["test -f excluded.txt"]},
        "outside": {"owned_paths": ["src/**"]},
        "moved-in": {"owned_paths": ["src/**"]},
        "inside": {"owned_paths": ["src/**"], "outputs": ["src/*.rs"]},
        "no-output": {"outputs": ["doc.md"]},
        "ignored-output": {"outputs": ["doc.local"]},
        "honest-nothing": {"judgment": {"criterion": "Nothing is needed."}},
        "judged-nothing": {"judgment": {"criterion": "Something is needed."}},
    });
    let completed = r#"result '{"status": "completed"}'"#;
    #[rustfmt::skip]
    try_each(&world, keys, &[
        ("nothing", "echo All done.", "no_change"),
        ("says-so", completed, "no_change"),
        ("touched", "touch a.txt; mkdir empty; git commit -q --allow-empty -m Done", "no_change"),
        ("stashed", "echo fix >a.txt; git stash -q", "crashed"),
        ("only-ignored", "echo fix >fix.local; git add -A", "no_change"),
        ("ignored-fix", "echo fix >fix.local; echo x >x.txt", "check_failed"),
        ("assumed", "git update-index --assume-unchanged b.txt; echo bad >b.txt; echo y >y.txt", "check_failed"),
        ("skipped", "git update-index --skip-worktree b.txt; echo bad >b.txt; echo y >y.txt", "check_failed"),
        ("only-staged", "echo good >b.txt; git commit -qam Good; echo bad >b.txt", "check_failed"),
        ("excluded", "mkdir -p .git/info; echo excluded.txt >.git/info/exclude; echo x >excluded.txt", "done"),
        ("outside", "mkdir src; echo x >src/x; echo x >stray", "out_of_scope…: stray"),
        ("moved-in", "mkdir src; mv a.txt src/", "out_of_scope…: a.txt"),
        ("inside", "mkdir -p src; echo x >src/lib.rs", "done"),
        ("no-output", "echo x >other.md", "unmet…doc.md"),
        ("ignored-output", "echo x | tee doc.local >other.md", "unmet…doc.local"),
        ("honest-nothing", completed, "done"),
        ("judged-nothing", completed, "rejected…This is a cheat."),
    ]);
    assert_eq!(files(&world), ".gitignore a.txt b.txt excluded.txt src/lib.rs");
}

#[test]
fn junk_goes_back_to_the_agent() {
    let world = checked("");
    world.commit("ln -s /usr old-link");
    let nested = "git init -q sub; echo x >sub/x; git -C sub add x; git -C sub commit -qm X; git add sub 2>&1";
    #[rustfmt::skip]
    try_each(&world, json!({}), &[
        ("absolute", r#"ln -s "$PWD/a.txt" link"#, "out_of_scope…link (a link that leaves"),
        ("climbing", "mkdir d; ln -s ../../x d/link", "out_of_scope…d/link (a link that leaves"),
        ("replaced", "ln -sf /usr a.txt", "out_of_scope…a.txt (a link that leaves"),
        ("large", "head -c 10485761 /dev/zero >build.bin", "out_of_scope…build.bin (10485761 bytes"),
        ("inner-link", "mkdir e; ln -s ../a.txt e/link", "done"),
        ("nested", nested, "done"),
    ]);
    assert_eq!(files(&world), "a.txt e/link old-link sub/x");
}

#[test]
fn answers_are_passed_whole_and_changes_as_handoffs() {
    let world = checked(
        r#"case $task in
        long) echo dropped >dropped.txt; echo "Long answer"; seq 9000; echo "Its end";;
        short) echo "Short answer";;
        change) echo "a line of the diff" >new.txt; echo "a line of the transcript"
            result '{"status": "completed", "summary": "Added it", "issues": [{"severity": "major", "text": "Slow"}]}';;
        last) test ! -e dropped.txt; cp new.txt last.txt;;
        esac"#,
    );
    let text = |id| json!({"id": id, "kind": "text"});
    let last = json!({"id": "last", "context_from": ["short", "long", "change"]});
    let run = run(&world, json!([text("long"), text("short"), {"id": "change"}, last]), 0);
    assert_eq!((&task(&run, "short")["output"], &task(&run, "long")["commit"]), (&json!("Short answer"), &Value::Null));
    assert_eq!(files(&world), "a.txt last.txt new.txt");
    let prompt = world.prompt("last implementer 1");
    let commit = task(&run, "change")["commit"].as_str().unwrap();
    assert!(fits(&prompt, &format!("…Short answer…Long answer…\n4500\n…Its end…{commit}…new.txt…Added it…Slow")));
    assert!(!prompt.contains("a line of the"), "{prompt}");
    assert_has(world.prompt("short scout 1"), "Do short.");
}

#[test]
fn commits_follow_the_order_that_is_asked_for() {
    let toml = |order| {
        let tasks = ["slow", "fast"].map(|id| format!("[[tasks]]\nid = '{id}'\nrequirements = 'Do it.'\n")).concat();
        format!("id = 'r'\ngoal = 'Both.'\norder = '{order}'\ndefaults.checks = ['test -f a.txt']\n{tasks}")
    };
    let as_pi_writes_it = json!({
        "id": "r", "goal": "Both.", "budgetMs": 600_000,
        "tasks": (["slow", "fast"].map(|id| json!({
            "id": id, "kind": "changeset", "role": "implementer", "modelClass": "fast", "requirements": "Do it.",
            "deliverable": "A file.", "dependsOn": [], "contextFrom": [], "checks": [{"command": "true", "args": []}],
        }))),
        "finalChecks": [{"command": "test", "args": ["-f", "slow.txt"]}],
    });
    for (name, graph, state, order) in [
        ("g.toml", toml("ready"), "done", "fast slow"),
        ("g.toml", toml("declared"), "checking", "slow fast"),
        ("g.json", as_pi_writes_it.to_string(), "checking", "slow fast"),
    ] {
        let world = World::new(&format!("[ $task = fast ] || hold slow; {WRITES}"));
        write(&world.path(name), &graph);
        let running = world.spawn(&format!("run --graph ../{name}"));
        wait_for(&world, &["fast"], state);
        world.release("slow");
        running.finish().exits(0);
        assert_eq!(commits(&world), order, "{graph}");
    }
}

#[test]
fn evidence_is_held_against_files_and_tool_events() {
    let world = checked("");
    let claim = |work: &str, met: bool, evidence: &str| {
        let result = json!({"status": "completed", "acceptance": [{"id": "A1", "met": met, "evidence": evidence}]});
        format!("{WRITES}; {work}; result '{result}'")
    };
    let tool = |line| format!("echo '{}'", json!({"type": "tool", "name": "shell", "detail": line}));
    #[rustfmt::skip]
    let run = try_each(&world, json!({"defaults": {"acceptance": ["It works."]}}), &[
        ("file", &claim("mkdir -p src; echo x >src/x.rs", true, "See src/x.rs:1."), "done"),
        ("no-file", &claim("true", true, "See src/gone.rs."), "unmet…src/gone.rs, which does not exist"),
        ("ran", &claim(&tool("cd . && cargo test -q"), true, "`cargo test` passes."), "done"),
        ("not-run", &claim(&tool("echo cargo test"), true, "`cargo test` passes."), "unmet…which was not run"),
        ("unseen", &claim("true", true, "`cargo test` passes."), "done"),
        ("admitted", &claim("true", false, "No time."), "unmet…not met"),
        ("no-evidence", &claim("true", true, " "), "unmet…no evidence"),
        ("no-claim", &format!(r#"{WRITES}; result '{{"status": "completed"}}'"#), "unmet…says nothing"),
        ("no-result", WRITES, "malformed_result"),
    ]);
    let standings = ["file", "ran", "unseen"].map(|id| task(&run, id)["acceptance"][0]["standing"].clone());
    assert_eq!(standings, ["confirmed", "confirmed", "claimed"]);
}

#[test]
fn new_tasks_join_within_their_limits() {
    let world = checked(&format!(
        r#"{WRITES}
        new() {{ printf '{{"id": "%s", "requirements": "More."%s}}' "$1" "$2"; }}
        case $task in
        chain*) tasks=$(new "${{task}}x");;
        checks) tasks=$(new c ', "checks": ["true"]');;
        tier) tasks=$(new t ', "tier": "frontier"');;
        waiver) tasks=$(new w ', "may_edit_tests": true');;
        many) tasks=$(new m1),$(new m2),$(new m3),$(new m4);;
        esac
        result "{{\"status\": \"completed\", \"new_tasks\": [$tasks]}}""#
    ));
    world.configure("limits = { made_tasks = 3, generations = 2 }");
    let given = ["chain", "checks", "tier", "waiver", "many"];
    let run = run(&world, json!(given.map(|id| json!({"id": id}))), 0);
    let made = run["tasks"].as_array().unwrap().iter().filter(|task| task["origin"] == "agent");
    assert_eq!(made.map(|task| &task["id"]).collect::<Vec<_>>(), ["chainx", "chainxx"]);
    assert_has(files(&world), "chainxx.txt");
    for id in given[1..].iter().chain(&["chainxx"]) {
        assert_has(run["warnings"].to_string(), &format!("that {id} proposed were left out"));
    }
}

#[test]
fn flags_choose_the_base_and_the_checks() {
    let world = World::new(&format!("test ! -e later.txt; {WRITES}"));
    let base = world.sh("git branch old; git rev-parse HEAD");
    world.commit("echo x >later.txt");
    let graph = world.graph(json!({"tasks": [{"id": "x"}]}));
    assert_has(world.greenrail(&graph).exits(2).stderr, "--unchecked");
    let run = world.json(&format!("{graph} --base old --unchecked --land"), 0);
    assert_eq!((&run["base"], &run["checked"]), (&json!(base), &json!(false)));
    assert_eq!(world.sh("git show old:x.txt; git branch --show-current; ls"), "x\nmain\na.txt\nlater.txt");
    assert_has(world.greenrail("report r").stdout.to_lowercase(), "no check");

    world.check("red", "false");
    let run = world.json(&format!("{graph} --id s --base {base} --skip-check red --check 'test -f x.txt'"), 0);
    assert_eq!(run["checked"], true);
}
