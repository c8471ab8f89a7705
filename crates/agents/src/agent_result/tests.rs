//! Tests for finding and reading an agent's result, including malformed and very large answers.

use super::*;
use greenrail_core::{
    evidence,
    result::{Level, ResultStatus, Severity},
};
use greenrail_messages::Describe;

const DONE: &str = r#"{"status": "completed"}"#;
const FULL: &str = r#"{
  "Status": "Blocked", "summary": "A } and a ``` and a \" in 日本語.", "extra": 1,
  "acceptance": [{ "id": "A1", "met": true, "evidence": "`cargo test`, src/a.rs:1" }, null],
  "issues": [{ "severity": "MAJOR", "text": "Slow." }],
  "decisions": [{ "key": "k", "question": "Q?", "flags": ["High_Cost"], "costUsd": 60, "weeks": null,
                  "options": [{ "id": "a", "risk": "Low", "cost": null }] }],
  "new_tasks": [{ "id": "docs", "dependsOn": [], "status": "X" }]
}"#;

fn done() -> Reported {
    Reported::Result(AgentResult::new(ResultStatus::Completed))
}

fn reason(answer: &str, file: Option<&[u8]>) -> String {
    match read(answer, file) {
        (rest, Reported::Malformed(reason)) if rest == answer => reason.in_english(),
        other => panic!("{answer}: {other:?}"),
    }
}

#[test]
fn a_result_is_bare_fenced_or_at_the_end() {
    for (answer, rest) in [
        (format!("{DONE}\n"), ""),
        (format!("```json\n{DONE}\n```"), ""),
        (format!("Done.\r\n\r\n```\r\n{DONE}\r\n```\r\n"), "Done."),
        (format!("Done. `{DONE}`"), "Done."),
        (format!("Done.\n```json\n{DONE}"), "Done."),
        (format!("Done.\n```json\n{DONE}\n```\nAnything else?"), "Done.\n\nAnything else?"),
        (format!("```\nfn a() {{\n```\n{DONE}"), "```\nfn a() {\n```"),
        (format!("An open {{\"quote {DONE}"), "An open {\"quote"),
        (format!("Not {{\"status\": \"failed\"}} but\n{DONE}"), "Not {\"status\": \"failed\"} but"),
    ] {
        assert_eq!(read(&answer, None), (rest.into(), done()), "{answer}");
    }
}

#[test]
fn other_json_stays_the_answer() {
    for answer in [
        "PASS\n",
        r#"{"mode": "single", "tasks": [{"id": "a", "status": "completed"}]}"#,
        r#"[{"status": "completed"}]"#,
        r#"It returns {"status": "failed"} on error."#,
        "It returns\n```json\n{\"status\": \"ok\"}\n```\nwhen healthy.",
        "```py\nreturn {\"status\": \"failed\", \"error\": e}\n```",
        &format!("For example\n```json\n{DONE}\n```\n{}", "And more. ".repeat(30)),
    ] {
        assert_eq!(read(answer, None), (answer.into(), Reported::Nothing));
    }
}

#[test]
fn nulls_and_letter_case_are_tolerated() {
    let (_, Reported::Result(result)) = read(FULL, None) else { panic!("no result") };
    assert_eq!(
        (result.status, result.acceptance.len(), result.issues[0].severity),
        (ResultStatus::Blocked, 1, Severity::Major)
    );
    let question = &result.decisions[0];
    assert_eq!(
        (&*question.flags[0], question.cost_usd, question.options[0].risk),
        ("high_cost", 60.0, Some(Level::Low))
    );
    assert_eq!(result.new_tasks, [serde_json::json!({"id": "docs", "dependsOn": [], "status": "X"})]);
}

#[test]
fn an_invalid_result_says_what_to_mend() {
    for (answer, expected) in [
        (
            r#"{"status": "done"}"#,
            "`status` in the result is wrong: unknown variant `done`, expected one of `completed`",
        ),
        (r#"{"status": null}"#, "missing field `status`"),
        (r#"{"status": "failed", "issues": [{"severity": "nit", "text": ""}]}"#, "`issues[0].severity`"),
        ("Done.\n```json\n{\"status\": \"completed\",}\n```", "not valid JSON (trailing comma"),
        ("Done.\n{\n \"status\": \"completed\",\n \"acceptance\": [{\"id\": \"A1\"}", "not valid JSON (EOF"),
        ("{'status': 'completed'}", "not valid JSON"),
        (&format!(r#"{{"status": "completed", "summary": "{}"}}"#, "a".repeat(MAX_RESULT_BYTES)), "over 256 KiB"),
    ] {
        assert!(reason(answer, None).contains(expected), "{}", reason(answer, None));
    }
}

#[test]
fn the_result_file_wins_unless_it_is_blank() {
    let utf16: Vec<u8> = format!("\u{feff}{DONE}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read(r#"Hi. {"status": "failed"}"#, Some(&utf16)), ("Hi.".into(), done()));
    assert_eq!(read(DONE, Some(b" \n")), (String::new(), done()));
    assert!(reason("Hi.", Some(b"{}")).contains("missing field `status`"));
    assert!(reason("Hi.", Some(br#"["completed"]"#)).contains("must be a JSON object"));
    assert!(reason("Hi.", Some(&vec![b' '; MAX_RESULT_BYTES + 1])).contains("over 256 KiB"));
}

/// Trying each brace to the end of these would take hours.
#[test]
fn a_result_is_found_after_a_flood_of_openings() {
    for opening in ["{", "{\"a\":", "{\"a\":[\n", "{\"", "{}"] {
        let answer = format!("{}\nDone.\n{DONE}", opening.repeat(100_000));
        assert_eq!(read(&answer, None).1, done(), "{opening}");
    }
}

#[test]
fn mutated_results_are_read_or_refused_and_lose_nothing() {
    const PIECES: [&str; 16] = [
        "{",
        "}",
        "[",
        "]",
        "\"",
        "\\",
        "\n",
        "```",
        "`",
        "null",
        "あ",
        "\"status\":",
        "1e999",
        "\\ud800",
        ",",
        "/../",
    ];
    let iterations = std::env::var("GREENRAIL_FUZZ_ITERATIONS").map_or(2000, |count| count.parse().unwrap());
    let seeds = [FULL.to_owned(), format!("Prose {{ 日本.\n```json\n{FULL}\n```\nBye."), format!("Done. {DONE}")];
    let mut results = 0;
    for seed in 0..iterations {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = seeds[random.usize(..seeds.len())].clone().into_bytes();
        for _ in 0..random.usize(1..5) {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..20));
            match random.u8(..4) {
                0 => drop(bytes.drain(start..end)),
                1 => bytes.insert(start, random.u8(..)),
                2 => bytes.extend_from_within(start..end),
                _ => drop(bytes.splice(start..start, PIECES[random.usize(..PIECES.len())].bytes())),
            }
        }
        let answer = String::from_utf8_lossy(&bytes);
        assert_eq!(read(&format!("{answer}\n\nSo:\n```json\n{DONE}\n```"), None).1, done(), "seed {seed}");
        assert_eq!(read("Hi.", Some(&bytes)).0, "Hi.", "seed {seed}");
        match read(&answer, None) {
            (rest, Reported::Result(result)) => {
                results += 1;
                assert!(rest.len() < answer.len(), "seed {seed}");
                let escapes = |path: &String| path.split('/').any(|part| part.is_empty() || part == "..");
                assert!(!evidence::named_files(&result).iter().any(escapes), "seed {seed}");
                assert_eq!(evidence::compare(&["a".into()], &result, &[], Some(&[answer.to_string()])).len(), 1);
                let again = serde_json::to_string(&result).unwrap();
                assert_eq!(read(&again, None).1, Reported::Result(result), "seed {seed}");
            }
            (rest, Reported::Malformed(reason)) => {
                assert!(rest == answer && reason.in_english().len() < 1200, "seed {seed}")
            }
            (rest, Reported::Nothing) => assert_eq!(rest, answer, "seed {seed}"),
        }
    }
    assert!(results > iterations / 50, "the mutations leave too few results to test");
}
