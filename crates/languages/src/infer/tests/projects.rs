//! Tests for the kinds of project, and for projects in subfolders.

use super::*;

const NPM: &str = r#"{"scripts": {"test": "node --test"}}"#;

#[test]
fn cargo_features_are_compiled_unless_they_need_nightly_or_exclude_each_other() {
    let manifest = "[package]\nname = 'a'\n[dependencies]\nserde = { optional = true }\nlog = { optional = true }\n\
        [features]\ndefault = ['std']\nstd = []\ntrace = ['dep:log']\nsimd = []\nall = ['simd']\nnightly = []\nx = []\ny = []";
    let source = "#![cfg_attr(feature = \"simd\", feature(portable_simd))]\n\
        #[cfg(all(feature = \"x\", feature = \"y\"))]\ncompile_error!(\"choose one\");";
    check(
        &[("Cargo.toml", manifest), ("Cargo.lock", "[[package]]\nsource = 'registry'"), ("src/lib.rs", source)],
        "sh -c cargo fetch --locked || true; cargo test; ?cargo check --features serde,trace; \
         ?cargo check --no-default-features --features x; ?cargo check --no-default-features --features y",
    );
    let member = ("crates/b/Cargo.toml", "package.name = 'b'\nfeatures.fast = []");
    check(
        &[("Cargo.toml", "workspace.members = ['crates/*']"), ("Cargo.lock", ""), member],
        "cargo test --workspace; ?cargo check --workspace --features b/fast",
    );
}

#[test]
fn the_members_beside_a_root_package_must_pass_their_tests_but_not_their_doctests() {
    let root = ("Cargo.toml", "package.name = 'a'\nworkspace.members = ['b']");
    check(
        &[root, ("Cargo.lock", ""), ("b/Cargo.toml", "")],
        "cargo test; cargo test --workspace --exclude a --tests; ?cargo test --workspace --exclude a --doc",
    );
}

#[test]
fn a_package_is_still_set_up_once_its_requirements_files_are_gone() {
    let found = inferred(&[
        ("setup.py", ""),
        ("requirements/dev.txt", ""),
        ("requirements/tests.txt", ""),
        ("test_a.py", PYTEST),
    ]);
    let script = &found.setup[1].command.0[2];
    assert!(script.starts_with("for f in requirements/tests.txt; do [ ! -f "), "{script}");
    assert!(script.ends_with(r#" -e . pytest "$@""#), "{script}");
}

#[test]
fn cmake_wins_over_a_makefile_and_turns_its_tests_on() {
    let lists =
        "option(LIB_BUILD_TESTS \"Tests\" OFF)\noption(LIB_FUZZ_TESTS \"\" OFF)\noption(LATEST \"\")\nenable_testing()";
    let makefile = ("Makefile", "test:\n\t./demo");
    let found = inferred(&[("CMakeLists.txt", lists), makefile]);
    let [only] = &found.checks[..] else { panic!("{:?}", found.checks) };
    assert!(only.command.0[2].contains("build\" -DLIB_BUILD_TESTS=ON && "), "{}", only.command);
    check(&[("CMakeLists.txt", "# enable_testing()"), makefile], "make test");
}

#[test]
fn poetry_bun_ruby_and_dotnet_have_their_own_commands() {
    let poetry = ("pyproject.toml", "[tool.poetry.group.test.dependencies]\npytest = '*'");
    let install = PIP.replace("; ", "; poetry install --no-interaction --with=test; sh -c ");
    check(&[poetry], &format!("{install} pytest || true; .venv/bin/python -m pytest"));
    let bun = ("package.json", r#"{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}"#);
    check(&[bun, ("bun.lock", "")], "bun install --frozen-lockfile; bun run test");
    check(&[("package.json", "{}"), ("bun.lockb", ""), ("a.test.ts", "")], "bun test");
    assert_eq!(inferred(&[("Gemfile", ""), ("spec/a_spec.rb", "")]).checks[0].command.to_string(), "bundle exec rspec");
    check(&[("Gemfile", "gem 'jekyll'")], "");
    let tests = ("tests/A.Tests/A.Tests.csproj", r#"<PackageReference Include="xunit" />"#);
    check(&[("A.sln", ""), tests], "sh -c dotnet restore ./A.sln || true; dotnet test ./A.sln");
    check(&[("A.sln", ""), ("src/A/A.csproj", "<Project />")], "");
}

#[test]
fn each_project_in_a_subfolder_is_checked_there() {
    let files = [
        ("services/api/requirements.txt", ""),
        ("services/api/test_a.py", PYTEST),
        ("web/package.json", NPM),
        ("web/examples/a/package.json", NPM),
        ("pyproject.toml", "[tool.ruff]"),
    ];
    let pip = PIP.replace("; ", "; [services/api] ");
    check(
        &files,
        &format!(
            "[services/api] {pip} -r requirements.txt pytest; [services/api] .venv/bin/python -m pytest; [web] npm test"
        ),
    );
    let found = inferred(&files);
    assert_eq!((found.checks[1].name.as_str(), &found.checks[1].paths[..]), ("web: npm", &["web".to_owned()][..]));
    assert!(found.to_toml().contains(r#"{ command = ["python3", "-m", "venv", ".venv"], cwd = "services/api" }"#));

    check(&[("go.mod", ""), ("web/package.json", NPM)], "go test ./...; ?[web] npm test");
    check(&[("Cargo.toml", "[workspace]"), ("Cargo.lock", ""), ("a/Cargo.toml", "")], "cargo test --workspace");
}

#[test]
fn set_up_is_removed_only_while_other_tests_can_run() {
    let files = [("api/requirements.txt", ""), ("api/test_a.py", PYTEST), ("web/package.json", NPM)];
    assert_eq!(inferred(&files).remove_setup_that_cannot_run(&|program| program == "npm").len(), 2);
    assert_eq!(inferred(&files).remove_setup_that_cannot_run(&|_| false), []);
}

#[test]
fn ruby_tests_run_without_bundler_if_the_project_declares_no_library() {
    let command = |gemspec: &str| {
        let files = [("Gemfile", "gemspec"), ("a.gemspec", gemspec), ("Rakefile", "TestTask"), ("test/a_test.rb", "")];
        inferred(&files).checks[0].command.to_string()
    };
    assert_eq!(command("spec.add_development_dependency 'rake'"), "rake test");
    assert_eq!(command("spec.add_development_dependency 'minitest'"), "bundle exec rake test");
}
