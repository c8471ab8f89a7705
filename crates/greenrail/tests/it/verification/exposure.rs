//! Tests that no output can send escape codes to the terminal, and that only its owner can read greenrail's state.

use super::*;

#[test]
fn no_command_passes_an_escape_code_to_the_terminal() {
    let codes = "\u{1b}]0;title\u{7}\u{1b}[2J\u{9b}31m\r";
    let text = json!(format!("marked{codes}"));
    let result = json!({"status": "completed", "summary": text, "issues": [{"severity": "major", "text": text}]});
    let world = World::new(&format!(
        "echo '{codes}'; echo '{codes}' | tee \"$task{codes}\" >&2; result '{result}'; [ $task != crash ]"
    ));
    world.configure("run.attempts = 1");
    world.sh(&format!("touch 'dirty{codes}'"));
    let check = |code| json!([{"command": ["sh", "-c", format!("echo '{codes}'; exit {code}")]}]);
    let graph = world.graph(json!({"goal": text, "tasks": [
        {"id": "good", "requirements": text, "checks": check(0)},
        {"id": "red", "checks": check(1)},
        {"id": "crash", "checks": check(0)},
        {"id": "outside", "checks": check(0), "owned_paths": ["src"]},
        {"id": "answer", "kind": "text"},
    ]}));
    let dry_run = format!("{graph} --dry-run");
    let readers = ["status", "report", "list", "logs", "logs --raw", "logs --json", "trace", "delete r"];
    let refused = format!("status '{codes}'");
    for args in [&*dry_run, &graph, &refused, "--json status"].into_iter().chain(readers) {
        let ran = world.greenrail(args);
        let said = ran.stdout + &ran.stderr;
        let raw = said.lines().find(|line| line.contains(|letter: char| letter.is_control() && letter != '\t'));
        assert!(!said.is_empty() && raw.is_none(), "{args}: {raw:?}");
    }
    let message = world.sh("git log -1 --format=%B greenrail/r");
    assert!(message.starts_with("marked") && !message.replace('\n', "").contains(char::is_control), "{message:?}");
}

#[test]
fn state_is_readable_by_its_owner_only() {
    // Also in a folder that was there before, and whatever the mask.
    let world = checked(&format!(r#"ls -ld "$TMPDIR" >"$SHARED/temporary"; {WRITES}"#));
    let graph = world.graph(json!({"tasks": [{"id": "x"}]}));
    let program = env!("CARGO_BIN_EXE_greenrail");
    world.sh(&format!(r#"umask 0; mkdir "$GREENRAIL_HOME"; '{program}' {graph}; '{program}' open r"#));
    let reachable = r#"find "$GREENRAIL_HOME"/* ! -perm -004 ! -perm -040 ! -perm -001 ! -perm -010 -prune -o -print"#;
    assert_eq!(world.sh(reachable), "");
    assert!(shared(&world, "temporary").starts_with("drwx------"));
}
