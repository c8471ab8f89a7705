//! Bad input, and dry runs: nothing is created or called.

use super::*;
use crate::world::{assert_has, write};

/// Runs greenrail, and makes sure that no file in the test's world came or went.
#[track_caller]
fn leaves_no_trace(world: &World, args: &str, code: i32) -> String {
    let everything = || world.sh("find .. -type f -o -type d | sort");
    let before = everything();
    let ran = world.greenrail(args).exits(code);
    assert_eq!(everything(), before, "{args}");
    ran.stdout + &ran.stderr
}

#[test]
fn every_problem_is_told_at_once_with_its_file_and_line() {
    let world = checked(WRITES);
    let graph = r#"{"goal": "Go.", "tasks": [
        {"id": "Bad Id", "requirements": "x"},
        {"id": "a", "requirments": "x"},
        {"id": "b", "requirements": "x", "depends_on": ["c", "nowhere"]},
        {"id": "c", "requirements": "x", "depends_on": ["b"], "role": "wizard"},
        {"id": "d", "requirements": "x", "owned_paths": ["../out"], "checks": ["a | b"]}
    ]}"#;
    write(&world.repo.join("g.json"), graph);
    let in_the_graph = [
        "g.json:2:…Bad Id",
        "g.json:3:…did you mean `requirements`",
        "g.json:4:…nowhere",
        "g.json:…b -> c -> b",
        "g.json:5:…wizard",
        "g.json:6:…../out",
        "g.json:6:…sh -c",
        "…cannot be a run's id",
    ];
    for (configuration, problem) in [
        ("[run]\nparalel = 2", "extra.toml:2:…`parallel`"),
        ("agents.scripted.command = ['no-such-agent']", "…no-such-agent…not found"),
    ] {
        write(&world.repo.join("extra.toml"), configuration);
        let said = leaves_no_trace(&world, "run --graph g.json --config extra.toml --id 'Not This'", 2);
        for problem in in_the_graph.iter().chain([&problem]) {
            assert!(said.lines().any(|line| fits(line, &format!("…{problem}"))), "{problem} is missing from:\n{said}");
        }
    }
}

#[test]
fn what_stands_in_the_way_is_named() {
    let old_git = r"rm ../bin/git; printf '#!/bin/sh\necho git version 2.38.1\n' >../bin/git; chmod +x ../bin/git";
    #[rustfmt::skip]
    let cases = [
        ("rm -rf .git", "", "not in a git checkout"),
        ("rm -rf .git; git init -q", "", "no commit yet"),
        ("git config --global --remove-section user; git config user.useConfigOnly true", "", "user.name"),
        (old_git, "", "2.38.1 is too old"),
        ("rm ../bin/git", "", "git is not on PATH"),
        ("rm ../bin/sh", "", "\"sh\" was not found"),
        ("git branch greenrail/r", "", "greenrail/r is in the way"),
        ("git branch greenrail/r/mine", "", "greenrail/r/mine is in the way"),
        ("git branch greenrail", "", "greenrail is in the way"),
        ("git checkout -q --detach", "--land", "HEAD is detached"),
        ("", "--base nowhere", "names no commit"),
        ("", "--skip-check nothing", "nothing"),
        ("", "--read-only", "is a changeset"),
        ("rm ../r.json", "", "cannot read"),
        ("echo '* filter=lfs' >.gitattributes; git add -A; git commit -qm LFS", "", "git lfs install"),
    ];
    for (change, flags, cause) in cases {
        let world = checked(WRITES);
        let graph = world.graph(json!({"tasks": [{"id": "x"}]}));
        world.sh(change);
        assert_has(leaves_no_trace(&world, &format!("{graph} {flags}"), 2), cause);
    }
}

#[test]
fn an_id_in_use_is_refused_and_its_run_is_left_alone() {
    let world = checked(WRITES);
    let first = run(&world, json!([{"id": "x"}]), 0);
    let refused = run(&world, json!([{"id": "y"}]), 2);
    assert_has(refused["error"]["message"].as_str().unwrap(), "already a run called r");
    assert_eq!((world.json("status r", 0), world.calls().len()), (first, 1));
}

#[test]
fn a_dry_run_shows_the_plan_and_starts_nothing() {
    let world = checked(WRITES);
    world.configure("models.dear = { agent = 'scripted', price = { input = 1, output = 1 } }");
    let fix = json!({"id": "fix", "context_from": ["look"], "checks": ["test -f proof"], "acceptance": ["It works."]});
    let graph = world.graph(json!({"tasks": [{"id": "look", "kind": "text", "tier": "fast"}, fix]}));
    let said = leaves_no_trace(&world, &format!("{graph} --dry-run"), 0);
    for part in ["look", "fix", "dear", "test -f proof", "It works.", "From $0.89"] {
        assert_has(&said, part);
    }
    let plan = world.json(&format!("{graph} --dry-run"), 0);
    assert_ne!(task(&plan, "look")["access"], task(&plan, "fix")["access"]);

    write(
        &world.home.join(".config/greenrail/roles/scribe.md"),
        "---\ndescription: Writes.\ntools: [read, grep]\n---\nWrite.\n",
    );
    let graph = world.graph(json!({"tasks": [{"id": "x", "role": "scribe", "kind": "text"}]}));
    assert_has(world.greenrail(&format!("{graph} --dry-run")).exits(0).stdout, "read, grep");
}

#[test]
fn files_as_people_save_them_give_the_same_plan() {
    type Save<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let world = World::new("");
    let graph = "{\"id\": \"r\", \"goal\": \"直す\",\n\"tasks\": [{\"id\": \"x\", \"tier\": \"fast\", \"requirements\": \"é\"}]}\n";
    let config = "[[checks]]\ncommand = '''\ntest é\n'''\nwhen = \"final\"\n";
    let plan = |save: Save<'_>, code| {
        fs::write(world.path("g.json"), save(graph)).unwrap();
        fs::write(world.path("c.toml"), save(config)).unwrap();
        world.json("run --dry-run --graph ../g.json --config ../c.toml", code)
    };
    let marked = |text: &str| format!("\u{feff}{text}");
    let clean = plan(&|text| text.into(), 0);
    let forms: [Save<'_>; 6] = [
        &|text| marked(text).into(),
        &|text| text.replace('\n', "\r\n").into(),
        &|text| marked(text).encode_utf16().flat_map(u16::to_le_bytes).collect(),
        &|text| marked(text).encode_utf16().flat_map(u16::to_be_bytes).collect(),
        &|text| text.replace("}]}", ",}, /* none */],} // end").into(),
        &|text| text.replace("fast", "Fast").replace("final", "FINAL").into(),
    ];
    for save in forms {
        assert_eq!(plan(save, 0), clean);
    }
    let latin_1 = plan(&|text| text.chars().map(|letter| u8::try_from(letter).unwrap_or(b'?')).collect(), 2);
    assert!(fits(&latin_1.to_string(), "…c.toml:3…UTF-8…g.json:2"), "{latin_1}");
}
