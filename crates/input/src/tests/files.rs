//! Tests for parsing: encodings and syntax as people really save them, and broken or oversized files.

use super::*;
use crate::{MAX_BYTES, config_schema, graph_schema};
use serde_json::json;

const JSON: &str = "{\n\"goal\": \"直す\",\n\"tasks\": [{\"id\": \"a\", \"requirements\": \"One.\\nTwo.\"}]\n}\n";
const TOML: &str = "goal = \"直す\"\n[[tasks]]\nid = \"a\"\nrequirements = \"\"\"\nOne.\nTwo.\"\"\"\n";

#[test]
fn every_way_of_saving_gives_the_same_graph() {
    let clean = graph_of("g.json", JSON).unwrap();
    for (name, text) in [("g.json", JSON), ("g.toml", TOML), ("stdin", JSON), ("stdin", TOML), ("G.JSON", JSON)] {
        let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let little = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes().to_vec(), marked.into_bytes(), little, big] {
            assert_eq!(graph_of(name, bytes).unwrap(), clean);
        }
    }
    let loose = r#"// mine
        {"$schema": "s.json", "goal": "直す", /* one */ "id": null, "order": "Ready",
         "tasks": [{"id": "a", "tier": "Balanced", "role": "Implementer", "requirements": "One.\nTwo.",},],}"#;
    assert_eq!(graph_of("stdin", loose).unwrap(), clean);
}

#[test]
fn another_encoding_is_named_with_its_line() {
    assert_problems(graph_of("g.toml", b"# a\ngoal = \"caf\xe9\""), &[(2, "save the file as UTF-8")]);
    let unmarked: Vec<_> = JSON.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_problems(graph_of("g.json", unmarked), &[(1, "save the file as UTF-8")]);
}

#[test]
fn bad_syntax_is_named_with_its_line() {
    assert_problems(graph_of("g.json", "{\n\"goal\": \"g\",\n\"tasks\": [}"), &[(3, "not valid JSON")]);
    assert_problems(user_config("[run]\nparallel = \nattempts = 2\nplanner = single"), &[(2, "TOML"), (4, "TOML")]);
    assert_problems(graph_of("g.json", "[]"), &[(1, "expected a table of keys and values, found a list")]);
    assert_problems(graph_of("g.json", ""), &[(1, "no `goal`"), (1, "no `tasks`")]);
}

#[test]
fn a_character_that_only_looks_plain_is_named() {
    for (text, cause) in [
        ("[run]\nparallel\u{a0}= 2", "a no-break space (U+00A0)"),
        ("[run]\nparallel =\u{a0}2", "a no-break space"),
        ("[run]\n\u{a0}\u{a0}parallel = 2", "a no-break space"),
        ("[run]\nparallel = 2\u{202f}", "a no-break space (U+202F)"),
        ("[run]\nparallel =\u{3000}2", "a wide or narrow space"),
        ("[run]\n\u{200b}parallel = 2", "an invisible character"),
        ("[run]\nplanner = “single”", "a curly quote (U+201C)"),
        ("[run]\nplanner = \"single”", "a curly quote (U+201D)"),
        ("[run]\nplanner = \"sin\u{200b}gle\"", "(with an invisible character)"),
        ("[[checks]]\ncommand = 'cargo\u{a0}test'", "a no-break space"),
        ("[[checks]]\ncommand = 'pytest -k “a or b”'", "a curly quote"),
        ("[[checks]]\ncommand = 'cargo test –all'", "a long dash"),
    ] {
        assert_problems(user_config(text), &[(2, cause)]);
    }
    assert_problems(graph_of("g.json", "{\n“goal”: \"g\"}"), &[(2, "a curly quote")]);
    assert_eq!(graph_of("g.json", JSON.replace(": ", ":\u{a0}")), graph_of("g.json", JSON));

    let meant = user_config("[[checks]]\ncommand = \"grep '“a\u{a0}b”' f\"").unwrap();
    assert_eq!(meant.config.checks[0].command.0, ["grep", "“a\u{a0}b”", "f"]);
}

#[test]
fn values_as_people_type_them_give_the_same_configuration() {
    let with = |time, money, size| {
        let run = format!("run = {{ timeout = {time}, max_cost_usd = {money} }}");
        user_config(&format!("{run}\npool.max_size = {size}\ndecisions.high_cost_usd = {money}")).unwrap()
    };
    let clean = with("5400", "5", "2_000_000");
    assert_eq!(with("'1h 30m'", "'$5'", "'2 MB'"), clean);
    assert_eq!(with("'1H\u{a0}30M'", "'$\u{a0}5.00'", "'2\u{a0}mb'"), clean);
    assert_eq!(with("'5400s'", "5.0", "'2MB'"), clean);
    assert_problems(user_config("[run]\ntimeout = 90s\nmax_cost_usd = $5"), &[(2, "in quotes"), (3, "in quotes")]);
    assert_problems(graph_of("g.json", "{\"timeout\": 90s}"), &[(1, "in quotes")]);
    assert_problems(user_config("[run]\nparallel = '2'\nAttempts = 2"), &[(2, "quotes away"), (3, "mean `attempts`")]);
    assert_problems(graph_of("g.json", format!("```json\n{JSON}```")), &[(1, "Markdown fence")]);
}

#[test]
fn duplicate_keys_do_not_hide_other_problems() {
    let json = "{\"goal\": \"a\",\n\"goal\": \"b\",\n\"tasks\": [{\"id\": \"a\", \"requirements\": \"r\",
        \"depends_on\": [],\n\"dependsOn\": [],\n\"risk\": 3}]}";
    assert_problems(graph_of("g.json", json), &[(2, "duplicate key `goal`"), (5, "given twice"), (6, "one of these")]);
    let toml = "[run]\nparallel = 1\nparallel = 2\nattempts = 0";
    assert_problems(user_config(toml), &[(3, "duplicate key `parallel`"), (4, "out of range")]);
}

#[test]
fn problems_are_capped_and_say_so() {
    let tasks: Vec<_> = (0..500).map(|n| json!({"id": format!("t{n}"), "requirements": n})).collect();
    let problems = graph_of("g.json", json!({"goal": "g", "tasks": tasks}).to_string()).unwrap_err().0;
    assert_eq!(problems.len(), 101);
    assert_eq!(problems[0].to_string(), "g.json:1: tasks[0].requirements: expected text in quotes, found 0");
    assert!(problems[100].to_string().starts_with("g.json: stopped after 100 problems"));
}

#[test]
fn what_is_past_a_limit_is_refused() {
    let refusal = |bytes: String| graph_of("g.json", bytes).unwrap_err().to_string();
    assert!(refusal(" ".repeat(MAX_BYTES + 1)).contains("limit of 16 MiB"));
    assert!(refusal(json!({"tasks": vec![0; 10_001]}).to_string()).contains("10001 tasks are over the limit"));
    let blown_up = json!({"defaults": {"acceptance": ["x".repeat(20_000)]}, "tasks": vec![0; 1000]});
    assert!(refusal(blown_up.to_string()).contains("`defaults` copied into each task"));
}

#[test]
fn deep_nesting_is_a_problem_and_no_overflow() {
    let dotted = ["k"; 78].join(".");
    let files = [
        ("g.json", format!("{{\"goal\": {}", "[".repeat(100_000))),
        ("g.json", format!("{{\"goal\": {}{}}}", "[".repeat(500), "]".repeat(500))),
        ("g.toml", format!("goal = {}{}", "[".repeat(100_000), "]".repeat(100_000))),
        ("g.toml", format!("{} = 1", ["k"; 50_000].join("."))),
        ("g.toml", format!("goal = {}1{}", format!("{{{dotted} = ").repeat(78), "}".repeat(78))),
    ];
    for (name, text) in files {
        let message = graph_of(name, text).unwrap_err().to_string();
        assert!(["nest", "recurs"].iter().any(|word| message.contains(word)), "{message}");
    }
}

#[test]
fn a_users_text_cannot_steer_the_terminal() {
    let message = graph_of("g.json", r#"{"goal": "g", "\u001b[2J\n": 1, "id": "\u202e"}"#).unwrap_err().to_string();
    assert!(message.contains(r"`\u{1b}[2J\n`") && !message.contains(['\u{1b}', '\u{202e}']), "{message}");
}

#[test]
fn damaged_files_never_panic_and_always_give_a_reason() {
    let mut random = fastrand::Rng::with_seed(7);
    for round in 0..600 {
        let clean = [super::graph::EXAMPLE, TOML, super::config::EXAMPLE][round % 3];
        let mut bytes = clean.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            match random.choice(b"{}[]\"'=,.\n\\0-x \xe3") {
                Some(byte) if random.bool() => bytes[at] = *byte,
                _ => drop(bytes.remove(at)),
            }
        }
        let source = SourceFile { name: "file", bytes: &bytes };
        let problems = match round % 3 {
            2 => load(&ConfigSources { user: Some(source), ..ConfigSources::default() }).err(),
            _ => read(source, &GraphContext { roles: &roles(), config: None, unchecked: true }).err(),
        };
        let is_located = |problems: Problems| !problems.0.is_empty() && problems.0.iter().all(|p| p.line.is_some());
        assert!(problems.is_none_or(is_located), "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn schemas_require_and_forbid_what_the_reader_does() {
    let graph = graph_schema();
    assert_eq!(graph["required"], json!(["goal", "tasks"]));
    let task = &graph["$defs"]["Task"];
    assert_eq!(task["required"], json!(["id", "requirements"]));
    assert_eq!(task["additionalProperties"], false);
    assert_eq!(task["properties"]["dependsOn"]["type"], "array");
    assert_eq!(graph["$defs"]["CheckTable"]["required"], json!(["command"]));
    assert!(graph["$defs"]["CheckTable"]["properties"]["timeout_seconds"].is_object());
    let config = config_schema();
    assert_eq!(config["additionalProperties"], false);
    assert_eq!(config["$defs"]["Price"]["required"], json!(["input", "output"]));
    assert!(config["$defs"]["Turns"]["properties"]["extension"].is_object());
}
