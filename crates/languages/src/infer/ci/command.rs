//! One command of a CI job.

use super::words::is_check_name;
use crate::{
    files::file_name,
    infer::ecosystem::{NODE_LINTERS, NODE_MANAGERS, NODE_RUNNERS, PYTHON_LINTERS},
    shell::is_among,
};
use greenrail_types::not_run::NotRunReason;
use std::{collections::BTreeMap, rc::Rc};

/// Programs whose arguments may mention tests, though they check nothing.
const CHORES: &str = "echo printf cat ls cd cp mv rm mkdir touch chmod ln tar unzip curl wget git gh grep sed awk find \
    test [ [[ set export if then else elif fi for do done while case esac exit tee which command apt apt-get brew choco \
    pip pipx conda gem rustup sudo source . codecov coverage sleep diff pushd popd jq tox useradd su";

#[derive(Clone, Debug, Default)]
pub(in crate::infer) struct CiCommand {
    /// The file that has it.
    pub source: String,
    /// The same for all commands of one job.
    pub job: String,
    /// Empty for the root.
    pub cwd: String,
    pub env: BTreeMap<String, String>,
    /// The tool's name and its arguments, without what only starts the tool, such as `uv run`. Never empty.
    pub words: Vec<String>,
    /// The tool's version, if CI pins it.
    pub version: Option<String>,
    /// The whole script that it is a part of.
    pub script: Rc<str>,
    /// Why it must not run here.
    pub obstacle: Option<NotRunReason>,
}

impl CiCommand {
    pub(in crate::infer) fn new(source: &str, words: Vec<String>) -> Self {
        Self { source: source.to_owned(), words, ..Self::default() }
    }

    /// Its folder, as a check has it.
    pub(in crate::infer) fn folder(&self) -> Option<String> {
        (!self.cwd.is_empty()).then(|| self.cwd.clone())
    }

    /// Whether a user would want to know that it is not run.
    pub(in crate::infer) fn looks_like_a_check(&self) -> bool {
        let words = match &self.words[..] {
            [sudo, rest @ ..] if sudo == "sudo" => {
                &rest[rest.iter().take_while(|word| word.starts_with('-')).count()..]
            }
            words => words,
        };
        let Some(program) = words.first().map(|word| file_name(word)) else { return false };
        // The words are not a command at all if the script was split in the middle of a construct.
        if program.starts_with('-') || program.contains(['=', '*']) || !program.contains(char::is_lowercase) {
            return false;
        }
        let operands = words[1..].iter().filter(|word| !word.starts_with(['-', '$']));
        let mut start = operands.take(2).map(|word| file_name(word));
        let is_install = start.clone().any(|word| is_among("install add get ci sync build pull push tag setup", word));
        let is_script = is_among(NODE_MANAGERS, program) && words.iter().any(|word| word == "run");
        [NODE_LINTERS, NODE_RUNNERS, PYTHON_LINTERS].iter().any(|names| is_among(names, program))
            || (!is_among(CHORES, program)
                && (is_script || !is_install)
                && (is_check_name(program) || start.any(is_check_name)))
    }

    /// Whether it only reads the code, and so has no use for its job's services.
    pub(super) fn is_linter(&self) -> bool {
        let is_linter_word = |word: &String| {
            [NODE_LINTERS, PYTHON_LINTERS, "lint typecheck clippy fmt vet gofmt golangci-lint rubocop"]
                .iter()
                .any(|names| is_among(names, word))
        };
        self.words.iter().take(3).any(is_linter_word)
    }
}
