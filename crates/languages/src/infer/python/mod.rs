//! Infers the checks and the set-up of a Python project that uses uv, Poetry or pip. Each workspace gets a `.venv` of
//! its own, so that tests import the workspace's code and not the user's checkout.

mod from_ci;

use super::{
    ci::CiCommand,
    inferred::{Inferred, argv, may_fail, shell},
    tree::{TrackedFiles, strings},
};
use crate::files::file_name;
use greenrail_types::{check::Argv, keywords::contains_any};
use serde_json::Value;

const PYTHON: &str = ".venv/bin/python";
const MAKE_VENV: &str = "python3 -m venv .venv";
const PIP_INSTALL: &str = ".venv/bin/python -m pip install --quiet --disable-pip-version-check";
const UV_INSTALL: &str = "uv pip install --python .venv";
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

/// Whether the folder's files describe code of its own, and not only settings for tools.
pub(super) fn declares_package(tree: &TrackedFiles) -> bool {
    let project = tree.toml("pyproject.toml");
    let tables = [&project["project"], &project["build-system"], &project["tool"]["poetry"], &project["tool"]["uv"]];
    tree.first(&["setup.py", "manage.py"]).is_some()
        || tree.has_folder("tests")
        || tables.iter().any(|it| it.is_object())
}

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    let ci_runs_pytest = ci.iter().any(|command| command.words[0] == "pytest");
    let Some(runner) = (if ci_runs_pytest { Some(Runner::Pytest) } else { runner(tree) }) else { return };
    let project = tree.toml("pyproject.toml");
    let uses_uv = tree.has("uv.lock") || (project["tool"]["uv"].is_object() && project["project"].is_object());
    let uses_poetry = tree.has("poetry.lock") || project["tool"]["poetry"].is_object();
    // Where the project's own tool is not installed, pip does its job, though without the lockfile's versions.
    let (installer, has_venv) = if uses_uv && tree.has_program("uv") {
        add_uv_setup(tree, &project, runner, found);
        (UV_INSTALL, true)
    } else if uses_poetry && tree.has_program("poetry") {
        add_poetry_setup(&project, runner, found);
        (PIP_INSTALL, true)
    } else {
        (PIP_INSTALL, add_pip_setup(tree, &project, runner, found))
    };
    let installed: Vec<_> =
        found.setup.iter().flat_map(|step| &step.command.0).flat_map(|word| word.split([' ', ';'])).collect();
    let extra_installs = from_ci::installs(tree, ci, installer, &installed);
    if !has_venv && !extra_installs.is_empty() {
        found.add_setup(argv(MAKE_VENV));
    }
    let has_venv = has_venv || !extra_installs.is_empty();
    for command in extra_installs {
        found.add_setup(command);
    }
    let (name, arguments) = match runner {
        Runner::Pytest => ("pytest", "-m pytest".to_owned()),
        Runner::Django => ("django", "manage.py test --noinput".to_owned()),
        Runner::Unittest(arguments) => ("unittest", format!("-m unittest {arguments}")),
    };
    from_ci::add_pytest(tree, ci, found);
    if !found.has_tests() {
        found.add_tests(name, argv(&format!("{} {arguments}", if has_venv { PYTHON } else { "python3" })));
    }
    found.add_note(format!("The Python tests run under {name}."));
    from_ci::add_linters(ci, found);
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
    let tests: Vec<_> = paths.map(|path| (path, tree.text(path))).collect();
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
    found.add_setup(sync);
    if runner == Runner::Pytest {
        // Does nothing if the project has brought its own.
        found.add_setup(argv(&format!("{UV_INSTALL} pytest")));
    }
    found.add_note("uv installs the project into the workspace's own .venv.");
}

fn add_poetry_setup(project: &Value, runner: Runner, found: &mut Inferred) {
    let mut install = argv("poetry install --no-interaction");
    let poetry = &project["tool"]["poetry"];
    install.0.extend(for_tests(&poetry["group"]).map(|(name, _)| format!("--with={name}")));
    let extras = for_tests(&poetry["extras"]).chain(for_tests(&project["project"]["optional-dependencies"]));
    install.0.extend(extras.map(|(name, _)| format!("--extras={name}")));
    // Poetry would otherwise reuse an environment that it has made for the user's checkout.
    found.add_setup(argv(MAKE_VENV));
    found.add_setup(install);
    // These win over a `poetry.toml`, and over the user's own settings.
    for name in ["POETRY_VIRTUALENVS_CREATE", "POETRY_VIRTUALENVS_IN_PROJECT"] {
        found.env.insert(name.into(), "true".into());
    }
    if runner == Runner::Pytest {
        found.add_setup(may_fail(&argv(&format!("{PIP_INSTALL} pytest"))));
    }
    found.add_note("Poetry installs the project into the workspace's own .venv.");
}

/// Adds a set-up with pip. Returns false, and adds nothing, if there is nothing to install.
fn add_pip_setup(tree: &TrackedFiles, project: &Value, runner: Runner, found: &mut Inferred) -> bool {
    let mut files = requirements_files(tree);
    // A package's `dev` file holds every tool of its authors, and one of those may pin another release of the package.
    if is_installable(tree, project) && files.iter().any(|file| file.contains("test")) {
        files.retain(|file| !file.contains("dev"));
    }
    // Beside a manifest, requirements files only add tools, and a change may well replace them.
    let files_may_go = is_installable(tree, project) && !files.is_empty();
    let mut wanted: Vec<String> =
        if files_may_go { Vec::new() } else { files.iter().flat_map(|it| ["-r", it]).map(String::from).collect() };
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
    let mut install = argv(PIP_INSTALL);
    install.0.extend(wanted);
    if files_may_go {
        let files = Argv(files.into_iter().map(String::from).collect());
        install = shell(&format!(r#"for f in {files}; do [ ! -f "$f" ] || set -- "$@" -r "$f"; done; {install} "$@""#));
    }
    found.add_setup(argv(MAKE_VENV));
    found.add_setup(install);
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
    strings(list).filter(|it| it.starts_with(char::is_alphanumeric)).map(String::from)
}

/// The names of Poetry's dependencies. Their versions are left out, since pip cannot read Poetry's notation.
fn poetry_names(table: &Value) -> impl Iterator<Item = String> {
    let names = table.as_object().into_iter().flat_map(|table| table.keys());
    names.filter(|name| *name != "python" && name.starts_with(char::is_alphanumeric)).cloned()
}
