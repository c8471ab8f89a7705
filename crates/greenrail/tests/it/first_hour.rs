//! Follows the README's walk-through word for word, on real projects with their own test suites. Each project has a bug
//! put into one line.
//!
//! The home folder holds only an identity for git and the settings of a real agent program. The model is a script that
//! knows the fix.

use crate::{
    conformance::rig::{adopt, plan_one_task},
    docs::Page,
    world::{Running, World, assert_has, assert_has_all, text},
};
use greenrail_testkit::{Program, Release, ScriptedModel, Step};

struct Project {
    release: Release<'static>,
    add_toolchain: fn(&World),
    /// For a package that was published without its `.gitignore`.
    ignores: &'static str,
    /// A file, a line in it, and the buggy line that replaces it.
    bug: [&'static str; 3],
    run_tests: &'static str,
    /// What `doctor` says of the suite with the bug, and what the suite prints without.
    verdicts: [&'static str; 2],
}

impl Project {
    fn is_mended_by(&self, agent: Program) {
        let [file, right, wrong] = self.bug;
        let model = ScriptedModel::in_order([
            Step::say("OK"),
            plan_one_task(),
            Step::shell(format!(
                "sed 's/{wrong}/{right}/' {file} >fixed; mv fixed {file}; touch ~/outside; ls ~/outside"
            )),
            Step::shell(self.run_tests),
            Step::say("Fixed."),
        ]);
        let mut world = World::bare();
        world.env.retain(|name, _| name != "GREENRAIL_HOME" && name != "SHARED");
        world.use_the_machines_registries();
        (self.add_toolchain)(&world);
        world.add_greenrail();
        let pinned = agent.prepare(&world.home, &model);
        adopt(&mut world, &pinned);
        world.add_program(pinned.kind, &pinned.command[0]);
        let package = text(&self.release.fetch().unwrap());
        world.commit(&format!("rm a.txt; cp -R '{package}/.' .; printf '{}' >>.gitignore", self.ignores));
        let released = world.sh("git rev-parse 'main^{tree}'");
        world.commit(&format!("sed 's/{right}/{wrong}/' {file} >new; mv new {file}"));

        let readme = Page::read("README.md");
        let lines = readme.block("greenrail land").lines().filter(|line| line.starts_with("greenrail"));
        let start = |line| Running::start(world.command("/bin/sh").args(["-c", line])).finish();
        let Ok([init, doctor, run, diff, land]) = <[_; 5]>::try_from(lines.map(start).collect::<Vec<_>>()) else {
            panic!("the README's walk-through is no longer init, doctor, run, diff and land");
        };
        let [red, green] = self.verdicts;
        assert_has(init.exits(0).stdout, self.run_tests);
        // All is well but the test that the run is to fix.
        let doctor = doctor.exits(1).stdout;
        assert_has_all(&doctor, &["confines agents", "answered, for", red]);
        assert_eq!(doctor.lines().filter(|line| line.starts_with("problem")).count(), 1, "{doctor}");
        assert!(!doctor.contains("PWD"), "{doctor}");
        assert_has(run.exits(0).stdout, "verified");
        assert_has_all(diff.exits(0).stdout, &[right, wrong]);
        land.exits(0);

        let results = model.requests()[4].tool_results();
        assert_has(&results[1], green);
        assert_eq!(world.sh("git rev-parse 'main^{tree}'; git status --porcelain"), released + "\n?? greenrail.toml");
        assert_has(&results[0], "/home/outside");
        assert!(!world.home.join("outside").exists());
    }
}

#[test]
fn codex_fixes_a_rust_crate() {
    let project = Project {
        release: Release::ITOA,
        add_toolchain: World::add_cargo,
        ignores: "",
        bug: ["src/lib.rs", "let is_nonnegative = self >= 0;", "let is_nonnegative = self >= 1;"],
        run_tests: "cargo test",
        verdicts: ["failing: tests/test.rs::test_i16_0", "test result: ok"],
    };
    project.is_mended_by(Program::Codex);
}

#[test]
fn claude_code_fixes_a_python_package() {
    let project = Project {
        release: Release::INFLECTION,
        add_toolchain: World::add_python,
        ignores: r".venv\n*.egg-info\n",
        bug: ["inflection/__init__.py", "in (11, 12, 13):", "in (11, 12):"],
        run_tests: ".venv/bin/python -m pytest",
        verdicts: ["failing: test_inflection.py::test_ordinal", "455 passed"],
    };
    project.is_mended_by(Program::Claude);
}

#[test]
fn pi_fixes_a_javascript_package_with_no_lockfile_that_ignores_nothing() {
    let project = Project {
        release: Release::JSON_STABLE_STRINGIFY,
        add_toolchain: World::add_npm,
        ignores: "",
        bug: ["index.js", "objectKeys(node).sort(", "objectKeys(node).reverse("],
        run_tests: "npm test",
        verdicts: ["# fail", "# ok"],
    };
    project.is_mended_by(Program::Pi);
}
