//! Picks the variables that say which tools a shell uses, such as `PATH` and `VIRTUAL_ENV`.
//!
//! These are stored, so no secret may be among them. A secret can have any name, and so only two kinds are picked: places
//! on the disk, and the settings that are listed here.

use super::{Variables, is_sensitive, secrets_of};
use std::{
    env,
    ffi::{OsStr, OsString},
};

/// Like the lists below, the names are separated by spaces.
const SETTINGS: &str = "PATH CONDA_DEFAULT_ENV PYENV_VERSION UV_PYTHON DJANGO_SETTINGS_MODULE RBENV_VERSION RAILS_ENV \
    NODENV_VERSION NODE_ENV NODE_OPTIONS RUSTUP_TOOLCHAIN RUSTFLAGS GOFLAGS GOTOOLCHAIN CGO_ENABLED CC CXX CFLAGS \
    CXXFLAGS CPPFLAGS LDFLAGS";
const ENDINGS_OF_PLACES: &str = "PATH HOME ROOT DIR PREFIX ENV BIN EXE CACHE GEMFILE";
/// Places that belong to the login, to greenrail or to an agent's sign-in, and not to the project's tools.
const STARTS_OF_OTHER_PLACES: &str = "HOME TMP XDG_ SSH_ GIT_ GREENRAIL_ CODEX_ CLAUDE_ PI_ GEMINI_ OPENCODE_";

fn is_for_tools(name: &OsStr, value: &OsStr) -> bool {
    let Some((name, value)) = name.to_str().zip(value.to_str()) else { return false };
    let is_place = ENDINGS_OF_PLACES.split(' ').any(|ending| name.ends_with(ending))
        && !STARTS_OF_OTHER_PLACES.split(' ').any(|start| name.starts_with(start))
        && value.starts_with('/');
    let is_chosen_version = (name.starts_with("ASDF_") || name.starts_with("MISE_")) && name.ends_with("_VERSION");
    (is_place || is_chosen_version || SETTINGS.split(' ').any(|setting| setting == name))
        && secrets_of(name, value).is_empty()
        && !is_sensitive(name, value, |_| None)
}

pub fn tool_variables(all: &Variables) -> Variables {
    all.clone().into_iter().filter(|(name, value)| is_for_tools(name, value)).collect()
}

/// `current` with `tools` in place of its own variables for tools. Its own `PATH` is searched last, so that a program
/// which has been installed or moved since is found too.
pub fn with_tools(mut current: Variables, mut tools: Variables) -> Variables {
    let name = OsString::from("PATH");
    if let Some((first, last)) = tools.get(&name).zip(current.get(&name)) {
        let first: Vec<_> = env::split_paths(first).collect();
        let last: Vec<_> = env::split_paths(last).filter(|folder| !first.contains(folder)).collect();
        tools.extend(env::join_paths([first, last].concat()).ok().map(|path| (name, path)));
    }
    current.retain(|name, value| !is_for_tools(name, value));
    current.extend(tools);
    current
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(text: &str) -> Variables {
        text.split(' ')
            .filter_map(|pair| pair.split_once('='))
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    #[test]
    fn only_places_and_known_settings_are_kept() {
        let tools = "PATH=/v/bin:/bin VIRTUAL_ENV=/v JAVA_HOME=/jdk RUSTUP_TOOLCHAIN=nightly ASDF_NODEJS_VERSION=22";
        let others = "HOME=/h TMPDIR=/t CODEX_HOME=/c OPENAI_API_KEY=dummy-key-123 ODD_NAME=hunter2hunter2 APP_ENV=hunter2 \
            GOFLAGS=https://user:hunter2hunter2@example.com/x";
        assert_eq!(tool_variables(&variables(&format!("{tools} {others}"))), variables(tools));
    }

    #[test]
    fn a_runs_tools_replace_those_of_another_shell() {
        let server = variables("PATH=/conda/bin:/bin CONDA_PREFIX=/conda OPENAI_API_KEY=dummy");
        assert_eq!(
            with_tools(server, variables("PATH=/v/bin:/bin VIRTUAL_ENV=/v")),
            variables("PATH=/v/bin:/bin:/conda/bin VIRTUAL_ENV=/v OPENAI_API_KEY=dummy")
        );
    }
}
