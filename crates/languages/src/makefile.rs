//! Reads the rules and variables of a Makefile without running make. Conditionals are not evaluated: both branches
//! count.

use crate::files::pattern;
use regex::{Captures, Regex};
use std::{
    collections::{BTreeMap, BTreeSet},
    sync::LazyLock,
};

/// The names that make looks for, in order.
pub(crate) const NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// Expanding variables adds at most this many bytes to a line, since variables may refer to each other without end.
const MAX_EXPANSION_BYTES: usize = 1 << 16;

#[derive(Default)]
pub(crate) struct Makefile {
    variables: BTreeMap<String, String>,
    rules: BTreeMap<String, MakeRule>,
    default_goal: Option<String>,
}

#[derive(Default)]
struct MakeRule {
    prerequisites: Vec<String>,
    recipe: Vec<String>,
}

impl Makefile {
    pub(crate) fn parse(text: &str) -> Self {
        Self::parse_with_includes(text, |_| None)
    }

    /// `include` gives the text of an included file. It must give each file only once.
    pub(crate) fn parse_with_includes(text: &str, mut include: impl FnMut(&str) -> Option<String>) -> Self {
        static INCLUDE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ *[-s]?include\s+([^#=]*)(#.*)?$"));
        static ASSIGNMENT: LazyLock<Regex> =
            LazyLock::new(|| pattern(r"^\s*(?:(?:export|override)\s+)*([\w.-]+)\s*([:?+!]*)=\s*([^#]*)"));
        let mut file = Self::default();
        let mut targets: Vec<String> = Vec::new();
        let last_first = |text: &str| -> Vec<String> {
            text.replace("\r\n", "\n").replace("\\\n", " ").lines().rev().map(String::from).collect()
        };
        let mut lines = last_first(text);
        while let Some(line) = &lines.pop() {
            if let Some(names) = INCLUDE.captures(line) {
                let texts: Vec<_> = file.expand(&names[1]).split_whitespace().filter_map(&mut include).collect();
                lines.extend(last_first(&texts.join("\n")));
                continue;
            }
            let mut command = line.strip_prefix('\t');
            if command.is_none()
                && let Some(assignment) = ASSIGNMENT.captures(line)
            {
                let value = file.variables.entry(assignment[1].to_owned()).or_default();
                match &assignment[2] {
                    "+" => value.extend([" ", assignment[3].trim()]),
                    "?" if !value.is_empty() => {}
                    _ => *value = assignment[3].trim().to_owned(),
                }
            } else if command.is_none()
                && let Some((names, rest)) = line.split('#').next().and_then(|line| line.split_once(':'))
            {
                let needs = rest.split_once(';').map_or(rest, |(needs, _)| needs).trim_start_matches(':');
                command = rest.split_once(';').map(|(_, command)| command);
                targets = file.expand(names).split_whitespace().map(String::from).collect();
                let needs = file.expand(needs);
                for target in &targets {
                    let rule = file.rules.entry(target.clone()).or_default();
                    rule.prerequisites.extend(needs.split_whitespace().map(String::from));
                }
                file.default_goal = file.default_goal.or(targets.iter().find(|it| !it.starts_with('.')).cloned());
            }
            if let Some(command) = command.map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#')) {
                for target in &targets {
                    file.rules.entry(target.clone()).or_default().recipe.push(command.to_owned());
                }
            }
        }
        file
    }

    pub(super) fn default_goal(&self) -> Option<&str> {
        self.variables.get(".DEFAULT_GOAL").or(self.default_goal.as_ref()).map(String::as_str)
    }

    pub(crate) fn is_phony(&self, target: &str) -> bool {
        self.rules.get(".PHONY").is_some_and(|rule| rule.prerequisites.iter().any(|name| name == target))
    }

    /// The commands of `goal` and of the targets that it depends on. Prerequisites that only build a file are left out.
    pub(crate) fn commands(&self, goal: &str) -> Vec<String> {
        let mut commands = Vec::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![goal];
        while let Some(target) = pending.pop() {
            let Some(rule) = self.rules.get(target) else { continue };
            if !seen.insert(target) {
                continue;
            }
            let writes_it = |line: &String| line.contains("$@") || line.contains(&format!("-o {target}"));
            let is_build = !self.is_phony(target) && (target.contains('.') || rule.recipe.iter().any(writes_it));
            if target == goal || !is_build {
                commands.extend(rule.recipe.iter().map(|line| self.expand(line.trim_start_matches(['@', '+']))));
                pending.extend(rule.prerequisites.iter().map(String::as_str));
            }
        }
        commands
    }

    /// The settings that decide whether a failing command fails the run.
    pub(super) fn error_settings(&self) -> Vec<String> {
        let variables = ["SHELL", ".SHELLFLAGS", "MAKEFLAGS"].into_iter().filter_map(|name| self.variables.get(name));
        let targets = [".IGNORE", ".ONESHELL"].into_iter().filter(|name| self.rules.contains_key(*name));
        variables.cloned().chain(targets.map(String::from)).collect()
    }

    /// Replaces `$(NAME)` and `${NAME}` by their values, up to four levels deep.
    fn expand(&self, text: &str) -> String {
        static REFERENCE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\$[({]([\w.-]+)[)}]"));
        let mut room = MAX_EXPANSION_BYTES;
        let mut value = |reference: &Captures| match self.variables.get(&reference[1]) {
            Some(value) if value.len() <= room => {
                room -= value.len();
                value.clone()
            }
            _ if &reference[1] == "MAKE" => "make".to_owned(),
            _ => reference[0].to_owned(),
        };
        let mut expanded = text.to_owned();
        for _ in 0..4 {
            expanded = REFERENCE.replace_all(&expanded, &mut value).into_owned();
        }
        expanded
    }
}
