//! Tests of how `init --import` treats the user's files and secrets, trust, and sources that are broken or saved in
//! unusual ways.

use super::{CODEX, LUDI, PI, config, dropped, having};
use crate::world::{World, assert_has, assert_has_all, row, rows, write};
use serde_json::Value;
use std::fs;

const WITH_EXTENSION: &str = "---\nname: helper\nextensions: [/opt/helper.ts]\n---\nHelp.\n";

#[test]
fn nothing_is_written_while_any_file_is_in_the_way_and_force_keeps_each() {
    let world = having(&[PI]);
    let preview = world.greenrail("init --import --dry-run").exits(0).stdout;
    assert_has_all(preview, &["[tiers]", "api-writer.md", "You write the house's APIs.", "Dropped from"]);
    assert_eq!((world.sh("git status --porcelain"), world.state.exists()), (String::new(), false));

    write(&world.repo.join(".greenrail/roles/api-writer.md"), "Mine.");
    assert_has_all(world.greenrail("init --import").exits(2).stderr, &["api-writer.md is there already", "--force"]);
    assert_eq!(world.sh("ls"), "a.txt");
    world.sh("echo '# Mine too.' >greenrail.toml");
    world.json("init --import --force", 0);
    assert_eq!(world.sh("cat greenrail.toml.bak .greenrail/roles/api-writer.md.bak"), "# Mine too.\nMine.");

    world.sh("rm -r .greenrail; mkdir ../elsewhere; ln -s ../elsewhere .greenrail");
    assert_has(world.greenrail("init --import --force").exits(2).stderr, ".greenrail is a link");
    assert_eq!(world.sh("ls ../elsewhere"), "");
}

#[test]
fn no_secret_is_written_or_shown() {
    let mut world = having(&[CODEX, PI]);
    world.env.insert("DEPLOY_TOKEN".into(), "dummy-exported-0123456789".into());
    for (name, body) in [
        ("known", "Sign in with dummy-forge-token-0123456789."),
        ("exported", "Use dummy-exported-0123456789."),
        ("address", "See https://example.com and postgres://me:dummy@db/x."),
    ] {
        let role = world.home.join(format!(".pi/agent/config/pi-subagent/{name}.md"));
        write(&role, &format!("---\nname: {name}\n---\n{body}"));
    }
    let shown = ["init --import --dry-run", "init --import", "--json init --import"].map(|args| {
        let ran = world.greenrail(args).exits(0);
        ran.stdout + &ran.stderr
    });
    assert_has_all(&shown[1], &["export it as GH_TOKEN", "DB_PASSWORD of check 1", "known.md", "may hold a secret"]);
    let all = shown.concat() + &world.sh("cat greenrail.toml .greenrail/roles/*");
    assert!(!all.contains("dummy"), "{all}");
    assert_eq!(world.sh("ls .greenrail/roles"), "api-writer.md\nimplementer.md");

    write(&world.repo.join(".env"), "ORCH_MAX_FIX_CYCLES=\"2\nORCH_GITHUB_TOKEN=dummy\nORCH_LOG_LEVEL=\"info\"\n");
    let refused = world.greenrail("init --import --force").exits(2).stderr;
    assert!(refused.contains(".env:1: ORCH_MAX_FIX_CYCLES: a quote is not closed") && !refused.contains("dummy"));
}

#[test]
fn code_is_trusted_only_if_it_came_from_outside_the_repository() {
    let world = World::bare();
    write(&world.path("mine.md"), &WITH_EXTENSION.replace("name: helper", "name: mine"));
    write(&world.repo.join("config/pi-subagent/cloned.md"), WITH_EXTENSION);
    write(&world.repo.join(".greenrail/roles/scout.md"), "---\nextensions: [x.ts]\n---\n");
    let shown = world.greenrail("init --import . ../mine.md").exits(0).stdout;
    assert_has_all(shown, &["mine.md is trusted with", "helper.md came with the repository", "greenrail trust"]);
    let standings =
        [".greenrail/roles/helper.md false", ".greenrail/roles/mine.md true", ".greenrail/roles/scout.md false"];
    assert_eq!(rows(&world.json("trust --dry-run", 0)["files"], "file trusted"), standings);
}

#[test]
fn imported_prices_and_limits_are_trusted_unless_they_came_with_the_clone() {
    for is_committed in [false, true] {
        let world = World::bare();
        write(&world.repo.join(".env"), "ORCH_MAX_FIX_CYCLES=9\n");
        if is_committed {
            world.commit("");
        }
        assert_eq!(world.json("init --import", 0)["import"]["needs_trust"], is_committed);
        assert_eq!(world.json("trust --dry-run", 0)["files"][0]["trusted"], !is_committed);
    }
}

#[test]
fn with_nothing_to_import_it_says_where_it_looked() {
    let world = World::bare();
    world.sh(
        "echo PORT=80 >.env; mkdir agents empty; echo '# Not a role' >agents/notes.md; echo '{\"a\": 1}' >other.json",
    );
    for (paths, place) in [("", ".pi/agent"), ("empty", "empty"), ("other.json", "other.json")] {
        let refused = world.greenrail(&format!("init --import {paths}")).exits(2).stderr;
        assert_has_all(refused, &["found no settings", place, "give --import"]);
    }
    assert!(!world.repo.join("greenrail.toml").exists());

    write(
        &world.home.join(".pi/agent/ludi-agent-kit/models.local.json"),
        r#"{"backends": {"a": {"provider": "p", "model": "m"}}}"#,
    );
    let init = world.json("init --import", 0);
    assert_eq!(
        (row(&init, "import/models"), dropped(&init)),
        (r#"["a"]"#.into(), ["all of it", "which model does what"].map(String::from).into())
    );
}

#[test]
fn every_problem_is_told_at_once_with_its_file_and_line() {
    let world = World::bare();
    let files = [
        (".env", "A=1\nORCH_MAX_PARALLEL_WORKERS=0\nORCH_CODEX_EFFORT_PLAN=huge\nORCH_CODEX_MODEL_CHEAP=“gpt”"),
        ("verification.json", "[\n{\"name\": \"a\"}]"),
        (
            "policy.json",
            "{\"limits\": {\n\"max_tasks\": \"many\"},\n\"backend_health\": {\"rate_limited_ttl_minutes\": -1}}",
        ),
        ("routing.json", "{\"capabilities\": {\n"),
        ("profiles.json", "{\"profiles\": {\n\"fast\": {\"primary\": {\"thinkingLevel\": \"low\"}}}}"),
        ("climber.md", "---\ndescription: Up.\nname: ../up\n---\nGo."),
        ("plain.md", "Only prose."),
    ];
    for (name, content) in &files {
        write(&world.repo.join(name), content);
    }
    let refused = world.json(&format!("init --import {}", files.map(|(name, _)| name).join(" ")), 2);
    let expected = [
        ".env 2 ORCH_MAX_PARALLEL_WORKERS cannot become run.parallel: 0 is out of range",
        ".env 3 ORCH_CODEX_EFFORT_PLAN: unknown value `huge`",
        ".env 4 ORCH_CODEX_MODEL_CHEAP: this has a curly quote",
        "verification.json 2 this check has no `command`",
        "policy.json 2 limits.max_tasks cannot become limits.made_tasks: expected a whole number",
        "policy.json 3 backend_health.rate_limited_ttl_minutes: `-1m` is out of range",
        "routing.json 1 not valid JSON",
        "profiles.json 2 profiles.fast.primary: this route has no `model`",
        "climber.md 3 name: a role is named after its file",
        "plain.md 1 a role starts with its front matter",
    ];
    let problems = rows(&refused["error"]["problems"], "file line message");
    assert_eq!(problems.len(), expected.len(), "{problems:#?}");
    for (problem, start) in problems.iter().zip(expected) {
        assert!(problem.starts_with(start), "{problem}");
    }
    assert!(!world.repo.join("greenrail.toml").exists() && !world.repo.join(".greenrail").exists());
}

#[test]
fn files_as_people_save_them_give_the_same_import() {
    type Save<'a> = &'a dyn Fn(&str, &str) -> Vec<u8>;
    let world = having(&[CODEX, LUDI, PI]);
    let import = |code| world.json("init --import --dry-run", code);
    let clean = import(0);
    let path = |file: &Value| world.repo.join(file.as_str().unwrap());
    let files = clean["import"]["read"].as_array().unwrap().iter().map(path);
    let files: Vec<_> = files.map(|path| (fs::read_to_string(&path).unwrap(), path)).collect();
    let save_all = |save: Save<'_>| {
        for (text, path) in &files {
            fs::write(path, save(path.extension().and_then(|it| it.to_str()).unwrap_or("env"), text)).unwrap();
        }
    };
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let replaced = |text: &str, pairs: &[(&str, &str)]| {
        pairs.iter().fold(text.to_owned(), |text, (plain, other)| text.replace(plain, other)).into_bytes()
    };
    let forms: [Save<'_>; 7] = [
        &|_, text| windows(text).into(),
        &|_, text| windows(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        &|_, text| windows(text).encode_utf16().flat_map(u16::to_be_bytes).collect(),
        &|kind, text| {
            if kind == "json" { replaced(text, &[("\n}", ", // the end\n}"), ("\n]", ",\n]")]) } else { text.into() }
        },
        &|_, text| {
            let cases = [("ORCH_MAX", "export orch_max"), ("xhigh", "XHigh"), ("\"auto", "\"Auto"), (": fav", ": Fav")];
            replaced(text, &cases)
        },
        &|_, text| {
            let times = [("hours\": 1.5", "hours\": \"1h 30m\""), ("seconds\": 90", "seconds\": \"90s\"")];
            replaced(
                text,
                &[times[0], times[1], ("usd\": 20", "usd\": \"$20\""), ("=0.60", "=$0.60"), ("15000", "15_000")],
            )
        },
        &|_, text| replaced(text, &[("\n  ", "\n\u{a0}\u{a0}"), ("name: ", "name:\u{a0}"), ("=3", "\u{a0}=\u{a0}3")]),
    ];
    for (number, save) in forms.into_iter().enumerate() {
        save_all(save);
        assert_eq!(import(0), clean, "form {number}");
    }
    assert!(config(&clean).contains_key("decisions"));

    save_all(&|_, text| {
        replaced(text, &[("\"version\"", "“version”"), ("modelClass: fav", "modelClass: “fav”"), ("=3", "=“3”")])
    });
    let problems = rows(&import(2)["error"]["problems"], "message");
    assert!(problems.len() == 7 && problems.iter().all(|problem| problem.contains("a curly quote")), "{problems:#?}");
}
