//! Tests that the report of a Japanese run has no English prose of greenrail's own, whatever has gone wrong.

use crate::world::{World, assert_has_all};
use serde_json::json;

/// What is the same in every language: commands, and the names of files and settings.
const NOT_PROSE: [&str; 3] = ["greenrail", "git", "false"];

/// The places where an English word follows another. Commands and the text in backticks are left out.
fn english_prose(page: &str) -> Vec<String> {
    let is_word = |word: &&str| {
        let word = word.trim_end_matches([',', ';', ':', '.']);
        !word.is_empty() && word.chars().all(|it| it.is_ascii_alphabetic()) && !NOT_PROSE.contains(&word)
    };
    let lines = page.lines().filter(|line| !line.trim_start().starts_with("greenrail "));
    let parts = lines.flat_map(|line| line.split('`').step_by(2)).flat_map(|part| part.split(['(', ')', '[', ']']));
    let has_prose = |part: &&str| part.split(' ').collect::<Vec<_>>().windows(2).any(|pair| pair.iter().all(is_word));
    parts.filter(has_prose).map(str::to_owned).collect()
}

/// The text of an HTML page's body, with a line for each element.
fn text_of(html: &str) -> String {
    let (_, body) = html.split_once("<body").unwrap();
    body.split('<').filter_map(|part| Some(part.split_once('>')?.1)).collect::<Vec<_>>().join("\n")
}

#[track_caller]
fn assert_all_japanese(world: &World, ending: String, parts: &[&str]) {
    let page = |command: &str| world.greenrail(command).exits(0).stdout;
    let markdown = page("report r --format markdown").replace('\\', "");
    let html = text_of(&page("report r --format html"));
    for page in [ending, page("status r"), page("report r"), markdown, html] {
        assert_eq!(english_prose(&page), Vec::<String>::new(), "{page}");
        assert_has_all(&page, parts);
    }
}

#[test]
fn a_red_check_a_failed_set_up_and_a_blocked_landing_are_told_in_japanese() {
    let world = World::new(r#"echo "$attempt" >"$task.txt""#);
    let broken = world.path("broken");
    world.configure(&format!(
        r#"run = {{ attempts = 1 }}
        agents.scripted.credential = "subscription"
        notify = {{ command = ["/bin/false"] }}
        workspace = {{ setup = [["sh", "{}"]] }}"#,
        broken.display()
    ));
    world.check("no-bad", "test ! -e bad.txt || { echo 不要なファイル; exit 1; }");
    world.sh(&format!("echo 'echo 接続できません; exit 7' >'{}'; touch good.txt", broken.display()));
    let start = world.graph(json!({"goal": "ログインを直してください", "tasks": [{"id": "good"}, {"id": "bad"}]}));

    let ending = world.greenrail(&start).exits(3).stdout;
    assert_all_japanese(
        &world,
        ending,
        &["セットアップコマンド", "接続できません", "終了コード 7", "未コミットの変更"],
    );
    world.status_until("r", |run| run["warnings"].to_string().contains("notices: "));
    assert_has_all(world.greenrail("report r").stdout, &["サブスクリプションで利用する", "通知: "]);

    world.sh(&format!("echo : >'{}'", broken.display()));
    let ending = world.greenrail("resume r").exits(1).stdout;
    assert_all_japanese(&world, ending, &["チェック `no-bad` が失敗しました", "不要なファイル", "終了コード 1"]);

    world.greenrail("resume r --skip bad").exits(0);
    let ending = world.greenrail("land r --partial").exits(3).stdout;
    assert_all_japanese(&world, ending, &["上書きされてしまいます", "未追跡"]);

    let json = world.json("report r", 0).to_string();
    assert_has_all(&json, &["would be overwritten", "uncommitted changes stay out", "paid for by your subscription"]);
    assert!(!english_prose(&json).is_empty());
}
