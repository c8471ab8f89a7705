//! Infers the check and the set-up of a Python project that uses uv or pip. Each workspace gets a `.venv` of its own,
//! so that tests import the workspace's code and not the user's checkout.

use super::{
    inferred::{Inferred, argv},
    tree::TrackedFiles,
};
use crate::files::file_name;
use greenrail_types::keywords::contains_any;
use serde_json::Value;

const PYTHON: &str = ".venv/bin/python";
const MANIFESTS: [&str; 4] = ["pyproject.toml", "setup.py", "setup.cfg", "uv.lock"];
/// The names of extras, groups and requirements files that hold what tests need.
const FOR_TESTS: [&str; 5] = ["test", "tests", "testing", "dev", "development"];
/// How many test files are read to learn their style.
const SAMPLE: usize = 50;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    Pytest,
    Django,
    /// With the arguments that make it find every test.
    Unittest(&'static str),
}

pub(super) fn is_project(tree: &TrackedFiles) -> bool {
    tree.first(&MANIFESTS).is_some() || !requirements_files(tree).is_empty()
}

pub(super) fn infer(tree: &TrackedFiles, found: &mut Inferred) {
    let Some(runner) = runner(tree) else { return };
    let project = tree.toml("pyproject.toml");
    let uses_uv = tree.has("uv.lock") || (project["tool"]["uv"].is_object() && project["project"].is_object());
    let has_venv = if uses_uv {
        add_uv_setup(tree, &project, runner, found);
        true
    } else {
        add_pip_setup(tree, &project, runner, found)
    };
    let (name, arguments) = match runner {
        Runner::Pytest => ("pytest", "-m pytest".to_owned()),
        Runner::Django => ("django", "manage.py test --noinput".to_owned()),
        Runner::Unittest(arguments) => ("unittest", format!("-m unittest {arguments}")),
    };
    found.add_check(name, argv(&format!("{} {arguments}", if has_venv { PYTHON } else { "python3" })));
    found.add_note(format!("The Python tests run under {name}."));
    // Bytecode is easily committed, and can outlive an edit that was made within the same second.
    found.env.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
    if !is_installable(tree, &project) && tree.paths().any(|path| path.starts_with("src/") && path.ends_with(".py")) {
        found.env.insert("PYTHONPATH".into(), "src".into());
    }
    if has_venv {
        let inputs = MANIFESTS.into_iter().filter(|path| tree.has(path));
        found.setup_inputs.extend(inputs.chain(["*requirements*.txt", "requirements/*.txt"]).map(String::from));
        found.keep_folder(tree, ".venv");
        found.keep.push("*.egg-info".into());
    }
}

/// Which test runner the project uses. `None` if it has no tests.
fn runner(tree: &TrackedFiles) -> Option<Runner> {
    let is_test = |path: &&str| {
        let name = file_name(path);
        (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py") || name == "tests.py"
    };
    let paths = tree.paths().filter(is_test).take(SAMPLE);
    let tests: Vec<_> = paths.filter_map(|path| Some((path, (tree.read)(path)?))).collect();
    let tests: Vec<_> = tests.into_iter().filter(|(_, text)| text.contains("def test")).collect();

    let settings = ["pyproject.toml", "setup.py", "setup.cfg", "tox.ini"].into_iter().chain(requirements_files(tree));
    if tree.paths().any(|path| path == "pytest.ini" || file_name(path) == "conftest.py")
        || settings.into_iter().any(|path| contains_any(&tree.text(path), ["pytest"]))
    {
        return Some(Runner::Pytest);
    }
    if tests.is_empty() {
        return None;
    }
    if tests.iter().any(|(_, text)| !text.contains("TestCase") || text.contains("import pytest")) {
        return Some(Runner::Pytest);
    }
    if tree.has("manage.py") {
        return Some(Runner::Django);
    }
    // unittest skips folders that are not packages, and may then succeed having run nothing. So it is chosen only if it
    // would find every test.
    let is_found_from = |start: &str, path: &str| {
        let is_package = |(end, _)| end < start.len() || tree.has(&format!("{}/__init__.py", &path[..end]));
        path.starts_with(start) && file_name(path).starts_with("test") && path.match_indices('/').all(is_package)
    };
    let starts = [("", "discover"), ("tests/", "discover -s tests"), ("test/", "discover -s test")];
    let start = starts.into_iter().find(|(start, _)| tests.iter().all(|(path, _)| is_found_from(start, path)));
    Some(start.map_or(Runner::Pytest, |(_, arguments)| Runner::Unittest(arguments)))
}

fn add_uv_setup(tree: &TrackedFiles, project: &Value, runner: Runner, found: &mut Inferred) {
    let mut sync = argv(if tree.has("uv.lock") { "uv sync --frozen" } else { "uv sync" });
    if project["tool"]["uv"]["workspace"].is_object() {
        sync.0.push("--all-packages".into());
    }
    for (option, table) in
        [("--extra", &project["project"]["optional-dependencies"]), ("--group", &project["dependency-groups"])]
    {
        sync.0.extend(for_tests(table).flat_map(|(name, _)| [option.to_owned(), name.to_owned()]));
    }
    found.setup.push(sync);
    if runner == Runner::Pytest {
        // Does nothing if the project has brought its own.
        found.setup.push(argv("uv pip install --python .venv pytest"));
    }
    found.add_note("uv installs the project into the workspace's own .venv.");
}

/// Adds a set-up with pip. Returns false, and adds nothing, if there is nothing to install.
fn add_pip_setup(tree: &TrackedFiles, project: &Value, runner: Runner, found: &mut Inferred) -> bool {
    let mut wanted: Vec<String> =
        requirements_files(tree).into_iter().flat_map(|it| ["-r", it]).map(String::from).collect();
    let extras = &project["project"]["optional-dependencies"];
    if is_installable(tree, project) {
        // The extras of a `setup.py` cannot be read, but pip only warns about one that is not there.
        let legacy = tree.text("setup.py") + &tree.text("setup.cfg");
        let is_extra = |name: &&str| {
            !extras[name].is_null() || (legacy.contains("extras_require") && contains_any(&legacy, [name]))
        };
        let names: Vec<_> = FOR_TESTS.into_iter().filter(is_extra).collect();
        wanted.extend(["-e".into(), if names.is_empty() { ".".into() } else { format!(".[{}]", names.join(",")) }]);
    } else {
        wanted.extend(listed(&project["project"]["dependencies"]));
        wanted.extend(for_tests(extras).flat_map(|(_, list)| listed(list)));
        wanted.extend(poetry_names(&project["tool"]["poetry"]["dependencies"]));
    }
    wanted.extend(for_tests(&project["dependency-groups"]).flat_map(|(_, list)| listed(list)));
    wanted.extend(for_tests(&project["tool"]["poetry"]["group"]).flat_map(|(_, it)| poetry_names(&it["dependencies"])));
    wanted.extend(poetry_names(&project["tool"]["poetry"]["dev-dependencies"]));
    if runner == Runner::Pytest && !wanted.iter().any(|name| name == "pytest") {
        wanted.push("pytest".into());
    }
    if wanted.is_empty() {
        return false;
    }
    let mut install = argv(&format!("{PYTHON} -m pip install --quiet --disable-pip-version-check"));
    install.0.extend(wanted);
    found.setup.extend([argv("python3 -m venv .venv"), install]);
    found.add_note("pip installs what the project needs into the workspace's own .venv.");
    true
}

/// Whether pip can install the project itself. Many `pyproject.toml` files only list dependencies or settings, and fail
/// to build.
fn is_installable(tree: &TrackedFiles, project: &Value) -> bool {
    let builds = project["build-system"].is_object() || (project["project"].is_object() && tree.has_folder("src"));
    tree.has("setup.py") || (builds && project["tool"]["poetry"]["package-mode"] != false)
}

fn requirements_files<'a>(tree: &'a TrackedFiles) -> Vec<&'a str> {
    let is_wanted = |path: &&str| {
        let words: Vec<_> = path.strip_suffix(".txt").unwrap_or_default().split(['-', '_', '.', '/']).collect();
        words.contains(&"requirements")
            && words.iter().all(|word| ["requirements", "base"].contains(word) || FOR_TESTS.contains(word))
    };
    tree.paths().filter(|path| path.ends_with(".txt")).filter(is_wanted).collect()
}

/// The entries of a table of extras or groups that tests are likely to need.
fn for_tests(table: &Value) -> impl Iterator<Item = (&'static str, &Value)> {
    FOR_TESTS.into_iter().filter_map(|name| Some((name, table.get(name)?)))
}

/// The requirements in a list. They become pip's arguments, so any that could be taken for an option is left out.
fn listed(list: &Value) -> impl Iterator<Item = String> {
    let requirements = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    requirements.filter(|it| it.starts_with(char::is_alphanumeric)).map(String::from)
}

/// The names of Poetry's dependencies. Their versions are left out, since pip cannot read Poetry's notation.
fn poetry_names(table: &Value) -> impl Iterator<Item = String> {
    let names = table.as_object().into_iter().flat_map(|table| table.keys());
    names.filter(|name| *name != "python" && name.starts_with(char::is_alphanumeric)).cloned()
}
