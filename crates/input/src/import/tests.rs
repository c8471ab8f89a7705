//! What holds for any input. Each system's mapping is tested through the binary.

use super::{ImportedSettings, VariableHelpers, import};
use crate::{Problems, SourceFile, config};

const FILES: [(&str, &str); 6] = [
    (".env", "ORCH_MAX_TOKENS_PER_RUN=900000\nORCH_CODEX_MODEL_CHEAP=a\nORCH_CODEX_CACHE_WRITE_MULTIPLIER=2\n"),
    (
        "policy.json",
        r#"{"limits": {"max_tasks": 3}, "agent_runtime": {"max_runtime_ms": 90000, "turn_budgets": {"coder": {"heavy": 9}}}}"#,
    ),
    (
        "routing.json",
        r#"{"capabilities": {"x": {"primary": "a", "fallback": ["b"]}}, "escalation": {"ladders": {"l": ["x"]}}}"#,
    ),
    ("models.json", r#"{"backends": {"a": {"provider": "p", "model": "m", "thinking": "off"}}}"#),
    ("profiles.json", r#"{"profiles": {"fav": {"primary": {"model": "p/m", "thinkingLevel": "max"}}}}"#),
    ("coder.md", "---\nname: coder\ncapability: x\naccess:\n  shell: limited\n---\nCode.\n"),
];

fn imported(files: &[(&str, Vec<u8>)]) -> Result<ImportedSettings, Problems> {
    fn dotenv(text: &str) -> Vec<(usize, &str, &str)> {
        text.lines().filter_map(|line| line.split_once('=')).map(|(name, value)| (0, name, value)).collect()
    }
    let sources: Vec<_> = files.iter().map(|(name, bytes)| SourceFile { name, bytes }).collect();
    import(&sources, VariableHelpers { dotenv, is_secret: &|_, _| false })
}

fn clean() -> Vec<(&'static str, Vec<u8>)> {
    FILES.map(|(name, text)| (name, text.into())).into()
}

#[test]
fn a_limit_that_the_user_changed_is_kept() {
    let ImportedSettings { config: text, dropped, .. } = imported(&clean()).unwrap();
    let extra = Some(SourceFile { name: "greenrail.toml", bytes: text.as_bytes() });
    let loaded = config::load(&config::ConfigSources { extra, ..Default::default() }).unwrap();
    assert_eq!(loaded.config.run.max_tokens, Some(900_000));
    assert_eq!(loaded.config.agents[&greenrail_types::ids::AgentName::new("pi")].timeout.0, 90_000);
    assert_eq!(dropped.iter().map(|it| it.key.as_str()).collect::<Vec<_>>(), ["access.shell"]);
}

#[test]
fn damaged_files_give_a_located_problem_or_a_configuration_that_loads() {
    let mut random = fastrand::Rng::with_seed(12);
    let mut refused = 0;
    let mut taken = 0;
    for _ in 0..300 {
        let mut files = clean();
        let (name, bytes) = &mut files[random.usize(..FILES.len())];
        let name = *name;
        let at = random.usize(..bytes.len());
        match random.choice(b"{}[]\":=,.\n\\0-x \xe3") {
            Some(byte) if random.bool() => bytes[at] = *byte,
            _ => drop(bytes.remove(at)),
        }
        match imported(&files) {
            // A problem must name one of the given files. One that names none was found only when the whole result was
            // loaded.
            Err(problems) => {
                assert!(problems.0.iter().all(|problem| problem.file == name && problem.line.is_some()), "{problems}");
                refused += 1;
            }
            Ok(_) => taken += 1,
        }
    }
    assert!(refused > 50 && taken > 50, "{refused} {taken}");
}
