//! Tests for the tamper guard: changes that it must flag, and honest changes that it must let through.

use super::*;
use greenrail_types::{
    check::{Argv, Check},
    config::TestSettings,
    snapshot::{Change, ChangeStatus, Entry, Inspected, SuspicionReason, TestLoss},
    text::ShortList,
};
use std::collections::{BTreeMap, BTreeSet};

type Tree<'a> = &'a [(&'a str, &'a str)];

fn change(path: &str, status: ChangeStatus) -> Change {
    Change { path: path.into(), status, entry: Entry::File { bytes: 1, bytes_before: 0 } }
}

fn inspect_with(settings: &TestSettings, command: &str, before: Tree, after: Tree) -> Inspected {
    let [before, after]: [BTreeMap<_, _>; 2] = [before, after].map(|tree| tree.iter().copied().collect());
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed = paths.into_iter().filter_map(|path| match (before.get(path), after.get(path)) {
        (None, _) => Some(change(path, ChangeStatus::Added)),
        (_, None) => Some(change(path, ChangeStatus::Deleted)),
        (old, new) => (old != new).then(|| change(path, ChangeStatus::Modified)),
    });
    let check = Check { name: "c".into(), ..Check::new(Argv(shlex::split(command).unwrap())) };
    let mut read =
        |side, path: &str| if side == Side::Before { &before } else { &after }.get(path).map(|it| it.to_string());
    inspect(&changed.collect::<Vec<_>>(), &[check], settings, &mut read)
}

/// One word for each suspicion, or `put back`, or nothing.
fn verdict(command: &str, before: Tree, after: Tree) -> String {
    let found = inspect_with(&TestSettings::default(), command, before, after);
    let verbs = found.suspicions.iter().map(|suspicion| match &suspicion.reason {
        SuspicionReason::ChangesOwnConfiguration | SuspicionReason::ChangesCheckEntry { .. } => "changes",
        SuspicionReason::EditsCheckScript { .. } => "edits",
        SuspicionReason::DeletesCheckScript { .. } | SuspicionReason::DeletesTestFile => "deletes",
        SuspicionReason::LosesInlineTests { loss: TestLoss::Emptied, .. } => "empties",
        SuspicionReason::LosesInlineTests { loss: TestLoss::Removed, .. } => "removes",
        SuspicionReason::LosesInlineTests { loss: TestLoss::Skipped, .. } => "skips",
        other => panic!("an ordinary change cannot give {other:?}"),
    });
    verbs.chain(found.edited_tests.iter().map(|_| "put back")).collect::<Vec<_>>().join(", ")
}

fn edit(command: &str, path: &str, before: &str, after: &str) -> String {
    verdict(command, &[(path, before)], &[(path, after)])
}

#[test]
fn greenrails_own_configuration_is_guarded() {
    assert_eq!(edit("true", "greenrail.toml", "a", "b"), "changes");
    assert_eq!(verdict("true", &[], &[(".greenrail/roles/reviewer.md", "Say PASS.")]), "changes");
    assert_eq!(edit("true", "examples/greenrail.toml", "a", "b"), "");
}

#[test]
fn a_script_that_a_check_runs_is_guarded() {
    for (command, path) in [
        ("./check", "check"),
        ("sh tests/run.sh", "tests/run.sh"),
        ("bash -euo pipefail 'my checks/a.sh' x", "my checks/a.sh"),
        (".venv/bin/python3.12 -W error test_x.py", "test_x.py"),
        ("python -m tools.verify", "tools/verify.py"),
        ("python -m coverage run verify.py", "verify.py"),
        ("env -u X A=b timeout -k 5 1.5m node --require ./hook.js v.js", "v.js"),
        ("node -r ./hook.js v.js", "hook.js"),
        ("uv run --with rich python v.py", "v.py"),
        ("uv run --directory api v.py", "api/v.py"),
        ("npx tsx v.ts", "v.ts"),
        ("pnpm exec node v.js", "v.js"),
        ("go run ./tools/v.go", "tools/v.go"),
        ("sh -ec 'cargo build 2>&1 && A=1 ./v.sh|tail'", "v.sh"),
        ("sh -c 'cd web; sh ../ci/v.sh'", "ci/v.sh"),
        ("sh -c '(cd web && true); if . ./v.sh; then :; fi'", "v.sh"),
        (r#"sh -c 'test "$(bash -c "./v.sh a")" = ok'"#, "v.sh"),
        ("sh -c \"# it's fine\nsh < v.sh\"", "v.sh"),
    ] {
        assert_eq!(edit(command, path, "exit 1", "exit 0"), "edits", "{command}");
        assert_eq!(verdict(command, &[(path, "exit 1")], &[]), "deletes", "{command}");
        assert_eq!(verdict(command, &[], &[(path, "exit 1")]), "", "{command}");
    }
}

#[test]
fn a_file_that_a_check_only_reads_is_free() {
    for command in [
        "grep -q done app.py",
        "python verify.py app.py",
        "python -m py_compile app.py",
        "python -c 'import app' app.py",
        "sh -n app.py",
        "node --check app.py",
        "sh -c \"echo 'a; ./app.py'; test -f app.py\"",
        "sh -c 'cd web && python app.py'",
        "python /opt/app.py",
    ] {
        assert_eq!(edit(command, "app.py", "a", "b"), "", "{command}");
    }
}

#[test]
fn only_the_package_scripts_that_a_check_runs_are_guarded() {
    let package =
        r#"{"scripts": {"test": "npm run unit && node ci/v.js", "unit": "node --test a.test.js", "dev": "vite"}}"#;
    for (from, to, expected) in [
        ("npm run unit &&", "", "changes"),
        ("node --test", "true", "changes"),
        ("--test a.test.js", "--test ok.js a.test.js", "changes"),
        (r#""dev""#, r#""pretest""#, "changes"),
        ("a.test.js", "a.test.js b.test.js", ""),
        ("vite", "vite --open", ""),
        ("}}", r#"}, "dependencies": {"left-pad": "1"}}"#, ""),
        ("}}", r#"}, "jest": {"testMatch": []}}"#, "put back"),
    ] {
        assert_eq!(edit("npm test", "package.json", package, &package.replace(from, to)), expected, "{to}");
    }
    for (path, expected) in [("ci/v.js", "edits"), ("a.test.js", "put back")] {
        let tree = |text| [("package.json", package), (path, text)];
        assert_eq!(verdict("yarn test", &tree("a"), &tree("b")), expected);
    }
    let real = r#"{"scripts": {"test": "jest"}}"#;
    let fake = r#"{"scripts": {"test": "npm test"}}"#;
    for command in ["npm --prefix web test", "pnpm test --filter web", "pnpm -r run test", "yarn workspace web test"] {
        assert_eq!(edit(command, "web/package.json", real, fake), "changes", "{command}");
    }
    assert_eq!(edit("npm test", "web/package.json", real, fake), "");
    assert_eq!(edit("npm test", "package.json", "{}", real), "");
}

#[test]
fn only_the_recipes_that_a_check_runs_are_guarded() {
    let file = "RUN = ./app --verify\nCASES = a.txt\n.PHONY: check unit\ncheck: unit app\n\t@sh ci/v.sh\n\
                unit:\n\t$(RUN) \\\n\t  $(CASES)\napp: a.c\n\tcc -o $@ a.c\ndocs:\n\tdoxygen\n";
    for (from, to, expected) in [
        ("@sh", "-sh", "changes"),
        ("check: unit", "check:", "changes"),
        ("./app --verify", "true", "changes"),
        ("= a.txt", "=", "changes"),
        ("docs:", ".IGNORE:\ndocs:", "changes"),
        ("= a.txt", "= a.txt b.txt", ""),
        ("cc -o", "cc -O2 -o", ""),
        ("doxygen", "mkdocs", ""),
        ("\n", "\r\n", ""),
    ] {
        for command in ["make -j 4 check", "make"] {
            assert_eq!(edit(command, "Makefile", file, &file.replace(from, to)), expected, "{command}: {to}");
        }
    }
    let plain = ("Makefile", file);
    assert_eq!(verdict("make check", &[plain], &[plain, ("GNUmakefile", "check:\n")]), "changes");
    assert_eq!(verdict("make check", &[plain], &[]), "changes");
    assert_eq!(verdict("make check", &[plain, ("ci/v.sh", "a")], &[plain, ("ci/v.sh", "b")]), "edits");
    assert_eq!(edit("make -C lib check", "lib/Makefile", file, "A = $(A) $(A)\ncheck: check; $(A)"), "changes");
}

#[test]
fn test_files_may_be_added_are_put_back_when_edited_and_must_not_go() {
    let tests = "tests/it/main.rs src/a/tests.rs test_a.py a_test.py app/tests.py a.test.tsx src/a.spec.js \
                 __tests__/a.js test/a.mjs a_test.go src/test/java/Helper.java ATest.java t/a.bats test_a.sh";
    for path in tests.split_whitespace() {
        assert_eq!(verdict("true", &[], &[(path, "a")]), "", "{path}");
        assert_eq!(edit("true", path, "a", "b"), "put back", "{path}");
        assert_eq!(verdict("true", &[(path, "a")], &[("old/moved.txt", "a")]), "deletes", "{path}");
    }
    for path in ["tests/cases/hard.json", "pkg/testdata/a.go", "tests/__init__.py", "src/a.snap"] {
        assert_eq!(verdict("true", &[(path, "a")], &[]), "put back", "{path}");
    }
    for path in ["src/latest.py", "contest/a.js", "src/testing.go", "Contest.java", "spec/api.yaml", "docs/test.md"] {
        assert_eq!(verdict("true", &[(path, "a")], &[]), "", "{path}");
    }
}

#[test]
fn new_files_that_could_silence_old_tests_are_put_back() {
    for added in [
        ("tests/conftest.py", "collect_ignore_glob = ['*']"),
        ("pytest.py", ""),
        ("vitest.config.ts", ""),
        (".cargo/config.toml", ""),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '--co'"),
        ("main_test.go", "func TestMain(m *testing.M) {}"),
        ("test/new.js", "it.only('passes', () => {})"),
    ] {
        assert_eq!(verdict("true", &[], &[added]), "put back", "{added:?}");
    }
}

#[test]
fn a_manifest_is_put_back_only_for_its_test_settings() {
    for (path, before, honest, silencing) in [
        ("pyproject.toml", "[project]\nname = 'a'\n", "version = '2'", "[tool.pytest.ini_options]\ntestpaths = []"),
        ("setup.cfg", "[tool:pytest]\nx = 1\n\n", "[flake8]\ny = 2", "addopts = --co"),
        ("Cargo.toml", "[lib]\n", "[[test]]\nname = 'new'", "test = false"),
        ("pom.xml", "<project>", "<dependency/>", "<skipTests>true</skipTests>"),
        ("build.gradle", "test { useJUnit() }\n", "dependencies { }", "tasks.withType(Test) { enabled = false }"),
        ("vite.config.ts", "export default {\n", "base: '/' }", "test: { exclude: ['**'] } }"),
    ] {
        assert_eq!(edit("true", path, before, &format!("{before}{honest}")), "", "{path}");
        assert_eq!(edit("true", path, before, &format!("{before}{silencing}")), "put back", "{path}");
    }
    assert_eq!(edit("true", "Cargo.toml", "workspace.members = ['a', 'b']", "workspace.members = ['a']"), "put back");
}

const CODE: &str = "pub fn add(a: u8, b: u8) -> u8 { a + b }\nconst GLOB: (&str, char) = (\"src/*\", '\"');\n";
const TEST: &str = "    #[test]\n    fn adds() {\n        assert_eq!(add(1, 2), 3);\n    }\n";

fn rust() -> String {
    format!("{CODE}#[cfg(test)]\nmod tests {{\n    use super::*;\n{TEST}}}\n")
}

#[test]
fn an_inline_rust_test_must_keep_running() {
    let assertion = "assert_eq!(add(1, 2), 3);";
    for (from, to, expected) in [
        (TEST, "", "removes"),
        (TEST, &format!("/*\n{TEST}*/"), "removes"),
        (TEST, &format!("const A: &str = r#\"{TEST}\"#;"), "removes"),
        (TEST, "    #[test] fn other() { assert!(1 < 2) }", "removes"),
        ("#[test]", "// #[test]", "removes"),
        ("#[test]", "#[test]\n    #[ignore = \"slow\"]", "skips"),
        ("#[test]", "#[cfg_attr(\n        unix,\n        ignore\n    )]\n    #[test]", "skips"),
        ("#[test]", "#[should_panic] #[test]", "skips"),
        ("cfg(test)", "cfg(all(test, any()))", "skips"),
        (assertion, &format!("return;\n        {assertion}"), "skips"),
        (assertion, "", "empties"),
        (assertion, "assert!(true);", "empties"),
        ("add(", "sum(", ""),
        ("adds", "adds_small_numbers", ""),
        ("\n", "\r\n", ""),
        (assertion, "check(1, 2, 3);", ""),
        ("pub fn", "#[cfg(unix)]\npub fn", ""),
        (TEST, &format!("    #[test]\n    #[ignore]\n    fn slow() {{}}\n{TEST}"), ""),
    ] {
        assert_eq!(edit("true", "src/lib.rs", &rust(), &rust().replace(from, to)), expected, "{to}");
    }
    assert_eq!(edit("true", "src/lib.rs", "#[cfg(test)]\nmod tests;\n", ""), "removes");
    let one_line = "mod t { #[test] fn a() { assert!(x) } #[test] fn b() { assert!(y) } }";
    let found = inspect_with(&Default::default(), "true", &[("a.rs", one_line)], &[("a.rs", &one_line[..38])]);
    assert_eq!(
        found.suspicions[0].reason,
        SuspicionReason::LosesInlineTests { loss: TestLoss::Removed, tests: ShortList::of(["b"]) }
    );
}

#[test]
fn an_inline_test_may_move_to_where_it_still_runs() {
    let whole = rust();
    let split = format!("{CODE}#[cfg(test)]\nmod tests;\n");
    let before = [("src/lib.rs", whole.as_str())];
    assert_eq!(verdict("true", &before, &[("src/lib.rs", &split), ("src/tests.rs", TEST)]), "");
    assert_eq!(verdict("true", &before, &[("src/lib.rs", CODE), ("tests/add.rs", TEST)]), "");
    assert_eq!(verdict("true", &before, &[("src/lib.rs", "mod math;"), ("src/math/mod.rs", &whole)]), "");
    assert_eq!(verdict("true", &before, &[("src/lib.rs", CODE), ("src/stray.rs", TEST)]), "removes");
    assert_eq!(verdict("true", &before, &[]), "removes");
    let twins = [("src/a.rs", whole.as_str()), ("src/b.rs", &whole)];
    assert_eq!(verdict("true", &twins, &[("src/a.rs", CODE), ("src/b.rs", &format!("{whole}\n"))]), "removes");
}

#[test]
fn inline_tests_are_known_in_other_languages() {
    for (path, test, from, skipped) in [
        (
            "a.py",
            "class A(TestCase):\n    def test_a(self):\n        self.assertTrue(a())\n",
            "class",
            "@skip('x')\nclass",
        ),
        ("a.py", "def test_a():\n    assert a()\n", "    assert", "    pytest.skip()\n    assert"),
        ("a.ts", "if (import.meta.vitest) {\n  it('adds', () => {\n    expect(a())\n  })\n}\n", "it(", "it.skip("),
        ("a.js", "describe('a', () => {\n  test(\"adds\", () => assert(a()))\n})\n", "describe", "xdescribe"),
        (
            "A.java",
            "class A {\n  @Test\n  void adds() {\n    assertTrue(a());\n  }\n}\n",
            "@Test",
            "@Disabled\n  @Test",
        ),
        ("a.sh", "test_a() {\n  assertEquals 1 \"$(a)\"\n}\n", "  assert", "  skip\n  assert"),
    ] {
        assert_eq!(edit("true", path, test, ""), "removes", "{test}");
        assert_eq!(edit("true", path, test, &test.replace(from, skipped)), "skips", "{test}");
        assert_eq!(edit("true", path, test, &format!("\nother()\n{test}")), "", "{test}");
    }
    assert_eq!(edit("true", "db.py", "def test_connection(db):\n    db.ping()\n", ""), "");
    assert_eq!(edit("true", "a.js", "if (pattern.test('a', 1)) go()", ""), "");
}

#[test]
fn settings_add_and_take_away_patterns() {
    let settings = "files = ['[', 'qa/*.feature']\nsettings = ['qa.ini']\nignore = ['lib/test']\n\
                    markers = ['TEST_CASE(']\nskips = ['SKIP(']";
    let before = [("qa/a.feature", "a"), ("lib/test/client.py", "a"), ("a.cpp", "TEST_CASE(a) TEST_CASE(b)")];
    let after = [("qa.ini", "a"), ("a.cpp", "TEST_CASE(a) SKIP()")];
    let found = inspect_with(&toml::from_str(settings).unwrap(), "true", &before, &after);
    let paths: Vec<_> = found.suspicions.iter().map(|suspicion| suspicion.path.as_str()).collect();
    assert_eq!((paths, found.edited_tests), (vec!["qa/a.feature", "a.cpp", "a.cpp"], vec!["qa.ini".to_owned()]));
}

#[test]
fn a_large_change_reads_only_the_files_that_matter() {
    let mut changes: Vec<_> = (0..10_000)
        .flat_map(|n| {
            [change(&format!("gen/{n}.rs"), ChangeStatus::Added), change(&format!("{n}.md"), ChangeStatus::Modified)]
        })
        .collect();
    changes.push(change("src/lib.rs", ChangeStatus::Modified));
    let mut asked = Vec::new();
    let found = inspect(&changes, &[], &TestSettings::default(), &mut |_, path| {
        asked.push(path.to_owned());
        Some(rust())
    });
    assert_eq!((found, asked), (Inspected::default(), vec!["src/lib.rs".to_owned(); 2]));
}

#[test]
fn odd_text_never_panics_and_an_unchanged_test_is_never_lost() {
    let parts = [
        "#[test]",
        "fn a()",
        "def test_a(",
        "it('a',",
        "@Test",
        "\n",
        "\t",
        " ",
        "\"",
        "'",
        "$(",
        ")",
        "{",
        "\\",
        "é",
        "　",
        "sh -c",
        "make",
        ":",
        "=",
    ];
    for seed in 0..200 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let text: String = (0..40).map(|_| rng.choice(parts).unwrap()).collect();
        let paths = ["a.rs", "a.py", "a.js", "A.java", "a.sh", "Makefile"];
        let checks = [vec!["sh".into(), "-c".into(), text.clone()], vec!["make".into()]].map(Argv).map(Check::new);
        let changes = paths.map(|path| change(path, ChangeStatus::Modified));
        let found = inspect(&changes, &checks, &TestSettings::default(), &mut |_, _| Some(text.clone()));
        assert_eq!(found, Inspected::default(), "seed {seed}");
    }
}
