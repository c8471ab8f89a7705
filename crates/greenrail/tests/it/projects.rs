//! Small real projects, each with a dependency from its registry, set up and tested inside the sandbox.
//!
//! In each, the checkout holds an uncommitted fix, and the user's environment leads to it. The scripted agent first adds
//! only a test for that fix. A workspace that ran the checkout's code would pass, and the agent not be called again.

use crate::world::{World, assert_has, task, text, write};
use serde_json::json;

struct Project {
    files: &'static [(&'static str, &'static str)],
    /// The file in which `OLD` has to become `NEW`.
    code: &'static str,
    add_test: &'static str,
    run_tests: &'static str,
}

impl Project {
    fn world(&self) -> World {
        let Self { code, add_test, run_tests, .. } = self;
        let mut world =
            World::new(&format!("if [ $attempt = 1 ]; then {add_test}; else {}; {run_tests}; fi", fix(code)));
        // One check workspace is set up instead of two, and a red check is not run twice.
        world.configure("run.check_parallel = 1\nlimits.flake_reruns = 0\nsandbox.mode = 'required'");
        for (path, content) in self.files {
            write(&world.repo.join(path), content);
        }
        world.use_the_machines_registries();
        world
    }

    /// Gives what the run printed.
    #[track_caller]
    fn is_tested_on_its_own_code(&self, world: &World) -> String {
        let ran = world.greenrail(&format!("--json {}", world.graph(json!({"tasks": [{"id": "x"}]})))).exits(0);
        let run = ran.json();
        assert_eq!((&run["state"], &task(&run, "x")["invocations"]), (&json!("verified"), &json!(2)), "{}", ran.stderr);
        assert!(!run["warnings"].to_string().contains("red on the base"), "{}", ran.stderr);
        assert_has(world.prompt("x implementer 2"), "OLD 42");
        assert_eq!(task(&run, "x")["files_changed"], 2, "what set-up and builds make is not committed");
        ran.stderr
    }
}

fn fix(code: &str) -> String {
    format!("sed s/OLD/NEW/ {code} >fixed; mv fixed {code}")
}

#[test]
fn cargo_by_inference_beside_a_shared_target_folder() {
    let project = Project {
        files: &[
            (".gitignore", "/target\n"),
            ("Cargo.toml", "[package]\nname = 'sample'\nedition = '2021'\n[dependencies]\nitoa = '=1.0.15'\n"),
            ("src/lib.rs", "pub fn label() -> String { format!(\"OLD {}\", itoa::Buffer::new().format(42)) }\n"),
        ],
        code: "src/lib.rs",
        add_test: r#"mkdir tests; echo '#[test] fn new() { assert_eq!(sample::label(), "NEW 42"); }' >tests/new.rs"#,
        run_tests: "cargo test",
    };
    let mut world = project.world();
    world.add_cargo();
    let target = world.home.join("shared-target");
    world.env.insert("CARGO_TARGET_DIR".into(), text(&target));
    world.commit("cargo generate-lockfile");
    // The download is left to the sandbox.
    world.sh(&format!("{}; cargo build; rm -r ~/.cargo/registry", fix(project.code)));
    let built = || world.sh("find ~/shared-target | sort");
    let before = built();
    assert_has(project.is_tested_on_its_own_code(&world), "inferred: `cargo test`");
    assert_eq!(built(), before);
    assert!(!world.home.join(".cargo/registry").exists(), "the user's own cache is never written");
}

#[test]
fn npm_by_init_beside_the_checkouts_node_modules() {
    let project = Project {
        files: &[
            (".gitignore", "node_modules\n"),
            (
                "package.json",
                r#"{"name": "app", "workspaces": ["sample"], "scripts": {"test": "node --test"}, "dependencies": {"ms": "2.1.3"}}"#,
            ),
            ("sample/package.json", r#"{"name": "sample", "version": "1.0.0"}"#),
            ("sample/index.js", "module.exports = `OLD ${require('ms')('42ms')}`;\n"),
            ("test/old.js", "require('assert').ok(require('sample').endsWith('42'));\n"),
        ],
        code: "sample/index.js",
        add_test: r#"echo "require('assert').equal(require('sample'), 'NEW 42');" >test/new.js"#,
        run_tests: "npm test",
    };
    let mut world = project.world();
    world.add_npm();
    world.commit("npm install --no-audit; rm -r ~/.npm");
    world.sh(&fix(project.code));
    world.env.insert("NODE_PATH".into(), text(&world.repo.join("node_modules")));
    assert_eq!(world.json("init", 0)["setup"], json!(["npm ci --no-audit --no-fund"]));
    project.is_tested_on_its_own_code(&world);
    assert!(!world.home.join(".npm").exists(), "the user's own cache is never written");
}

#[test]
fn python_by_init_beside_an_activated_editable_install() {
    let project = Project {
        files: &[
            (".gitignore", ".venv\n__pycache__\n"),
            (
                "pyproject.toml",
                "[build-system]\nrequires = ['flit_core==3.12.0']\nbuild-backend = 'flit_core.buildapi'\n\
                 [project]\nname = 'sample'\nversion = '1'\ndescription = 'A sample'\ndependencies = ['six==1.17.0']\n",
            ),
            ("src/sample/__init__.py", "import six\nLABEL = 'OLD ' + six.text_type(42)\n"),
            (
                "tests/test_old.py",
                "import sample, unittest\nclass T(unittest.TestCase):\n    def test(self): self.assertIn('42', sample.LABEL)\n",
            ),
        ],
        code: "src/sample/__init__.py",
        add_test: r#"sed "s/'42'/'NEW 42'/" tests/test_old.py >tests/test_new.py"#,
        run_tests: ".venv/bin/python -m unittest discover -s tests",
    };
    let mut world = project.world();
    world.add_python();
    world.commit("python3 -m venv .venv; .venv/bin/pip install -qe .");
    world.sh(&fix(project.code));
    let repo = text(&world.repo);
    let path = world.env["PATH"].clone();
    let activated = [
        ("VIRTUAL_ENV", format!("{repo}/.venv")),
        ("PATH", format!("{repo}/.venv/bin:{path}")),
        ("PYTHONPATH", format!("{repo}/src")),
    ];
    world.env.extend(activated.map(|(name, value)| (name.into(), value)));
    assert_eq!(world.sh("cd /; python3 -c 'import sample; print(sample.LABEL)'"), "NEW 42");
    world.json("init", 0);
    project.is_tested_on_its_own_code(&world);
}
