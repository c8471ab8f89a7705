//! Commands in prose, and whether they were run.

use regex::Regex;
use std::sync::LazyLock;

/// More than this in one piece of evidence are not looked at.
const MOST_NAMED: usize = 16;

const PROGRAMS: &str = "bash bazel bun bundle cargo cmake ctest curl deno dotnet eslint git go gradle grep jest just \
    make mix mvn mypy node npm npx php phpunit pnpm poetry pytest python rake rg rspec ruby ruff sh swift tox tsc uv \
    vitest yarn";

/// Outside backticks, only wording that cannot be anything but a command.
static UNQUOTED: LazyLock<Regex> = LazyLock::new(|| {
    let pair = "(?:cargo|npm|pnpm|yarn|mvn|gradle|dotnet) (?:test|build|check|clippy|lint)";
    let after_ran = "pytest|jest|vitest|tsc|mypy|rspec|(?:go|make) (?:test|build|check|vet)";
    Regex::new(&format!(r"(?-u:\b)(?:({pair})|[Rr]an ({after_ran}))(?-u:\b)")).expect("a constant pattern")
});

pub(super) fn named(prose: &str) -> Vec<&str> {
    let mut named = Vec::new();
    for (index, piece) in prose.split('`').enumerate() {
        if index % 2 == 0 {
            let found = UNQUOTED.captures_iter(piece).filter_map(|found| found.get(1).or(found.get(2)));
            named.extend(found.map(|found| found.as_str()));
        } else {
            named.extend(piece.split(SEPARATORS).map(str::trim).filter(|command| is_command(command)));
        }
    }
    named.truncate(MOST_NAMED);
    named
}

const SEPARATORS: [char; 4] = ['\n', ';', '&', '|'];

fn is_command(text: &str) -> bool {
    let mut words = text.split_whitespace().skip_while(|word| *word == "$" || word.contains('='));
    let Some(program) = words.next() else { return false };
    let argument = words.next();
    if program.starts_with("./") {
        return argument.is_some();
    }
    // A program's name alone may be no more than its name, and `node = 3` is code.
    PROGRAMS.split(' ').any(|known| known == plain(program))
        && argument.map_or(program == "pytest", |argument| !argument.starts_with(['=', ':', '{', '(']))
}

/// The words that say what a command does. Options, quoting and redirections are reported too loosely to compare.
fn essence(command: &str) -> Vec<&str> {
    let command = command.split(['<', '>']).next().unwrap_or_default().trim_end_matches(" 2");
    command
        .split(|character: char| character.is_whitespace() || "'\"()\\".contains(character))
        .filter(|word| !word.starts_with('-') && !word.contains(['=', '…']) && !["$", "...", "run"].contains(word))
        .map(plain)
        .filter(|word| !word.is_empty())
        .collect()
}

/// `.venv/bin/python3` and `python` are one program, and `./tests/` and `tests` one folder.
fn plain(word: &str) -> &str {
    match word.trim_end_matches('/').rsplit('/').next().unwrap_or(word) {
        "python3" => "python",
        "gradlew" => "gradle",
        "mvnw" => "mvn",
        name => name,
    }
}

/// The simple commands of the command lines that were run.
pub(super) struct Seen<'a>(Vec<Vec<&'a str>>);

impl<'a> Seen<'a> {
    pub(super) fn new(lines: &'a [String]) -> Self {
        let commands = lines.iter().flat_map(|line| line.split(SEPARATORS)).map(essence);
        Self(commands.filter(|words| !matches!(words.first(), None | Some(&"echo" | &"printf"))).collect())
    }

    /// Whether some command had all the words of this one, in order.
    pub(super) fn ran(&self, command: &str) -> bool {
        let wanted = essence(command);
        self.0.iter().any(|words| {
            let mut words = words.iter();
            wanted.iter().all(|wanted| words.any(|word| word == wanted))
        })
    }
}
