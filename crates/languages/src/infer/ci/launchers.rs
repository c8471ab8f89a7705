//! Removes from a command line what only starts the tool, such as `uv run` or `npx`.

use crate::{
    files::file_name,
    shell::{Arguments, is_among},
};

/// Each launcher's words, and its options that take a value.
const LAUNCHERS: &[(&str, &str)] = &[
    ("env", "-u"),
    ("time", ""),
    ("exec", ""),
    ("cross-env", ""),
    ("nyc", "--reporter -r --exclude -x --include -n"),
    ("c8", "--reporter -r --exclude -x --include -n"),
    ("npx", "-p --package"),
    ("bunx", "-p --package"),
    ("npm exec", "-p --package"),
    ("pnpm exec", ""),
    ("yarn exec", ""),
    ("uv run", "-p --python --with --extra --group --only-group --package --resolution --env-file"),
    ("uv tool run", "-p --python --with --from"),
    ("uvx", "-p --python --with --from"),
    ("pipx run", "--spec"),
    ("poetry run", ""),
    ("pipenv run", ""),
    ("pdm run", ""),
    ("bundle exec", ""),
    ("coverage run", "--source --rcfile --include --omit"),
];

/// Also removes assignments to variables, and the folder of a tool that a package manager has installed.
pub(in crate::infer) fn without_launchers(words: &[String]) -> Vec<String> {
    let mut words = words;
    while let Some(rest) = after_launcher(words) {
        words = rest;
    }
    let mut words = words.to_vec();
    if let Some(program) = words.first_mut() {
        let name = file_name(program);
        if program.contains("bin/") || is_among("mvnw gradlew manage.py", name) {
            *program = name.to_owned();
        }
        if program == "pip3" || program == "py.test" {
            *program = program.replace(['3', '.'], "");
        }
    }
    words
}

fn after_launcher(words: &[String]) -> Option<&[String]> {
    let (program, arguments) = words.split_first()?;
    let name = file_name(program);
    let next = arguments.first().map_or("", String::as_str);
    if assignment(program).is_some() || (name == "uv" && next == "pip") {
        return Some(arguments);
    }
    if name.starts_with("python") {
        let arguments = Arguments::read(arguments, "-W -X");
        return (arguments.has_letter('m') || file_name(next) == "manage.py").then_some(arguments.rest);
    }
    LAUNCHERS.iter().find_map(|(launcher, with_value)| {
        let length = launcher.split(' ').count();
        let is_it = words.get(..length)?.iter().map(|word| file_name(word)).eq(launcher.split(' '));
        is_it.then(|| Arguments::read(&words[length..], with_value).rest)
    })
}

/// The name and the value in a word such as `NAME=value`.
pub(super) fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    word.split_once('=').filter(|(name, _)| is_name(name))
}
