//! Finds the files that a check's command runs, by following it through shells, interpreters, package scripts and make
//! targets. A change to one of those could make the check pass without running the tests.
//!
//! In this file, a list of programs or options is one string with spaces between the names.

use super::{
    read::{Read, Side},
    runners,
};
use crate::{
    files::{file_name, package_json},
    makefile::{self, Makefile},
    shell::{Arguments, ShellPart, is_among, resolve, split_script},
};
use greenrail_types::{
    check::Check,
    snapshot::{Change, ChangeStatus, Suspicion, SuspicionReason},
};
use std::collections::BTreeMap;

/// Commands within commands are followed this far.
const MAX_DEPTH: usize = 32;

/// Programs and shell words that run the command after them, with their options that take a value.
const WRAPPERS: &[(&str, &str)] = &[
    ("if then else elif while until do ! { exec command nohup setsid cross-env c8 nyc", ""),
    ("env", "-u -C --unset --chdir"),
    ("timeout nice time stdbuf xvfb-run", "-s -k -n -o -f --signal --kill-after"),
    ("npx bunx", "-p --package"),
];
/// Programs that run the command after their `run` or `exec`.
const LAUNCHERS: &str = "uv poetry pipenv pdm hatch bundle coverage";
const LAUNCHER_OPTIONS: &str = "-p --python --with --with-requirements --extra --group --package --project \
                                --directory --env-file --source --rcfile";
const SHELLS: &str = "sh bash dash zsh ksh source .";
const INTERPRETERS: &str = "node nodejs deno tsx ts-node ruby perl php lua Rscript pwsh";
/// Options of interpreters that load a further script.
const PRELOADS: &str = "-r --require --import --loader";

/// A file that a check runs.
pub(super) struct Script {
    pub(super) check: String,
    /// Whether the check's own command line names the file, and not a package script or a make recipe.
    pub(super) is_direct: bool,
    /// The working folder that it runs in.
    pub(super) dir: String,
    /// Whether it is given to a shell, whatever its name.
    pub(super) is_for_shell: bool,
}

/// A package script or a make target.
struct NamedEntry {
    check: String,
    /// The file that holds it.
    path: String,
    words: Vec<String>,
    /// The files that a Makefile includes.
    includes: Vec<String>,
    /// Whether it starts a test runner or a linter.
    starts_checks: bool,
}

/// A package script or a make target that would run something else after a change.
pub(super) struct ChangedEntry {
    pub(super) suspicion: Suspicion,
    /// The included files that have changed, if the Makefile itself has not.
    pub(super) changed_includes: Vec<String>,
    /// Whether its name or its commands say that it is for checking.
    pub(super) is_checking: bool,
}

impl ChangedEntry {
    /// The files that hold the change.
    pub(super) fn files(self) -> Vec<String> {
        if self.changed_includes.is_empty() { vec![self.suspicion.path] } else { self.changed_includes }
    }
}

/// Everything that the checks run, on one side of a change.
#[derive(Default)]
pub(super) struct CheckScripts {
    scripts: BTreeMap<String, Script>,
    /// Keyed by where the command looks and the name that it asks for. The file that holds the entry cannot be the key:
    /// a change may add a `GNUmakefile` that hides the `Makefile`.
    entries: BTreeMap<(String, String), NamedEntry>,
    starts_checks: bool,
}

impl CheckScripts {
    pub(super) fn of(checks: &[Check], changes: &[Change], side: Side, read: &mut Read) -> Self {
        let is_package =
            |change: &&Change| change.status != ChangeStatus::Added && file_name(&change.path) == "package.json";
        let packages = changes.iter().filter(is_package).filter_map(|change| resolve(&change.path, "..")).collect();
        let mut finder =
            ScriptFinder { found: Self::default(), check: "", is_direct: true, depth: 0, packages, side, read };
        for check in checks {
            finder.check = &check.name;
            finder.command(&check.command.0, check.cwd.as_deref().unwrap_or_default());
        }
        finder.found
    }

    pub(super) fn script(&self, path: &str) -> Option<&Script> {
        self.scripts.get(path)
    }

    pub(super) fn scripts(&self) -> impl Iterator<Item = (&str, &Script)> {
        self.scripts.iter().map(|(path, script)| (path.as_str(), script))
    }

    /// Whether one of the commands is a test runner or a linter.
    pub(super) fn starts_checks(&self) -> bool {
        self.starts_checks
    }

    /// The entries that would run something else after the change.
    pub(super) fn changed_entries(&self, checks: &[Check], changes: &[Change], read: &mut Read) -> Vec<ChangedEntry> {
        if self.entries.is_empty() {
            return Vec::new();
        }
        let after = Self::of(checks, changes, Side::After, read);
        let changed = self.entries.iter().filter(|(_, entry)| !entry.words.is_empty()).filter_map(|(key, entry)| {
            // If an entry is no longer reached, the entry that used to call it has changed, and is reported.
            let now = after.entries.get(key).filter(|now| !only_names_more_files(&entry.words, &now.words))?;
            let reason = SuspicionReason::ChangesCheckEntry { entry: key.1.clone(), check: entry.check.clone() };
            let is_changed = |path: &&String| changes.iter().any(|change| change.path == **path);
            let mut changed_includes = Vec::new();
            if ![&entry.path, &now.path].iter().any(is_changed) {
                changed_includes.extend(entry.includes.iter().chain(&now.includes).filter(is_changed).cloned());
            }
            let is_checking = entry.starts_checks || runners::is_named_for_checking(&key.1);
            Some(ChangedEntry {
                suspicion: Suspicion { path: now.path.clone(), reason },
                changed_includes,
                is_checking,
            })
        });
        changed.collect()
    }
}

/// Whether `after` differs from `before` only by further names in a list of files. That is how tests and sources are
/// honestly added.
fn only_names_more_files(before: &[String], after: &[String]) -> bool {
    let is_file = |word: &str| {
        word.contains('.')
            && !word.starts_with('-')
            && word.chars().all(|letter| letter.is_alphanumeric() || "._-/".contains(letter))
    };
    let mut expected = before.iter().peekable();
    let mut previous = "";
    let fits = after.iter().all(|word| {
        let follows_file = is_file(std::mem::replace(&mut previous, word));
        expected.next_if_eq(&word).is_some() || (follows_file && is_file(word))
    });
    fits && expected.next().is_none()
}

/// Follows commands, and records what they run. In its methods, `dir` is the working folder, relative to the
/// repository's root.
struct ScriptFinder<'a, 'r> {
    found: CheckScripts,
    check: &'a str,
    is_direct: bool,
    depth: usize,
    /// The folders whose `package.json` the change edits.
    packages: Vec<String>,
    side: Side,
    read: &'a mut Read<'r>,
}

/// In which packages of a JavaScript workspace a script runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum PackageScope {
    OnePackage,
    AllMembers,
}

/// The working folder after options such as `-C DIR`.
fn working_dir(dir: &str, arguments: &Arguments, options: &str) -> String {
    arguments.values(options).fold(dir.to_owned(), |dir, to| resolve(&dir, to).unwrap_or(dir))
}

impl ScriptFinder<'_, '_> {
    fn add_script(&mut self, path: &str, dir: &str) -> Option<&mut Script> {
        let new = Script { check: self.check.to_owned(), is_direct: false, dir: dir.to_owned(), is_for_shell: false };
        let script = self.found.scripts.entry(resolve(dir, path)?).or_insert(new);
        script.is_direct |= self.is_direct;
        Some(script)
    }

    fn shell(&mut self, script: &str, dir: &str) {
        let mut dir = dir.to_owned();
        let mut outer = Vec::new();
        for piece in split_script(script) {
            match piece {
                ShellPart::Open => outer.push(dir.clone()),
                ShellPart::Close => dir = outer.pop().unwrap_or(dir),
                ShellPart::Command(words) => match words.as_slice() {
                    [cd, to, ..] if cd == "cd" => dir = resolve(&dir, to).unwrap_or(dir),
                    words => self.command(words, &dir),
                },
            }
        }
    }

    fn command(&mut self, words: &[String], dir: &str) {
        // Skip what may come before the program: assignments such as `A=1`, and the duration that `timeout` takes.
        let is_prefix =
            |word: &String| word.contains('=') || word.trim_end_matches(['s', 'm', 'h', 'd']).parse::<f64>().is_ok();
        let start = words.iter().take_while(|word| is_prefix(word)).count();
        if let [program, arguments @ ..] = &words[start..]
            && self.depth < MAX_DEPTH
        {
            self.depth += 1;
            self.program(program, arguments, dir);
            self.depth -= 1;
        }
    }

    fn program(&mut self, program: &str, words: &[String], dir: &str) {
        // A bare name is a program on PATH. One with a slash or a dot may be a file in the repository, as in `uv run
        // x.py`.
        if program.contains(['/', '.']) {
            self.add_script(program, dir);
        }
        let name = file_name(program);
        self.found.starts_checks |= runners::starts_checks(name, words);
        if let Some((_, with_value)) = WRAPPERS.iter().find(|(names, _)| is_among(names, name)) {
            let arguments = Arguments::read(words, with_value);
            return self.command(arguments.rest, &working_dir(dir, &arguments, "-C --chdir"));
        }
        match name {
            "make" | "gmake" => self.make(words, dir),
            "npm" | "pnpm" | "yarn" | "bun" => self.package_manager(words, dir),
            "run-s" | "run-p" | "npm-run-all" | "turbo" | "lerna" => {
                let scope =
                    if matches!(name, "turbo" | "lerna") { PackageScope::AllMembers } else { PackageScope::OnePackage };
                for script in Arguments::read_all(words, "").1 {
                    self.package_scripts(script, dir, scope);
                }
            }
            "go" | "java" => {
                let sources = words.iter().filter(|word| word.ends_with(".go") || word.ends_with(".java"));
                if name == "java" || words.first().is_some_and(|word| word == "run") {
                    for source in sources {
                        self.add_script(source, dir);
                    }
                }
            }
            _ if name.starts_with("python") || name.starts_with("pypy") => self.python(words, dir),
            _ if is_among(SHELLS, name) => self.shell_program(words, dir),
            _ if is_among(INTERPRETERS, name) => self.interpreter(words, dir),
            _ if is_among(LAUNCHERS, name) => {
                let outer = Arguments::read(words, LAUNCHER_OPTIONS);
                if let Some((_, rest)) = outer.rest.split_first().filter(|(verb, _)| is_among("run exec", verb)) {
                    let inner = Arguments::read(rest, LAUNCHER_OPTIONS);
                    self.command(
                        inner.rest,
                        &working_dir(&working_dir(dir, &outer, "--directory"), &inner, "--directory"),
                    );
                }
            }
            _ => {}
        }
    }

    fn shell_program(&mut self, words: &[String], dir: &str) {
        let arguments = Arguments::read(words, "-o -eo -uo -euo -euxo -O");
        match arguments.rest.iter().find(|word| *word != "<") {
            Some(script) if arguments.has_letter('c') => self.shell(script, dir),
            Some(path) if !arguments.has_letter('n') => {
                if let Some(script) = self.add_script(path.trim_start_matches('<'), dir) {
                    script.is_for_shell = true;
                }
            }
            _ => {}
        }
    }

    fn python(&mut self, words: &[String], dir: &str) {
        let arguments = Arguments::read(words, "-W -X");
        match arguments.rest.first() {
            Some(module) if arguments.has("-m") => {
                let path = module.replace('.', "/");
                self.add_script(&format!("{path}.py"), dir);
                self.add_script(&format!("{path}/__main__.py"), dir);
                self.command(arguments.rest, dir);
            }
            Some(path) if !arguments.has("-c") => {
                self.add_script(path, dir);
            }
            _ => {}
        }
    }

    fn interpreter(&mut self, words: &[String], dir: &str) {
        let (arguments, operands) = Arguments::read_all(words, PRELOADS);
        // These only parse the file, or are given code in place of one.
        if Arguments::read(words, PRELOADS).has("-c --check -e --eval -p") {
            return;
        }
        let count = if arguments.has("--test") { operands.len() } else { 1 };
        let scripts = operands.into_iter().filter(|operand| *operand != "run").take(count);
        for script in scripts.chain(arguments.values(PRELOADS)) {
            self.add_script(script, dir);
        }
    }

    fn package_manager(&mut self, words: &[String], dir: &str) {
        const PLACES: &str = "-C --dir --cwd --prefix";
        const MEMBERS: &str = "-w --workspace -F --filter";
        let with_value = format!("{PLACES} {MEMBERS}");
        let own = words.split(|word| word == "--").next().unwrap_or_default();
        let (arguments, operands) = Arguments::read_all(own, &with_value);
        let dir = working_dir(dir, &arguments, PLACES);
        let in_members = arguments.has(MEMBERS) || arguments.has("-r --recursive -ws --workspaces");
        let scope = if in_members { PackageScope::AllMembers } else { PackageScope::OnePackage };
        match operands.as_slice() {
            ["exec" | "dlx" | "x", ..] => {
                let after_verb = Arguments::read(words, &with_value).rest.get(1..).unwrap_or_default();
                self.command(Arguments::read(after_verb, &with_value).rest, &dir);
            }
            ["workspace" | "workspaces", .., name] => self.package_scripts(name, &dir, PackageScope::AllMembers),
            ["t"] => self.package_scripts("test", &dir, scope),
            ["run" | "run-script", name, ..] | [name, ..] => {
                self.package_scripts(name, &dir, scope);
                // `bun check.ts` and `yarn node check.js` name no package script.
                self.command(Arguments::read(words, &with_value).rest, &dir);
            }
            [] => {}
        }
    }

    /// Follows a package script, with its `pre` and `post` scripts. Which members a filter selects is not worked out:
    /// every member whose `package.json` has changed is followed.
    fn package_scripts(&mut self, name: &str, dir: &str, scope: PackageScope) {
        let members = if scope == PackageScope::AllMembers { self.packages.clone() } else { Vec::new() };
        for dir in members.iter().map(String::as_str).chain([dir]) {
            let path = resolve(dir, "package.json").unwrap_or_default();
            let key = (path.clone(), name.to_owned());
            if !self.found.entries.contains_key(&key) {
                let package = package_json(&(self.read)(self.side, &path).unwrap_or_default());
                let stages = ["pre", "", "post"].map(|stage| package["scripts"][format!("{stage}{name}")].as_str());
                let commands: Vec<_> = stages.into_iter().flatten().map(String::from).collect();
                self.add_entry(key, path, Vec::new(), &commands, dir);
            }
        }
    }

    fn make(&mut self, words: &[String], dir: &str) {
        let (arguments, operands) = Arguments::read_all(words, "-C --directory -f --file --makefile");
        let dir = working_dir(dir, &arguments, "-C --directory");
        let given = arguments.values("-f --file --makefile").next();
        let paths: Vec<String> = given
            .map_or(makefile::NAMES.to_vec(), |name| vec![name])
            .iter()
            .filter_map(|it| resolve(&dir, it))
            .collect();
        let Some(place) = paths.last().cloned() else { return };
        let found = paths.into_iter().find_map(|path| Some(((self.read)(self.side, &path)?, path)));
        let (text, path) = found.unwrap_or_else(|| (String::new(), place.clone()));
        let mut includes = Vec::new();
        let file = Makefile::parse_with_includes(&text, |name| {
            let path = resolve(&dir, name).filter(|path| !includes.contains(path))?;
            includes.push(path.clone());
            (self.read)(self.side, &path)
        });

        let mut goals: Vec<_> =
            operands.into_iter().filter(|it| !it.contains('=') && it.parse::<u32>().is_err()).collect();
        if goals.is_empty() {
            // The empty name stands for the default goal.
            goals.push("");
        }
        for goal in goals {
            let key = (place.clone(), format!("make {goal}").trim_end().to_owned());
            if !self.found.entries.contains_key(&key) {
                let target = if goal.is_empty() { file.default_goal().unwrap_or_default() } else { goal };
                let mut commands = file.commands(target);
                if !commands.is_empty() {
                    commands.extend(file.error_settings());
                }
                self.add_entry(key, path.clone(), includes.clone(), &commands, &dir);
            }
        }
    }

    /// Records a package script or a make target, and follows its commands.
    fn add_entry(
        &mut self,
        key: (String, String),
        path: String,
        includes: Vec<String>,
        commands: &[String],
        dir: &str,
    ) {
        let words = commands.iter().flat_map(|line| line.split_whitespace().chain([";"])).map(String::from).collect();
        self.found.entries.insert(
            key.clone(),
            NamedEntry { check: self.check.to_owned(), path, words, includes, starts_checks: false },
        );
        let started_checks = std::mem::take(&mut self.found.starts_checks);
        let was_direct = std::mem::replace(&mut self.is_direct, false);
        for command in commands {
            self.shell(command, dir);
        }
        self.is_direct = was_direct;
        if let Some(entry) = self.found.entries.get_mut(&key) {
            entry.starts_checks = self.found.starts_checks;
        }
        self.found.starts_checks |= started_checks;
    }
}
