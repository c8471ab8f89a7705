//! Infers the checks and the set-up of a JavaScript project that uses npm, pnpm, yarn or Bun.

mod scripts;

use super::{
    ci::CiCommand,
    inferred::{Inferred, argv, shell},
    tree::TrackedFiles,
};
use crate::files::package_json;
use greenrail_types::keywords::contains_any;
use serde_json::Value;

/// How many members of a workspace are read.
const MOST_MEMBERS: usize = 100;

/// Each package manager with a lockfile of its own.
const LOCKFILES: [(&str, &str); 6] = [
    ("pnpm", "pnpm-lock.yaml"),
    ("bun", "bun.lock"),
    ("bun", "bun.lockb"),
    ("yarn", "yarn.lock"),
    ("npm", "package-lock.json"),
    ("npm", "npm-shrinkwrap.json"),
];

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    let package = package_json(&tree.text("package.json"));
    let (declared, version) = package["packageManager"].as_str().and_then(|it| it.split_once('@')).unwrap_or_default();
    let by_name = LOCKFILES.iter().find(|(manager, _)| *manager == declared);
    let by_lockfile = LOCKFILES.iter().find(|(_, file)| tree.has(file));
    let manager = by_name.or(by_lockfile).map_or("npm", |(manager, _)| manager);
    let lockfile = LOCKFILES.iter().find(|(owner, file)| *owner == manager && tree.has(file)).map(|(_, file)| *file);
    let has_members = !package["workspaces"].is_null() || tree.has("pnpm-workspace.yaml");
    // "Berry" is yarn 2 and later, whose commands differ from yarn 1's.
    let is_berry = tree.has(".yarnrc.yml") || (declared == "yarn" && !version.starts_with("1."));

    let in_members = match manager {
        "npm" => "npm test --workspaces --if-present",
        "pnpm" => "pnpm --recursive test",
        "bun" => "bun run --filter * test",
        _ if is_berry => "yarn workspaces foreach --all run test",
        _ => "yarn workspaces run test",
    };
    let every_member_needs_test = manager == "yarn" && !is_berry;
    let scripts = ["test", "test:ci", "test:run", "test:unit"];
    let members_scripts = if has_members { test_scripts_of_members(tree) } else { Vec::new() };
    let mut can_run = |name: &&str| {
        let Some(reason) = scripts::test_obstacle(&package, name, &members_scripts) else { return true };
        found.add_not_run(&CiCommand::new("package.json", argv(&format!("{manager} run {name}")).0), reason);
        false
    };
    let command = match scripts.into_iter().filter(|name| runs_once(&package["scripts"][name])).find(&mut can_run) {
        // `bun test` is Bun's own runner, and not the script.
        Some("test") if manager != "bun" => format!("{manager} test"),
        Some(script) => format!("{manager} run {script}"),
        None if members_have_tests(&members_scripts, every_member_needs_test) && can_run(&"test") => {
            in_members.to_owned()
        }
        None if manager == "bun" && tree.paths().any(|path| path.contains(".test.")) && !has_members => {
            "bun test".to_owned()
        }
        None => String::new(),
    };
    if !command.is_empty() {
        let builds_first = scripts::builds_before_tests(&package, ci);
        let whole =
            if builds_first { shell(&format!("{manager} run build && {}", argv(&command))) } else { argv(&command) };
        found.add_tests(manager, whole);
        found.add_note(format!("package.json has tests, which `{command}` runs."));
    }
    scripts::add_checks(tree, manager, ci, found);
    if !found.has_tests() {
        return found.add_note("package.json has no test script that runs tests and then ends.");
    }
    for check in &mut found.checks {
        // With CI set, vitest and react-scripts run once, and jest writes no missing snapshot.
        check.env.insert("CI".into(), "true".into());
    }

    let has_any = |key: &&str| package[key].as_object().is_some_and(|packages| !packages.is_empty());
    let is_modern_yarn = manager == "yarn" && is_berry;
    if has_members || is_modern_yarn || ["dependencies", "devDependencies", "optionalDependencies"].iter().any(has_any)
    {
        found.add_setup(argv(install_command(manager, lockfile.is_some(), is_berry)));
        found.setup_inputs.extend(["**/package.json"].into_iter().chain(lockfile).map(String::from));
        found.add_note(lockfile.map_or_else(
            || format!("There is no lockfile, so {manager} installs what package.json allows."),
            |file| format!("{manager} installs what {file} pins."),
        ));
        found.keep_folder(tree, "node_modules");
        if manager == "pnpm" {
            // pnpm puts its store here when it may not write beside the usual one.
            found.keep.push(".pnpm-store".into());
        } else if is_modern_yarn {
            found.keep.extend([".pnp.*", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz"].map(String::from));
        }
    }
}

fn install_command(manager: &str, is_locked: bool, is_berry: bool) -> &'static str {
    match (manager, is_locked) {
        ("npm", true) => "npm ci --no-audit --no-fund",
        ("npm", false) => "npm install --no-package-lock --no-audit --no-fund",
        ("pnpm", true) => "pnpm install --frozen-lockfile",
        ("pnpm", false) => "pnpm install --no-lockfile",
        ("bun", true) => "bun install --frozen-lockfile",
        ("bun", false) => "bun install --no-save",
        (_, true) if is_berry => "yarn install --immutable",
        (_, false) if is_berry => "yarn install --no-immutable",
        (_, true) => "yarn install --frozen-lockfile",
        (_, false) => "yarn install --no-lockfile",
    }
}

/// Whether a script runs something and then ends: it is not a placeholder, and does not watch for changes.
fn runs_once(script: &Value) -> bool {
    let script = script.as_str().unwrap_or_default();
    let does_nothing = |command: &str| {
        matches!(command.split_whitespace().next(), None | Some("echo" | "exit" | "true" | "false" | ":"))
    };
    let never_watches = script.contains("--no-watch") || script.contains("--watch=false");
    let watches = script
        .split_whitespace()
        .any(|word| ["--watch", "--watchAll", "--watch=true", "--watchAll=true", "watch", "nodemon"].contains(&word))
        || script.contains("mocha -w")
        || (contains_any(script, ["ng test"]) && !never_watches);
    !script.split(['&', ';', '|']).all(does_nothing) && !watches
}

/// Whether the tests of all workspace members can run as one command. A single placeholder or watcher would break that.
/// yarn 1 also fails for a member with no `test` script.
fn members_have_tests(scripts: &[Value], every_member_needs_test: bool) -> bool {
    let scripts: Vec<_> = scripts.iter().filter(|script| every_member_needs_test || !script.is_null()).collect();
    !scripts.is_empty() && scripts.into_iter().all(runs_once)
}

fn test_scripts_of_members(tree: &TrackedFiles) -> Vec<Value> {
    let manifests = tree.paths().filter(|path| path.ends_with("/package.json") && !path.contains("node_modules/"));
    manifests.take(MOST_MEMBERS).map(|path| package_json(&tree.text(path))["scripts"]["test"].clone()).collect()
}
