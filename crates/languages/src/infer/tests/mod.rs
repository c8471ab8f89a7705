//! Tests for inference, on small repositories given as lists of files.

mod ci;
mod projects;

use super::*;
use greenrail_types::check::{Argv, Check};

const PYTEST: &str = "def test_a():\n    assert 1";
const UNITTEST: &str = "class A(unittest.TestCase):\n    def test_a(self): pass";
const PIP: &str = "python3 -m venv .venv; .venv/bin/python -m pip install --quiet --disable-pip-version-check";

fn inferred(files: &[(&str, &str)]) -> Inferred {
    let paths: Vec<_> = files.iter().map(|(path, _)| path.to_string()).collect();
    let read = |path: &str| files.iter().find(|(name, _)| *name == path).map(|(_, text)| text.to_string());
    infer(&Sources { files: &paths, read: &read, has_program: &|_| true, started_in: None })
}

/// `expected` is the set-up and then the checks. An optional check has a `?`, and a folder is in brackets.
#[track_caller]
fn check(files: &[(&str, &str)], expected: &str) {
    let found = inferred(files);
    let line = |command: &Argv, cwd: &Option<String>| {
        cwd.as_ref().map(|cwd| format!("[{cwd}] ")).unwrap_or_default() + &command.0.join(" ")
    };
    let setup = found.setup.iter().map(|step| line(&step.command, &step.cwd));
    let mark = |check: &Check| if check.is_optional() { "?" } else { "" };
    let checks = found.checks.iter().map(|check| format!("{}{}", mark(check), line(&check.command, &check.cwd)));
    assert_eq!(setup.chain(checks).collect::<Vec<_>>().join("; "), expected);
}

#[test]
fn compiled_languages_are_tested_by_their_build_tools() {
    check(&[("Cargo.toml", "[package]"), ("tools/test_a.py", PYTEST)], "cargo test");
    check(
        &[("Cargo.toml", "\u{feff}[workspace]\r\n"), ("go.mod", "")],
        "sh -c cargo fetch || true; cargo test --workspace; go test ./...",
    );
    check(&[("go.work", "use (\n\t./a\n\t// ./b\n)"), ("a/go.mod", ""), ("b/go.mod", "")], "go test ./a/...");
    check(&[("pom.xml", "")], "mvn --batch-mode test");
    check(&[("pom.xml", ""), ("mvnw", "")], "bash mvnw --batch-mode test");
    check(&[("build.gradle.kts", ""), ("gradlew", "")], "bash gradlew --no-daemon test");
}

#[test]
fn the_lockfile_chooses_the_package_manager() {
    let package = ("package.json", r#"{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}"#);
    check(&[package], "npm install --no-package-lock --no-audit --no-fund; npm test");
    check(&[package, ("package-lock.json", "")], "npm ci --no-audit --no-fund; npm test");
    check(&[package, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile; pnpm test");
    check(&[package, ("yarn.lock", "")], "yarn install --frozen-lockfile; yarn test");
    check(&[package, ("yarn.lock", ""), (".yarnrc.yml", "")], "yarn install --immutable; yarn test");
    let declared = package.1.replacen('{', r#"{"packageManager": "npm@11.0.0", "#, 1);
    check(
        &[("package.json", &declared), ("yarn.lock", ""), ("package-lock.json", "")],
        "npm ci --no-audit --no-fund; npm test",
    );
    assert_eq!(inferred(&[package]).checks[0].env["CI"], "true");
}

#[test]
fn a_placeholder_or_a_watcher_is_no_check() {
    for (scripts, expected) in [
        (r#""test": "echo \"Error: no test specified\" && exit 1""#, ""),
        (r#""test": "exit 0""#, ""),
        (r#""test": "jest --watchAll""#, ""),
        (r#""test": "ng test""#, ""),
        (r#""test": "jest --watch", "test:ci": "jest --ci""#, "npm run test:ci"),
        (r#""test": "echo go && jest --watchAll=false""#, "npm test"),
        ("not JSON", ""),
    ] {
        check(&[("package.json", &format!("{{\"scripts\": {{{scripts}}}}}"))], expected);
    }
    let member = ("a/package.json", r#"{"scripts": {"test": "node --test"}}"#);
    let root = [("package.json", "{}"), ("pnpm-workspace.yaml", ""), ("pnpm-lock.yaml", ""), member];
    check(&root, "pnpm install --frozen-lockfile; pnpm --recursive test");
}

#[test]
fn python_gets_a_venv_with_its_own_code_and_what_tests_need() {
    let test = ("tests/test_a.py", PYTEST);
    let pytest = |wanted: &str| format!("{PIP} {wanted}; .venv/bin/python -m pytest");
    let app =
        "[project]\ndependencies = ['rich>=1', '--bad']\noptional-dependencies = { test = ['mock'], gpu = ['x'] }\n";
    check(&[("pyproject.toml", app), test], &pytest("rich>=1 mock pytest"));
    check(&[("pyproject.toml", &format!("{app}[build-system]")), test], &pytest("-e .[test] pytest"));
    check(&[("pyproject.toml", "[dependency-groups]\ndev = ['pytest', {include-group = 'a'}]")], &pytest("pytest"));
    check(&[("setup.py", "setup(extras_require={'dev': []})"), test], &pytest("-e .[dev] pytest"));
    let files = [("requirements.txt", ""), ("requirements-dev.txt", ""), ("docs/requirements.txt", ""), test];
    check(&files, &pytest("-r requirements.txt -r requirements-dev.txt pytest"));
    check(
        &[("pyproject.toml", app), ("uv.lock", ""), test],
        "uv sync --frozen --extra test; uv pip install --python .venv pytest; .venv/bin/python -m pytest",
    );
    assert_eq!(inferred(&[("src/a.py", ""), test]).env["PYTHONPATH"], "src");
    check(&[("pyproject.toml", "[tool.ruff]"), ("test_data.py", "ROWS = []")], "");
}

#[test]
fn unittest_is_used_only_where_it_finds_every_test() {
    let test = ("tests/test_a.py", UNITTEST);
    check(&[test, ("tests/__init__.py", "")], "python3 -m unittest discover");
    check(&[test], "python3 -m unittest discover -s tests");
    check(&[test, ("tests/unit/test_b.py", UNITTEST)], &format!("{PIP} pytest; .venv/bin/python -m pytest"));
    check(&[("manage.py", ""), ("app/tests.py", UNITTEST)], "python3 manage.py test --noinput");
}

#[test]
fn make_is_a_last_resort_and_needs_a_real_target() {
    let makefile = ("Makefile", "test: unit\nunit:\n\t./run\n");
    check(&[makefile, ("test_a.py", PYTEST)], "make test");
    check(&[makefile, ("test/a.c", "")], "make -B test");
    check(&[makefile, ("go.mod", "")], "go test ./...");
    check(&[("Makefile", "test:\ncheck: ; ./run\n")], "make check");
    check(&[("Makefile", ".PHONY: test\ntest := 1\n# check: all\nall:\n\tcc a.c\n")], "");
}

#[test]
fn the_toml_says_what_was_inferred_and_only_hints_at_secrets() {
    let package = r#"{"scripts": {"test": "jest"}, "dependencies": {"a": "1"}}"#;
    let project = r#"project.dependencies = ["a; python_version < \"3.9\"\n[sandbox]", "pytest"]"#;
    let found =
        inferred(&[("package.json", package), ("pyproject.toml", project), ("pom.xml", ""), (".env.example", "")]);
    let text = found.to_toml();
    let read: serde_json::Value = toml::from_str(&text).unwrap();
    let expected = serde_json::json!({
        "setup": found.setup, "setup_inputs": found.setup_inputs, "keep": found.keep, "env": found.env,
    });
    assert_eq!(read["workspace"], expected);
    assert_eq!(
        read["checks"][1],
        serde_json::json!({"name": "npm", "command": ["npm", "test"], "env": {"CI": "true"}})
    );
    assert!(text.contains("\n# copy = [\".env\"]\n"), "{text}");

    let nothing = inferred(&[]).to_toml();
    assert!(nothing.contains("--check") && !toml::from_str::<toml::Table>(&nothing).unwrap().contains_key("checks"));
}
