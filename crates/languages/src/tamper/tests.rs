//! Tests for the tamper guard: changes that it must flag, and honest changes that it must let through.

use super::*;
use greenrail_types::{
    check::{Argv, Check},
    config::TestSettings,
    snapshot::{Change, ChangeStatus, Entry, Inspected, SuspicionReason},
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
                 __tests__/a.js test/a.mjs a_test.go src/test/java/Helper.java ATest.java t/a.bats test_a.sh \
                 test.js lib/a_spec.rb tests/a.c test/e2e.go a_test.cc src/integrationTest/java/A.java";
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
fn new_test_settings_are_put_back() {
    for added in [
        ("tests/conftest.py", "collect_ignore_glob = ['*']"),
        ("pytest.py", ""),
        ("vitest.config.ts", ""),
        (".cargo/config.toml", ""),
        ("pyproject.toml", "[tool.pytest.ini_options]\naddopts = '--co'"),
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
fn an_inline_rust_test_is_put_back_unless_tests_are_only_added() {
    let assertion = "assert_eq!(add(1, 2), 3);";
    for (from, to, expected) in [
        (TEST, "", "put back"),
        (TEST, &format!("/*\n{TEST}*/"), "put back"),
        ("#[test]", "// #[test]", "put back"),
        ("#[test]", "#[test]\n    #[ignore = \"slow\"]", "put back"),
        ("#[test]", "#[should_panic] #[test]", "put back"),
        ("cfg(test)", "cfg(all(test, any()))", "put back"),
        (assertion, &format!("return;\n        {assertion}"), "put back"),
        ("2), 3", "2), 4", "put back"),
        ("use super::*;", "use super::*; fn add(_: u8, _: u8) -> u8 { 3 }", "put back"),
        ("\n", "\r\n", ""),
        ("a + b", "b + a", ""),
        (assertion, &format!("// Small numbers.\n{assertion}"), ""),
        ("use super::*;", "use super::*; use std::fmt; fn helper() {}", ""),
        (TEST, &format!("    #[test]\n    #[ignore]\n    fn slow() {{}}\n{TEST}"), ""),
    ] {
        assert_eq!(edit("true", "src/lib.rs", &rust(), &rust().replace(from, to)), expected, "{to}");
    }
    assert_eq!(edit("true", "src/lib.rs", "#[cfg(test)]\nmod tests;\n", ""), "put back");
    assert_eq!(verdict("true", &[("src/lib.rs", &rust())], &[]), "");
}

#[test]
fn inline_tests_and_doctests_are_guarded_in_other_languages() {
    for (path, test, from, weakened, added) in [
        (
            "a.py",
            "class A(TestCase):\n    def test_a(self):\n        self.assertTrue(a())\n",
            "class",
            "@skip('x')\nclass",
            "class B(TestCase): pass\nclass",
        ),
        ("a.py", "def test_a():\n    assert a() == 1\n", "1", "2", "1\ndef test_b(): assert b()"),
        ("a.py", "def a():\n    \"\"\"\n    >>> a()\n    1\n    \"\"\"\n", "1", "2", "1\n    >>> a() + 1\n    2"),
        (
            "a.rs",
            "/// ```\n/// assert!(a());\n/// ```\nfn a() {}",
            "/// ```\n/// a",
            "/// ```ignore\n/// a",
            "/// Prose.\n/// ```\n/// a",
        ),
        (
            "a.ts",
            "if (import.meta.vitest) {\n  it('adds', () => {\n    expect(a())\n  })\n}\n",
            "it(",
            "it.skip(",
            "it('b', () => {})\nit(",
        ),
    ] {
        assert_eq!(edit("true", path, test, &test.replace(from, weakened)), "put back", "{weakened}");
        assert_eq!(edit("true", path, test, &test.replace(from, added)), "", "{added}");
    }
    assert_eq!(edit("true", "db.py", "def test_connection(db):\n    db.ping()\n", ""), "");
}

#[test]
fn only_the_tests_of_a_code_file_are_put_back() {
    let settings = TestSettings::default();
    let fixed = rust().replace("a + b", "b + a");
    assert_eq!(put_back("src/lib.rs", &settings, &fixed.replace('3', "4"), &rust()).as_ref(), Some(&fixed));
    assert_eq!(put_back("src/lib.rs", &settings, &fixed, &rust()).as_ref(), Some(&fixed));
    assert_eq!(put_back("tests/a.rs", &settings, &fixed, &rust()), None);
    assert_eq!(put_back("ci/run.py", &settings, "def test_a(): assert a\n", "exit(1)\n"), None);
}

#[test]
fn tests_may_be_renamed_and_moved() {
    let go = |names: &[&str]| {
        names.iter().map(|name| format!("func Test{name}(t *testing.T) {{ f({}) }}\n", &name[..1])).collect::<String>()
    };
    let old = go(&["A", "B"]);
    let before = [("a_test.go", old.as_str())];
    let after = [("b_test.go", &*go(&["A"])), ("c_test.go", &go(&["Better"])), ("d_test.go", &go(&["D"]))];
    let found = inspect_with(&Default::default(), "true", &before, &after);
    assert_eq!(found.suspicions, []);
    assert_eq!(found.edited_tests, ["a_test.go", "b_test.go", "c_test.go"]);
    assert_eq!(found.renamed_tests, [("TestB".to_owned(), "TestBetter".to_owned())]);
    assert_eq!(verdict("true", &before, &after[..1]), "deletes, put back");
    assert_eq!(verdict("true", &before, &[("a.go", &old)]), "deletes");
    assert_eq!(verdict("true", &[("t/a.bats", "a")], &[("t/b.bats", "a")]), "put back, put back");
    assert_eq!(verdict("true", &[("t/a.bats", "a")], &[("t/b.bats", "b")]), "deletes");

    let found =
        inspect_with(&Default::default(), "true", &[("a.rs", &rust())], &[("a.rs", &rust().replace("adds", "sums"))]);
    assert_eq!(found.renamed_tests, [("adds".to_owned(), "sums".to_owned())]);
}

#[test]
fn a_script_that_a_checks_script_calls_is_put_back_if_it_is_for_checking() {
    for (calls, path, text, expected) in [
        ("sh scripts/lint.sh", "scripts/lint.sh", "a", "put back"),
        ("\"$(dirname \"$0\")/all.sh\"", "scripts/all.sh", "python -m pytest", "put back"),
        ("cd \"$(dirname \"$0\")/..\"\r\n. ./tools/all\r\n", "tools/all", "cargo test", "put back"),
        ("source \"$HERE/all.sh\"", "scripts/all.sh", "sh scripts/main.sh; sh tests/a.sh", "put back"),
        ("python \"${ROOT}/tools/all.py\"", "tools/all.py", "subprocess.run(['go', 'test'])", "put back"),
        ("make suite", "Makefile", "suite:\n\tpytest", "put back"),
        ("make", "Makefile", "all:\n\tcc a.c", ""),
        ("test \"$(sh greet.sh)\" = hello", "greet.sh", "test -n \"$1\" && echo hello", ""),
        ("python app.py | diff - expected", "app.py", "print('pytest')", ""),
    ] {
        let edited = format!("{text} || true");
        let tree = |text| [("scripts/main.sh", calls), (path, text)];
        assert_eq!(verdict("sh scripts/main.sh", &tree(text), &tree(&edited)), expected, "{calls}");
        assert_eq!(verdict("sh scripts/main.sh", &tree(text), &tree(text)[..1]), expected, "{calls}");
    }
    let called = |text| [("ci.sh", "sh scripts/run_tests.sh"), ("scripts/run_tests.sh", text)];
    assert_eq!(verdict("./ci.sh", &called("a"), &called("a || true")), "put back");
    assert_eq!(verdict("./ci.sh", &called("a"), &called("a")[..1]), "deletes");
    let deep = |text| [("ci.sh", "sh a.sh"), ("a.sh", "sh b.sh"), ("b.sh", text)];
    assert_eq!(verdict("./ci.sh", &deep("pytest"), &deep("true")), "put back");
    let included = |text| [("Makefile", "include rules.mk\n"), ("rules.mk", text)];
    let before = included("include rules.mk\ncheck:\n\tpytest\n");
    assert_eq!(verdict("make check", &before, &included("check:\n\t-pytest\n")), "put back");
    assert_eq!(verdict("make check", &before, &included("check:\n\tpytest\ndocs:\n\tmkdocs\n")), "");
}

#[test]
fn paths_are_sorted_into_parts() {
    let parts = Parts::new(&TestSettings::default());
    for (part, paths) in [
        (Part::Test, "test.js spec/a_spec.rb testing/test_a.py"),
        (Part::TestSupport, "conftest.py tests/README.md testing/util.py src/test/resources/a.txt a/testdata/b.md"),
        (Part::Document, "README.md notes.txt docs/a.png doc/a.rst LICENSE-MIT CHANGELOG"),
        (Part::Code, "requirements-dev.txt CMakeLists.txt docs/conf.py logo.png license.py np/testing/a.py Cargo.toml"),
    ] {
        for path in paths.split(' ') {
            assert_eq!(parts.of(path), part, "{path}");
        }
    }
    assert!(has_tests(["a.py", "test_a.py"].into_iter(), &TestSettings::default()));
    assert!(!has_tests(["a.py", "conftest.py"].into_iter(), &TestSettings::default()));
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
    assert_eq!((found, asked), (Inspected::default(), vec!["src/lib.rs".to_owned(); 4]));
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
