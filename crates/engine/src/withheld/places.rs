//! Turns the short spelling of a tool's files into paths.

use greenrail_exec::env::Variables;
use std::{
    env,
    ffi::OsStr,
    path::{Path, PathBuf},
};

/// The paths that `places` stand for. They are separated by white space, and `+` stands for a space.
///
/// A place starts in the home folder, or with `$NAME` at each path in that variable. One in `.config` or `.local/share`
/// is also looked for where the XDG variables move those folders.
pub(super) fn resolve(places: &str, variables: &Variables) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    for place in places.split_whitespace().map(|place| place.replace('+', " ")) {
        if let Some(place) = place.strip_prefix('$') {
            let (name, rest) = place.split_once('/').unwrap_or((place, ""));
            paths.extend(under(name, rest, variables));
            continue;
        }
        paths.extend(home(variables).map(|home| home.join(&place)));
        for (folder, name) in [(".config/", "XDG_CONFIG_HOME"), (".local/share/", "XDG_DATA_HOME")] {
            paths.extend(place.strip_prefix(folder).into_iter().flat_map(|rest| under(name, rest, variables)));
        }
    }
    paths
}

fn under(name: &str, rest: &str, variables: &Variables) -> Vec<PathBuf> {
    let roots = variables.get(OsStr::new(name)).into_iter().flat_map(env::split_paths);
    let roots = roots.map(|root| from_tilde(&root, variables)).filter(|root| root.is_absolute());
    roots.map(|root| if rest.is_empty() { root } else { root.join(rest) }).collect()
}

pub(super) fn home(variables: &Variables) -> Option<&Path> {
    variables.get(OsStr::new("HOME")).map(Path::new).filter(|home| home.is_absolute())
}

pub(super) fn from_tilde(path: &Path, variables: &Variables) -> PathBuf {
    path.strip_prefix("~").ok().zip(home(variables)).map_or_else(|| path.to_owned(), |(rest, home)| home.join(rest))
}
