//! Tests for what is taken from CI files, and what is only named.

use super::*;

const CARGO: (&str, &str) = ("Cargo.toml", "[package]");
const WORKFLOW: &str = ".github/workflows/ci.yml";

fn not_run(files: &[(&str, &str)]) -> Vec<String> {
    inferred(files).not_run.iter().map(|it| format!("{}: {:?}", it.command, it.reason)).collect()
}

#[test]
fn a_matrix_and_a_script_of_several_lines_give_each_check_once() {
    let workflow = r#"
on: [push]
env: { RUSTFLAGS: -Dwarnings, CARGO_TERM_COLOR: always, MODE: strict }
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy:
      matrix:
        os: [ubuntu-latest, windows-latest]
        flags: ["", "--features b,a", --no-default-features]
    steps:
      - run: |
          # A comment, with sudo in it.
          cargo build --verbose ${{ matrix.flags }}
          cargo test --locked \
            ${{ matrix.flags }} 2>&1
          cargo check --features flaky || true
      - run: cargo fmt && cargo clippy --fix --all-targets
      - run: cargo check --features allowed-to-fail
        continue-on-error: true
"#;
    for text in [workflow.to_owned(), workflow.replace('\n', "\r\n")] {
        let files = [CARGO, (WORKFLOW, &text)];
        check(
            &files,
            "cargo test; ?cargo test --features a,b; ?cargo check --no-default-features; ?cargo fmt --all --check; \
             ?cargo clippy --all-targets -- -Dwarnings",
        );
        assert_eq!(inferred(&files).checks[1].env, [("MODE".into(), "strict".into())].into());
    }
}

#[test]
fn what_deploys_or_needs_more_than_the_tree_is_named_and_never_run() {
    let workflow = r#"
on: pull_request
jobs:
  a: { environment: production, steps: [{ run: npm run test:smoke }] }
  b: { steps: [{ run: npm run test:api, env: { KEY: "${{ secrets.KEY }}" } }] }
  c: { steps: [{ run: "sudo make install\nnpm run test:system" }] }
  d: { services: { db: { image: postgres } }, steps: [{ run: npm run test:db }, { run: npm run lint }] }
  e: { steps: [{ run: npm run test:ui }, { run: npm run check }, { run: npm publish }, { run: npm run format }] }
  f: { runs-on: windows-latest, steps: [{ run: npm run test:windows }] }
  g: { steps: [{ run: ./ci/check.py }, { run: "eslint ${{ steps.changed.outputs.files }}" }] }
"#;
    let package = r#"{"scripts": {"test": "jest", "lint": "eslint .", "test:ui": "playwright test", "test:db": "jest db",
        "test:smoke": "jest smoke", "test:api": "jest api", "test:system": "jest system", "test:windows": "jest windows",
        "check": "tsc && npm run ship", "ship": "npm publish", "format": "prettier --write ."}}"#;
    let files = [("package.json", package), (WORKFLOW, workflow)];
    check(&files, "npm test; ?npm run lint");
    let expected = [
        "npm run test:ui: Browser",
        "npm run check: Deploys",
        "npm run format: Writes",
        "npm run test:smoke: Deploys",
        "npm run test:api: Secrets",
        "npm run test:system: Sudo",
        "npm run test:db: Service",
        "npm run test:windows: OtherPlatform",
        "./ci/check.py: Unknown",
        "eslint $UNKNOWN: Unknown",
    ];
    assert_eq!(not_run(&files), expected);
    check(
        &[CARGO, (WORKFLOW, "on: { push: { tags: [v*] } }\njobs: { a: { steps: [{ run: cargo fmt }] } }")],
        "cargo test",
    );
    check(&[("package.json", r#"{"scripts": {"test": "cypress run"}}"#)], "");
}

#[test]
fn a_package_script_runs_only_if_it_adds_something() {
    let package = r#"{"scripts": {"pretest": "npm run lint", "test": "mocha test/", "lint": "eslint .",
        "test-ci": "nyc --reporter lcov npm test -- --bail", "typecheck": "tsc --noEmit", "build": "rollup -c"}}"#;
    let workflow = "on: push\ndefaults: { run: { working-directory: web } }\njobs:\n  a:\n    steps:\n\
        \x20     - run: npm ci && npm run lint && npm run test-ci && npx prettier --write src";
    check(
        &[("web/package.json", package), (WORKFLOW, workflow)],
        "[web] npm test; ?[web] npm exec --no -- prettier src --check; ?[web] npm run typecheck",
    );
    let builds = "on: push\njobs: { a: { steps: [{ run: npm run build }, { run: npm test }] } }";
    check(&[("package.json", package), (WORKFLOW, builds)], "sh -c npm run build && npm test; ?npm run typecheck");
}

#[test]
fn gitlab_jobs_inherit_and_make_targets_are_followed() {
    let pipeline = r#"
include: [{ local: /ci/base.yml }]
.shared: &shared
  before_script: [cd server]
vet:
  <<: *shared
  script: [!reference [.lint, script], make fmt]
integration:
  extends: .database
  script: go test -tags=integration ./...
"#;
    let base = ".lint: { script: [go vet ./...] }\n.database: { services: [postgres], before_script: [cd server] }";
    let makefile = ("server/Makefile", "fmt:\n\t@gofmt -s -w .\n");
    let files = [("server/go.mod", ""), makefile, (".gitlab-ci.yml", pipeline), ("ci/base.yml", base)];
    check(
        &files,
        r#"[server] go test ./...; ?[server] go vet ./...; ?[server] sh -c files=$(gofmt -s -l .) && echo "$files" && test -z "$files""#,
    );
    assert_eq!(not_run(&files), ["go test -tags=integration ./...: Service"]);
}

#[test]
fn a_locked_linter_has_the_version_of_the_tree_that_is_checked() {
    let lock = |version| format!("[[package]]\nname = \"mypy\"\nversion = \"{version}\"\n");
    let tox = ("tox.ini", "[testenv]\ncommands = mypy");
    let found = inferred(&[("pyproject.toml", ""), ("tests/test_a.py", PYTEST), tox, ("uv.lock", &lock("1.0"))]);
    let install = found.setup.last().unwrap().command.0.last().unwrap();
    let script = format!("uv() {{ echo \"$@\"; }}; printf %s \"$0\" | {{ {}; }}", install.replace("uv.lock", "-"));
    let printed = std::process::Command::new("sh").args(["-c", &script, &lock("2.0")]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(printed).unwrap(), "pip install --python .venv mypy==2.0\n");
}

#[test]
fn tox_and_pre_commit_give_python_tools_from_the_venv_in_check_mode() {
    let tox = "[testenv]\ndeps =\n    mock\n    py27: old\ncommands = pytest --cov a -m 'not net' {posargs:tests}\n\
        [testenv:types]\ncommands =\n    mypy --strict a\n    - pylint a\n[testenv:release]\ncommands = black .";
    let hooks = "repos:\n- repo: ruff\n  rev: v0.5.0\n  hooks: [{ id: ruff, args: [--fix] }, { id: ruff-format }]\n\
        - repo: mypy\n  rev: 0123abc\n  hooks: [{ id: mypy }, { id: check-yaml }]";
    let files = [("setup.py", ""), ("tests/test_a.py", PYTEST), ("tox.ini", tox), (".pre-commit-config.yaml", hooks)];
    let install = "sh -c .venv/bin/python -m pip install --quiet --disable-pip-version-check";
    check(
        &files,
        &format!(
            "{PIP} -e . pytest; {install} mock || true; {install} mypy || true; {install} 'ruff==0.5.0' || true; \
             .venv/bin/python -m pytest -m not net tests; ?.venv/bin/mypy --strict a; ?.venv/bin/ruff check . --no-fix; \
             ?.venv/bin/ruff format . --check"
        ),
    );
    assert_eq!(not_run(&files), ["black .: Deploys"]);
}

#[test]
fn damaged_ci_files_never_cost_the_tests() {
    let pieces = [
        "on: push\n",
        "jobs:\n",
        "  a:\n",
        "    steps:\n",
        "      - run: ",
        "a:\n  script: ",
        "\n",
        "cargo ",
        "npm run ",
        "make ",
        "+",
        "${{ matrix.a }}",
        "${{",
        "'",
        "(",
        "cd ",
        "-C",
        "--",
        "&a ",
        "*a",
        "uv run ",
        "é",
        "ruff ",
        "[testenv]\ncommands=",
        "{",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let text: String = (0..random.usize(..12)).map(|_| pieces[random.usize(..pieces.len())]).collect();
        let workflow = format!("on: push\njobs: {{ a: {{ steps: [{{ run: {} }}] }} }}", serde_json::json!(text));
        let package = serde_json::json!({"scripts": {"test": "jest", "lint": text}}).to_string();
        let mut files =
            vec![CARGO, (WORKFLOW, &workflow), ("package.json", &package), ("pytest.ini", ""), ("setup.py", "")];
        files.extend(
            [".gitlab-ci.yml", "tox.ini", "Makefile", ".pre-commit-config.yaml"].map(|name| (name, text.as_str())),
        );
        assert_eq!(inferred(&files).checks[0].command.to_string(), "cargo test", "{text:?}");
    }
}
