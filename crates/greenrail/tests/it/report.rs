//! Tests of the report in English and Japanese, and that text from users and agents is shown as plain text.

use crate::world::{World, assert_has, assert_has_all, rows};
use serde_json::json;
use unicode_width::UnicodeWidthStr;

/// `good` succeeds, `bad` never passes its check, and `ask` has one question that settles itself and one that cannot.
const MIXED: &str = r#"
    case $task in ask) result '{"status": "blocked", "decisions": [
        {"key": "name", "question": "Which name?", "options": [{"id": "a", "text": "Short"}]},
        {"key": "drop", "question": "Drop it?", "flags": ["destructive_action"],
         "options": [{"id": "yes", "recommended": true}, {"id": "no"}]}]}'; exit;; esac
    mkdir -p out; echo "$attempt" | tee "out/$task.md" >"$task.txt"
    result '{"status": "completed", "summary": "All is well.", "acceptance": [
        {"id": "A1", "met": true, "evidence": "See out/good.md"}, {"id": "A2", "met": true, "evidence": "Trust me"}]}'"#;

fn mixed_run(goal: &str) -> String {
    let world = World::new(MIXED);
    world.configure(
        r#"run = { attempts = 3 }
        tiers = { balanced = ["small"], frontier = ["large"] }
        models.small = { agent = "scripted" }
        models.large = { agent = "scripted", price = { input = 1, output = 1 } }"#,
    );
    world.check("no-bad", "test ! -e bad.txt || { echo bad.txt must go; exit 1; }");
    let good = json!({"id": "good", "acceptance": ["It exists.", "It is fast."]});
    let tasks = json!([good, {"id": "bad"}, {"id": "after", "depends_on": ["bad"]}, {"id": "ask"}]);
    world.greenrail(&world.graph(json!({"goal": goal, "tasks": tasks}))).exits(3);
    world.greenrail("report").exits(0).stdout
}

fn headings(report: &str) -> Vec<&str> {
    report.lines().filter(|line| !line.is_empty() && !line.starts_with(' ')).collect()
}

#[track_caller]
fn under<'a>(report: &'a str, heading: &str) -> &'a str {
    let section = report.split("\n\n").find(|section| section.starts_with(heading));
    section.unwrap_or_else(|| panic!("no {heading} in:\n{report}"))
}

#[test]
fn the_report_keeps_what_was_verified_apart_from_what_was_claimed() {
    let report = mixed_run("Do it all.");
    let claims = "What agents say (not verified)";
    let order =
        ["Status", "Verified", "Files", claims, "Decided automatically", "Unresolved", "Needs you", "Cost", "Next"];
    assert_eq!(headings(&report).into_iter().filter(|heading| *heading != "Warnings").collect::<Vec<_>>(), order);
    for (heading, part) in [
        ("Verified", "pass  no-bad"),
        (claims, "good A1: It exists."),
        (claims, "good A2: It is fast. (Trust me)"),
        (claims, "good: All is well."),
        ("Decided automatically", "a: Short (step 4, only option)"),
        ("Unresolved", "| bad.txt must go"),
        ("Unresolved", "refs/greenrail/r/bad/3"),
        ("Unresolved", "Blocked by a task that failed: after"),
        ("Needs you", "yes (recommended by the agent)"),
        ("Needs you", "it may destroy data"),
        // The one priced call reported no usage, and so is charged its tier's reserve.
        ("Cost", "$1.00 assumed + unpriced"),
        ("Cost", "bad went from small to large (frontier: escalated from balanced after check_failed)"),
        ("Next", "greenrail answer r d2"),
    ] {
        assert_has(under(&report, heading), part);
    }
    assert!(!under(&report, "Verified").contains("good A") && !report.contains("$0.00"), "{report}");
}

#[test]
fn a_japanese_goal_gets_a_japanese_report_whose_columns_line_up() {
    let report = mixed_run("ログインを直してください");
    let fixed = ["状態", "完了", "自動判断", "未解決", "ユーザー判断が必要"];
    assert_eq!(headings(&report).into_iter().filter(|heading| fixed.contains(heading)).collect::<Vec<_>>(), fixed);
    assert_has(under(&report, "自動判断"), "手順 4、唯一の選択肢");
    let column = |row: &str, cell: &str| {
        let line = under(&report, "状態").lines().find(|line| line.trim_start().starts_with(row)).unwrap();
        line.split_once(cell).unwrap().0.width()
    };
    assert_eq!(
        [column("good", "small"), column("bad", "large"), column("ask", "small")],
        [column("タスク", "モデル"); 3]
    );
}

#[test]
fn every_answer_and_approval_is_listed_with_its_front_end_in_each_format() {
    let english = ["Answers and approvals", "hard gate: it may destroy", "The plan was approved at", "command line"];
    let japanese = ["回答と承認", "ハードゲート: データを失う", "計画を", "コマンドライン"];
    for (goal, words) in [("Tidy up.", english), ("片付けてください", japanese)] {
        let asks = json!({"status": "blocked", "decisions": [{"question": "May I drop table users"}]});
        let world = World::new(&format!("echo x >x; [ $attempt != 1 ] || result '{asks}'"));
        let start = world.graph(json!({"goal": goal, "tasks": [{"id": "x"}]}));
        world.json(&format!("{start} --check true --review-plan"), 3);
        world.json("approve", 3);
        let ending = world.greenrail("answer r d1 'Only after a backup'").exits(0).stdout;

        let report = world.json("report", 0);
        assert_eq!(rows(&report["decisions"], "answer via"), ["Only after a backup command_line"]);
        assert_eq!(rows(&report["approvals"], "approval via"), ["plan command_line"]);
        let files = ["text", "markdown", "html"].map(|it| world.greenrail(&format!("report --format {it}")).stdout);
        for page in files.into_iter().chain([ending]) {
            assert_has_all(&page, &words);
            assert_has_all(&page, &["May I drop table users", "Only after a backup"]);
        }
    }
}

#[test]
fn a_plain_success_is_short_and_weaker_ones_say_so() {
    let world = World::new(r#"echo x >x.txt; spend 0.25"#);
    let start = |id: &str, flags: &str| {
        let start = world.graph(json!({"id": id, "tasks": [{"id": "x"}]}));
        world.greenrail(&format!("{start} {flags}")).exits(0).stdout
    };
    assert_has(start("unchecked", "--unchecked"), "unchecked: verified, unchecked");
    let plain = start("plain", "--check true");
    assert!(plain.lines().count() <= 22, "{plain}");
    assert_has(&plain, "1 call, 110 tokens: $0.25");
    assert!(plain.ends_with("  greenrail land plain\n"), "{plain}");

    world.check("odd", r#"test -e x.txt; test -e "$SHARED/seen" || { touch "$SHARED/seen"; exit 1; }"#);
    assert_has(under(&start("shaky", ""), "Verified"), "flaky, was red on the base");
}

#[test]
fn the_report_of_a_thousand_tasks_fits_a_screen_or_two() {
    let world = World::new("exit 1");
    world.configure("[run]\nattempts = 1");
    let others = (1..1000).map(|number| json!({"id": format!("t{number}"), "depends_on": ["root"]}));
    let tasks: Vec<_> = others.chain([json!({"id": "root"})]).collect();
    let report = world.greenrail(&format!("{} --unchecked", world.graph(json!({"tasks": tasks})))).exits(1).stdout;
    assert!(report.lines().count() < 60, "{report}");
    for part in ["1000 tasks: 1 failed, 999 blocked", "root  failed", "and 980 more"] {
        assert_has(under(&report, "Status"), part);
    }
}

#[test]
fn escape_codes_are_shown_as_text() {
    let world = World::new(
        r#"printf 'said \033[2J \r \302\233 \342\200\256\n'; echo x >"$(printf 'f\033[31m')"
        case $task in
        ask) result '{"status": "blocked", "decisions": [{"question": "q\u001b[2J", "flags": ["high_cost"],
            "options": [{"text": "o\u001b]0;title\u0007"}]}]}';;
        good) result '{"status": "completed", "summary": "s\u001b[2J"}';;
        esac"#,
    );
    world.configure("[run]\nattempts = 1");
    world.check("loud", r"printf 'check \033[2J\n'");
    let tasks =
        json!([{"id": "good"}, {"id": "ask"}, {"id": "stray", "owned_paths": ["docs"]}, {"id": "say", "kind": "text"}]);
    let start = world.graph(json!({"goal": "goal \u{1b}[2J", "tasks": tasks}));
    let preview = format!("{start} --dry-run");
    let reads = ["status", "report", "list", "decisions", "logs", "logs --raw", "status '\u{1b}[2J'", "'--\u{1b}[2J'"];
    for args in [&*preview, &start].into_iter().chain(reads) {
        let ran = world.greenrail(args);
        let printed = ran.stdout + &ran.stderr;
        assert!(
            !printed.contains(|letter: char| letter != '\n' && letter.is_control() || letter == '\u{202e}'),
            "{printed:?}"
        );
        // clap leaves the codes out of the argument that it quotes.
        if !args.starts_with("'--") {
            assert_has(printed, r"\u{1b}[2J");
        }
    }
}
