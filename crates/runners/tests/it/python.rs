use crate::project::Project;
use greenrail_testkit::tools;

fn project(files: &[(&str, &str)]) -> Project {
    Project::new(files).with_programs(&tools::python_tools().unwrap())
}

const PYTEST: &str = r#"
import os, pytest, subprocess, sys

class TestSums:
    @pytest.mark.parametrize("n", [1, 2])
    def test_is_one(self, n):
        assert n == 1

def test_raises():
    raise KeyError("lost" + "!" * 9000)

@pytest.mark.xfail
def test_known():
    assert False

@pytest.mark.flaky(reruns=1)
def test_second_try(tries=[]):
    tries.append(1)
    assert len(tries) == 2

def test_nested():
    inner = subprocess.run([sys.executable, "-m", "pytest", "inner.py"], capture_output=True, text=True)
    assert "1 passed" in inner.stdout
"#;

fn pytest_project() -> Project {
    project(&[
        ("tests/test_a.py", PYTEST),
        ("tests/test_b.py", "def test_b(): pass\ndef test_c(): pass\n"),
        ("inner.py", "def test_inner(): pass\n"),
        ("Makefile", "test:\n\tcd tests && pytest -q -W error test_b.py\n"),
    ])
}

#[test]
fn pytest_is_read_with_and_without_xdist() {
    let project = pytest_project();
    for command in ["pytest -qx", "python -m pytest -n 1"] {
        project
            .run(command)
            .exits(1)
            .has(&[
                "Passed tests/test_a.py::TestSums::test_is_one[1]",
                "Failed tests/test_a.py::TestSums::test_is_one[2]",
                "Crashed tests/test_a.py::test_raises",
                "Skipped tests/test_a.py::test_known",
                "Passed tests/test_a.py::test_second_try",
                "Passed tests/test_a.py::test_nested",
                "Passed tests/test_b.py::test_b",
                "Passed tests/test_b.py::test_c",
            ])
            .says("[2]", &["assert 2 == 1", "tests/test_a.py:7"])
            .says("test_raises", &["KeyError", "tests/test_a.py:10"]);
    }
    project.run("make test").exits(0).has(&["Passed tests/test_b.py::test_b", "Passed tests/test_b.py::test_c"]);
}

#[test]
fn pytest_runs_the_chosen_tests() {
    let project = pytest_project();
    project.write("tests/test_broken.py", "import missing");
    let known = ["tests/test_a.py::test_raises", "tests/test_b.py::test_b", "tests/test_broken.py::(does not load)"];
    let command = "pytest -k 'raises or test_b.py' -o xfail_strict=true";
    project.except(command, &known).exits(0).has(&[
        "Skipped tests/test_a.py::test_raises",
        "Skipped tests/test_b.py::test_b",
        "Passed tests/test_b.py::test_c",
    ]);
    project.except(command, &known[..2]).exits(1).says("(does not load)", &["missing"]);
    project.except(command, &known[1..]).exits(1);
    for command in ["pytest", "pytest -n 1"] {
        project.only(command, &["tests/test_b.py", "lib.rs"], &["tests/test_a.py::test_nested"]).exits(0).has(&[
            "Passed tests/test_a.py::test_nested",
            "Passed tests/test_b.py::test_b",
            "Passed tests/test_b.py::test_c",
        ]);
    }
    project.only("pytest", &["lib.rs"], &[]).exits(0).has(&[]);
}

#[test]
fn pytest_that_ends_early_leaves_the_tests_that_ran() {
    let project = project(&[]);
    project.run("pytest").exits(0).has(&[]);
    project.write("test_a.py", "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)\ndef test_c(): pass\n");
    project.run("pytest").exits(0).has(&["Passed test_a.py::test_a", "Crashed test_a.py::test_b"]);
    project.write("test_b.py", "import missing");
    project.run("pytest test_b.py").has(&["load error"]);
}

#[test]
fn the_report_of_a_runner_that_is_read_anyway_adds_nothing() {
    let mut project = project(&[("test_a.py", "def test_a(): pass\n")]);
    project.results = vec!["report.xml".into()];
    project.run("pytest --junitxml report.xml").has(&["Passed test_a.py::test_a"]);
    project.run("python -E -m pytest --junitxml report.xml").has(&["Passed test_a::test_a"]);
}

const UNITTEST: &str = r#"
import unittest

class Sums(unittest.TestCase):
    def test_good(self): pass
    def test_wrong(self): self.assertEqual(1, 2)
    def test_raises(self): {}["lost"]
    @unittest.skip("later")
    def test_later(self): pass
    def test_parts(self):
        for n in (1, 2):
            with self.subTest(n=n): self.assertEqual(n, 1)

class Broken(unittest.TestCase):
    @classmethod
    def setUpClass(cls): raise OSError("no database")
    def test_query(self): pass
"#;

#[test]
fn unittest_is_read_and_chosen() {
    let project = project(&[("tests/__init__.py", ""), ("tests/test_a.py", UNITTEST), ("tests/test_b.py", "import x")]);
    let command = "python -W error -m unittest --failfast";
    project
        .run(command)
        .exits(1)
        .has(&[
            "Passed tests/test_a.py::Sums::test_good",
            "Failed tests/test_a.py::Sums::test_wrong",
            "Crashed tests/test_a.py::Sums::test_raises",
            "Skipped tests/test_a.py::Sums::test_later",
            "Failed tests/test_a.py::Sums::test_parts",
            "Crashed tests/test_a.py::Broken::test_query",
            "Crashed tests/test_b.py::(does not load)",
        ])
        .says("test_wrong", &["1 != 2", "tests/test_a.py\", line 6"])
        .says("test_query", &["no database"]);
    let good = "tests/test_a.py::Sums::test_good";
    project.only(command, &[], &[good]).exits(0).has(&[&format!("Passed {good}")]);
    project.only(command, &["tests/test_b.py"], &[]).exits(1).has(&["load error"]);
    project.only(command, &["lib.rs"], &[]).exits(0).has(&[]);
    let known = ["tests/test_a.py::Sums::test_wrong", "tests/test_b.py::(does not load)"];
    project.except("python -m unittest -k good -k wrong", &known).exits(0);
}

#[test]
fn other_python_programs_see_no_difference() {
    let mut project = project(&[("own/sitecustomize.py", "MARK = 'own'\n"), ("own/lib.py", "")]);
    project.variables.insert("PYTHONPATH".into(), project.root.join("own").into());
    let script = "import lib, sitecustomize, sys, unittest; print(sitecustomize.MARK, 'hooks' in str(sys.path))";
    assert_eq!(project.run(&format!("python -W error -c \"{script}\"")).is_unread().output, "own False\n");
}

#[test]
fn a_command_or_script_may_set_its_own_path() {
    let test = "import lib, unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n";
    let project = project(&[("src/lib.py", ""), ("test_a.py", test)]);
    project.run("PYTHONPATH=src python -m unittest").exits(0).has(&["Passed test_a.py::A::test_a"]);
    project.write("scripts/test", "export PYTHONPATH=src\npytest");
    project.run("sh scripts/test").exits(0).has(&["Passed test_a.py::A::test_a"]);
}

#[test]
fn the_hooks_are_not_in_the_coverage() {
    let project = project(&[("test_a.py", "def test_a(): pass\n")]);
    let ran = project.run("coverage run -m pytest -q && coverage report");
    ran.exits(0).has(&["Passed test_a.py::test_a"]);
    assert_eq!(ran.output.lines().filter(|line| line.contains(".py ")).count(), 1, "{}", ran.output);
}
