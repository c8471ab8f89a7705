//! Turns the Python commands of a project's CI into checks that run from the workspace's `.venv`.

use crate::{
    infer::{
        ci::CiCommand,
        ecosystem::PYTHON_LINTERS,
        inferred::{Inferred, argv, may_fail, shell},
        tree::{TrackedFiles, items, join},
    },
    shell::{Arguments, is_among, resolve},
};
use greenrail_types::{check::Argv, not_run::NotRunReason};
use std::collections::{BTreeMap, HashSet};

/// Options that make a linter change files, or install packages.
const WRITING_OPTIONS: &str = "--fix --unsafe-fixes --exit-non-zero-on-fix --show-fixes -w --write-changes \
                               --install-types --non-interactive";
/// The options of pytest that choose tests or change their meaning, and take a value.
const PYTEST_SELECTION: &str = "-m -k -W -c --ignore --ignore-glob --deselect --import-mode --ds";
const PYTEST_SWITCHES: &str = "--doctest-modules --strict-markers";
const PYTEST_OTHERS: &str = "-n -p -o -r --numprocesses --cov --cov-report --cov-config --junitxml --junit-xml --tb \
                             --durations --timeout --basetemp --maxfail --color --dist";
/// What CI installs for its own sake.
const NOT_FOR_TESTS: &str =
    "pip setuptools wheel build twine tox nox poetry uv hatch pdm pipx pre-commit coveralls codecov";

/// Commands that give to `installer` what CI installs before its tests beside the words in `installed`, and then each
/// linter.
pub(super) fn installs(tree: &TrackedFiles, ci: &[CiCommand], installer: &str, installed: &[&str]) -> Vec<Argv> {
    let install = |wanted: Vec<String>| may_fail(&Argv([argv(installer).0, wanted].concat()));
    let mut installs: Vec<_> = test_requirements(tree, ci, installed).into_iter().map(install).collect();
    let mut versions: BTreeMap<&str, Option<String>> = BTreeMap::new();
    for command in ci.iter().filter(|command| linter_words(command).is_some()) {
        let version = versions.entry(&command.words[0]).or_default();
        *version = version.take().or_else(|| command.version.clone());
    }
    if versions.is_empty() {
        return installs;
    }
    // A linter's verdict depends on its version, so the project's own is used if it names one.
    let lockfile = if tree.has("uv.lock") { "uv.lock" } else { "poetry.lock" };
    let locked = tree.toml(lockfile);
    for (name, version) in versions {
        installs.push(if items(&locked["package"]).iter().any(|package| package["name"] == name) {
            // A change may move the linter to another version, so the lockfile is read when set-up runs.
            let version = format!(r#"$(grep -x -m 1 -A 1 'name = "{name}"' {lockfile} | tail -n 1 | cut -d '"' -f 2)"#);
            shell(&format!("{installer} {name}=={version} || true"))
        } else {
            install(vec![version.map_or(name.to_owned(), |version| format!("{name}=={version}"))])
        });
    }
    installs
}

/// The packages and requirements files that the first job with tests installs.
fn test_requirements(tree: &TrackedFiles, ci: &[CiCommand], installed: &[&str]) -> Option<Vec<String>> {
    let is_install = |command: &&CiCommand| command.words.starts_with(&["pip".into(), "install".into()]);
    let tests = ci.iter().filter(|command| is_among("pytest unittest manage.py", &command.words[0]));
    // Later jobs of a file are mostly variants, such as one with an old version of a dependency.
    let mut sources = HashSet::new();
    tests.filter(|tests| sources.insert(&tests.source)).find_map(|tests| {
        let mut wanted = Vec::new();
        for install in ci.iter().filter(is_install).filter(|it| it.job == tests.job && it.cwd.is_empty()) {
            let (options, operands) =
                Arguments::read_all(&install.words[2..], "-r --requirement -c --constraint -i --index-url --extra-index-url -f --group --python --only-binary --no-binary");
            if options.has("-i --index-url --extra-index-url -f --pre") {
                continue;
            }
            let files = options.values("-r --requirement").filter(|file| tree.has(file) && !installed.contains(file));
            wanted.extend(files.map(|file| format!("--requirement={file}")));
            for operand in operands.into_iter().filter(|operand| !installed.contains(operand)) {
                let name = operand.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c)).next().unwrap_or_default();
                if operand.starts_with(".[") {
                    wanted.push(format!("--editable={operand}"));
                } else if !name.is_empty() && !is_among(NOT_FOR_TESTS, name) && !name.starts_with("tox-") && !operand.contains(['/', ':']) {
                    wanted.push(operand.to_owned());
                }
            }
        }
        (!wanted.is_empty() && wanted != ["pytest"]).then_some(wanted)
    })
}

/// Runs pytest as CI does, in each folder where CI runs it. If CI splits the suite, or runs it in several ways, the
/// command that leaves out least is taken.
pub(super) fn add_pytest(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    let mut by_folder: BTreeMap<&str, Vec<(Vec<String>, &CiCommand)>> = BTreeMap::new();
    for command in ci.iter().filter(|command| command.words[0] == "pytest") {
        by_folder.entry(&command.cwd).or_default().push((pytest_selection(tree, command), command));
    }
    for variants in by_folder.values() {
        let Some((shortest, command)) = variants.iter().min_by_key(|(selection, _)| selection.len()) else { continue };
        let is_part_of_others = variants.iter().all(|(selection, _)| shortest.iter().all(|it| selection.contains(it)));
        let mut words = vec![in_venv("python", command), "-m".into(), "pytest".into()];
        if is_part_of_others {
            words.extend(shortest.iter().cloned());
        }
        let check = found.add_tests("pytest", Argv(words));
        check.cwd = command.folder();
        check.env.clone_from(&command.env);
    }
}

/// The arguments that say which tests run. Those for coverage, reports and speed need plug-ins, and change no verdict.
fn pytest_selection(tree: &TrackedFiles, command: &CiCommand) -> Vec<String> {
    let (options, operands) = Arguments::read_all(&command.words[1..], &format!("{PYTEST_SELECTION} {PYTEST_OTHERS}"));
    let mut selection = Vec::new();
    for option in PYTEST_SELECTION.split(' ') {
        selection.extend(options.values(option).flat_map(|value| [option.to_owned(), value.to_owned()]));
    }
    selection.extend(PYTEST_SWITCHES.split(' ').filter(|switch| options.has(switch)).map(String::from));
    // An operand that names nothing is the value of an option that is not known here.
    let paths = operands.into_iter().filter_map(|operand| resolve("", operand)).filter(|path| !path.is_empty());
    selection.extend(paths.filter(|path| {
        let path = join(&command.cwd, path);
        tree.has(&path) || tree.has_folder(&path)
    }));
    selection
}

pub(super) fn add_linters(ci: &[CiCommand], found: &mut Inferred) {
    let mut first_sources = BTreeMap::new();
    for command in ci {
        let Some(mut words) = linter_words(command) else {
            continue;
        };
        // Only a shell would expand such a pattern.
        if words.iter().any(|word| word.ends_with("*.py") && !word.starts_with('-')) {
            found.add_not_run(command, NotRunReason::Unknown);
            continue;
        }
        let name = if words[0] == "ruff" { words[..2].join(" ") } else { words[0].clone() };
        // A workflow, tox and pre-commit often call the same linter, each in its own words.
        if *first_sources.entry((name.clone(), &command.cwd)).or_insert(&command.source) == &command.source {
            if words[0] == "pyright" {
                words.extend(["--pythonpath".into(), in_venv("python", command)]);
            }
            words[0] = in_venv(&words[0], command);
            found.add_from_ci(command, &name, Argv(words));
        }
    }
}

/// A linter's command line in the mode that only checks. `None` for any other command, and for one that cannot fail.
fn linter_words(command: &CiCommand) -> Option<Vec<String>> {
    let mut words: Vec<_> = command.words.iter().filter(|word| !is_among(WRITING_OPTIONS, word)).cloned().collect();
    if !is_among(PYTHON_LINTERS, &words[0]) || words.iter().any(|word| is_among("--exit-zero --version", word)) {
        return None;
    }
    // A report would be left in the tree.
    words.retain(|word| !(word.contains('=') && (word.starts_with("--output") || word.starts_with("--junit"))));
    let verb = words.get(1).cloned().unwrap_or_default();
    if words[0] == "ruff" && !is_among("check format", &verb) {
        words.insert(1, "check".into());
    }
    let mode = match words[0].as_str() {
        "ruff" if verb == "format" => "--check",
        // The project's settings may turn fixing on.
        "ruff" => "--no-fix",
        "black" => "--check",
        "isort" => "--check-only",
        "flake8" => "--extend-exclude=.venv",
        _ => "",
    };
    if !mode.is_empty() && !words.iter().any(|word| word == mode) {
        words.push(mode.into());
    }
    Some(words)
}

/// The path of a program in the project's `.venv`, from the command's folder.
fn in_venv(program: &str, command: &CiCommand) -> String {
    let depth = command.cwd.split('/').filter(|name| !name.is_empty()).count();
    format!("{}.venv/bin/{program}", "../".repeat(depth))
}
