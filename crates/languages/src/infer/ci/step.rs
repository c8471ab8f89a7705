//! Splits the script of a CI step into commands, and follows it into make targets and the repository's shell scripts.

use super::{
    command::CiCommand,
    launchers::{assignment, without_launchers},
    words::{obstacle_in, obstacle_in_name},
};
use crate::{
    files::pattern,
    infer::{
        ecosystem::Ecosystem,
        tree::{TrackedFiles, entries, join, plain},
    },
    makefile::{self, Makefile},
    shell::{Arguments, ShellPart, is_among, resolve, split_script},
};
use greenrail_types::not_run::NotRunReason;
use regex::{Captures, Regex};
use serde_json::Value;
use std::{
    collections::{BTreeMap, HashSet},
    rc::Rc,
    sync::LazyLock,
};

#[derive(Clone, Default)]
pub(super) struct Step {
    pub source: String,
    pub job: String,
    /// As CI gives it, from the root.
    pub cwd: String,
    pub env: BTreeMap<String, String>,
    pub script: String,
    /// The version of the tool that it runs.
    pub version: Option<String>,
    pub obstacle: Option<NotRunReason>,
    pub has_services: bool,
}

/// The variables in a table of a CI file.
pub(super) fn variables(table: &Value) -> impl Iterator<Item = (String, String)> {
    entries(table).map(|(name, value)| (name.clone(), plain(value.get("value").unwrap_or(value))))
}

impl Step {
    pub(super) fn commands(&self, tree: &TrackedFiles) -> Vec<CiCommand> {
        let mut reader = ScriptReader { tree, followed: HashSet::new(), commands: Vec::new() };
        reader.read(self.clone());
        reader.commands
    }
}

struct ScriptReader<'a> {
    tree: &'a TrackedFiles<'a>,
    /// The scripts and targets that have been read, since they may call each other.
    followed: HashSet<String>,
    commands: Vec<CiCommand>,
}

impl ScriptReader<'_> {
    fn read(&mut self, mut step: Step) {
        static MAY_FAIL: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^.*\|\|\s*(true|:|exit 0)\s*$"));
        static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$(?:\{(\w+)\}|(\w+))"));
        step.obstacle = step.obstacle.or_else(|| obstacle_in(&step.script));
        let script = step.script.replace("\r\n", "\n").replace("\\\n", " ").replace("\"$@\"", "").replace("$@", "");
        // CI does not hold a change to a command whose failure it ignores.
        let script = MAY_FAIL.replace_all(&script, "");
        let script: Rc<str> = Rc::from(VARIABLE.replace_all(&script, |found: &Captures| {
            step.env.get(found.extract::<1>().1[0]).cloned().unwrap_or_else(|| found[0].to_owned())
        }));
        let mut outer_folders = Vec::new();
        for part in split_script(&script) {
            let mut words = match part {
                ShellPart::Command(words) => words,
                ShellPart::Open => {
                    outer_folders.push(step.cwd.clone());
                    continue;
                }
                ShellPart::Close => {
                    step.cwd = outer_folders.pop().unwrap_or(step.cwd);
                    continue;
                }
            };
            let is_redirection = |word: &String| word.trim_start_matches(['1', '2']).starts_with(['>', '<']);
            words.truncate(words.iter().position(is_redirection).unwrap_or(words.len()));
            match words.first().map(String::as_str) {
                Some("cd") => step.cwd = join(&step.cwd, words.get(1).map_or("$HOME", String::as_str)),
                Some("export") => step.env.extend(assignments(&words)),
                _ => self.add(&step, &words, &script),
            }
        }
    }

    fn add(&mut self, step: &Step, line: &[String], script: &Rc<str>) {
        let mut words = without_launchers(line);
        if words.is_empty() {
            return;
        }
        let mut step = step.clone();
        step.env.extend(assignments(&line[..line.len() - words.len()]));
        step.cwd = join(&step.cwd, &take_folder_option(&mut words).unwrap_or_default());
        let cwd = resolve("", &step.cwd).filter(|cwd| cwd.is_empty() || self.tree.has_folder(cwd));
        if cwd.as_ref().is_some_and(|cwd| self.follow(&step, cwd, &words)) {
            return;
        }
        let mut obstacle = step.obstacle;
        if words[0] == "cargo" && words.get(1).is_some_and(|word| word.starts_with('+')) && words.remove(1) != "+stable"
        {
            obstacle = obstacle.or(Some(NotRunReason::OtherPlatform));
        }
        // `make` in a folder that CI has just made only drives a build that CMake or the like has written.
        if words[0] == "make" && cwd.is_none() {
            return;
        }
        // CMake runs in a folder that CI has just made, and only its options are of interest.
        let is_understood =
            is_among("cmake ctest", &words[0]) || (cwd.is_some() && !words.iter().any(|word| word.contains('$')));
        let mut command = CiCommand {
            source: step.source,
            job: step.job,
            cwd: cwd.unwrap_or_default(),
            env: step.env.into_iter().filter(|(name, value)| affects_verdict(name, value)).collect(),
            words,
            version: step.version,
            script: script.clone(),
            obstacle: None,
        };
        command.obstacle = obstacle
            .or((step.has_services && !command.is_linter()).then_some(NotRunReason::Service))
            .or((!is_understood).then_some(NotRunReason::Unknown));
        self.commands.push(command);
    }

    /// Reads the script or the make targets that the command runs. Says whether they show what it checks.
    fn follow(&mut self, step: &Step, cwd: &str, words: &[String]) -> bool {
        let (name, script) = if words[0] == "make" {
            let Some(file) = makefile::NAMES.iter().map(|name| join(cwd, name)).find(|it| self.tree.has(it)) else {
                return false;
            };
            let makefile = Makefile::parse(&self.tree.text(&file));
            let goals = Arguments::read_all(&words[1..], "-j").1;
            // Each line of a recipe has a shell of its own, and one that starts with `-` may fail.
            let lines = goals.iter().flat_map(|goal| makefile.commands(goal)).filter(|line| !line.starts_with('-'));
            (goals.join(" "), lines.map(|line| format!("({})\n", line.replace("$$", "$"))).collect())
        } else {
            let file = if is_among("sh bash", &words[0]) {
                words[1..].iter().find(|it| !it.starts_with('-'))
            } else {
                words.first()
            };
            let Some(path) = file.and_then(|file| resolve(cwd, file)) else { return false };
            let text = self.tree.text(&path);
            if !path.ends_with(".sh")
                && !text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"))
            {
                return false;
            }
            (path, text)
        };
        if !self.followed.insert(join(cwd, &name)) {
            return true;
        }
        let before = self.commands.len();
        self.read(Step { script, obstacle: step.obstacle.or_else(|| obstacle_in_name(&name)), ..step.clone() });
        // A script's other lines are its own plumbing, and would mean little to a user.
        let mut inner = self.commands.split_off(before);
        inner.retain(|command| Ecosystem::knows(&command.words[0]));
        let has_checks = inner.iter().any(CiCommand::looks_like_a_check);
        self.commands.extend(inner);
        has_checks
    }
}

fn assignments(words: &[String]) -> impl Iterator<Item = (String, String)> {
    words.iter().filter_map(|word| assignment(word)).map(|(name, value)| (name.to_owned(), value.to_owned()))
}

/// Removes an option that has the program work in another folder, and returns that folder.
fn take_folder_option(words: &mut Vec<String>) -> Option<String> {
    let options = match words[0].as_str() {
        "make" | "go" => "-C",
        "npm" | "pnpm" | "yarn" | "bun" => "-C --prefix --dir --cwd",
        _ => return None,
    };
    let index = words[..words.len() - 1].iter().position(|word| is_among(options, word))?;
    words.drain(index..index + 2).next_back()
}

/// Whether a variable of CI's is passed on to a check. Those that describe CI's machine, its caches or its colours
/// are not, nor are those whose value is not known.
fn affects_verdict(name: &str, value: &str) -> bool {
    static OF_THE_MACHINE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) ^(PATH|HOME|TMPDIR|CC|CXX|CI|GOPATH|GOPROXY|RUST_BACKTRACE|RUSTC_WRAPPER|CARGO|LANG|DEBIAN_FRONTEND)$
            | ^(CARGO|RUSTUP|GIT|GITHUB|GH|PIP|UV|POETRY|TOX|NPM|BUNDLE|XDG|LD|DYLD|GREENRAIL|COVERAGE|TARGET)_
            | COLOR|CACHE|VERSION|TOKEN|SECRET|PASSWORD|PROXY",
        )
    });
    assignment(&format!("{name}=")).is_some()
        && !OF_THE_MACHINE.is_match(name)
        && !value.contains('$')
        && !value.starts_with('/')
}
