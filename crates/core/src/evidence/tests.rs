use super::{CriterionState::*, *};
use crate::result::ResultStatus;

fn result(claims: &[(&str, bool, &str)]) -> AgentResult {
    let claim = |&(id, met, evidence): &(&str, bool, &str)| Claim { id: id.into(), met, evidence: evidence.into() };
    AgentResult { acceptance: claims.iter().map(claim).collect(), ..AgentResult::new(ResultStatus::Completed) }
}

fn stands(evidence: &str, commands: Option<&[&str]>) -> CriterionState {
    let commands: Option<Vec<String>> = commands.map(|lines| lines.iter().map(|line| line.to_string()).collect());
    let result = result(&[("A1", true, evidence)]);
    compare(&["It works.".into()], &result, &["src/gone.rs".into()], commands.as_deref()).remove(0).state
}

#[test]
fn finds_paths() {
    for (evidence, path) in [
        ("see src/a.rs:12.", "src/a.rs"),
        ("In `./src/a.rs`, and src/a.rs.", "src/a.rs"),
        ("(tests/test_a.py::test_b)", "tests/test_a.py"),
        ("[the job](.github/workflows/ci.yml#L3)", ".github/workflows/ci.yml"),
        ("テストはsrc/a.test.tsに追加した。", "src/a.test.ts"),
    ] {
        assert_eq!(named_files(&result(&[("A1", true, evidence)])), [path], "{evidence}");
    }
}

#[test]
fn leaves_alone_what_may_not_be_a_path() {
    let prose = "std::fs e.g. and/or https://example.com/a/b.html?f=c/d.js example.com/a.html a.b() HTTP/1.1 req/res.body \
        React/Next.js /etc/a.conf ../a/b.rs a/../../b.rs ~/a/b.toml $HOME/a.txt src/*.rs src/{a,b}/c.rs a.rs/b.rs \
        @scope/a.js localhost:3000/a.js req/res.json() auth.rs 3/4 設計doc/a.md app/[id]/page.tsx src/.../a.rs";
    assert_eq!(named_files(&result(&[("A1", true, prose)])), [""; 0]);
}

#[test]
fn a_file_may_be_named_from_its_package() {
    let named = ["src/lib.rs", "rc/lib.rs", "notes/a.md"].map(String::from);
    assert_eq!(not_among(&named, ["crates/a/src/lib.rs", "my notes/a.md"]), ["rc/lib.rs"]);
}

#[test]
fn every_criterion_needs_a_claim_with_evidence() {
    let result = result(&[(" a1", true, "yes"), ("A3", true, "yes"), ("A3", false, "no"), ("A4", true, " ")]);
    let findings = compare(&["a", "b", "c", "d"].map(String::from), &result, &[], None);
    assert_eq!(
        findings.iter().map(|finding| finding.state.clone()).collect::<Vec<_>>(),
        [Claimed, Unmet(UnmetReason::NotMentioned), Unmet(UnmetReason::Admitted), Unmet(UnmetReason::NoEvidence)]
    );
    assert_eq!([&findings[2].id, &findings[2].criterion, &findings[2].evidence], ["A3", "c", "no"]);
}

#[test]
fn files_are_held_against_the_tree() {
    assert_eq!(stands("src/a.rs:3", None), Confirmed);
    let unmet = Unmet(UnmetReason::FileIsMissing { path: "src/gone.rs".into() });
    assert_eq!(stands("src/a.rs and src/gone.rs", None), unmet);
}

#[test]
fn commands_are_held_against_those_seen() {
    let seen: &[&str] = &[
        "/bin/bash -lc 'cd app && RUST_LOG=1 cargo test -q -p auth 2>&1 | tail'",
        ".venv/bin/python3 -m pytest ./tests/",
        "npm test",
        "echo cargo clippy",
    ];
    for evidence in [
        "`cargo test -p auth` passes",
        "cargo test passes",
        "`cargo test 2>&1`",
        "`pytest tests`",
        "I ran pytest",
        "`$ npm run test`",
    ] {
        assert_eq!(stands(evidence, Some(seen)), Confirmed, "{evidence}");
    }
    for evidence in ["`cargo test billing`", "cargo clippy is clean", "`npm test && npm run lint`", "ran go test"] {
        assert!(matches!(stands(evidence, Some(seen)), Unmet(UnmetReason::CommandWasNotRun { .. })), "{evidence}");
    }
    for evidence in ["I make test data with a pytest fixture", "`node = 3`, `parse(x)` and `git`"] {
        assert_eq!(stands(evidence, Some(seen)), Claimed, "{evidence}");
    }
    assert_eq!(stands("src/a.rs; `cargo test` passes", None), Claimed);
}
