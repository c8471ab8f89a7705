//! Tells whether a project's checks and set-up need a container engine.

use crate::{
    files::{file_name, package_json},
    makefile::{self, Makefile},
    products::is_manifest,
};
use std::collections::BTreeSet;

const ENGINE_PROGRAMS: [&str; 8] =
    ["docker", "docker-compose", "podman", "podman-compose", "nerdctl", "supabase", "devcontainer", "dagger"];
/// Libraries that start containers for tests.
const LIBRARIES: [&str; 5] = ["testcontainers", "dockertest", "pytest-docker", "dockerode", "bollard"];
const COMPOSE_FILES: [&str; 4] = ["compose.yaml", "compose.yml", "docker-compose.yaml", "docker-compose.yml"];
/// The most scripts and manifests that are read.
const MAX_READS: usize = 200;

/// `commands` are the checks, set-up and teardown. A Dockerfile alone does not count, since most are only for shipping.
pub fn uses_container_engine(commands: &[String], read: &dyn Fn(&str) -> Option<String>, files: &[String]) -> bool {
    let names_library = |path: &String| {
        let text = read(path).unwrap_or_default().to_lowercase();
        LIBRARIES.iter().any(|library| text.contains(library))
    };
    let declares_packages = |path: &&String| {
        let name = file_name(path);
        (is_manifest(path) && !name.contains("lock") && name != "go.sum")
            || name.contains(".gradle")
            || name == "libs.versions.toml"
    };
    files.iter().any(|path| COMPOSE_FILES.contains(&path.as_str()))
        || calls_engine(commands, read, files)
        || files.iter().filter(declares_packages).take(MAX_READS).any(names_library)
}

/// Follows the words of the commands into the scripts, package scripts and make targets that they name.
fn calls_engine(commands: &[String], read: &dyn Fn(&str) -> Option<String>, files: &[String]) -> bool {
    let tracked: BTreeSet<&str> = files.iter().map(String::as_str).collect();
    let text = |path: &str| if tracked.contains(path) { read(path) } else { None };
    let package = package_json(&text("package.json").unwrap_or_default());
    let makefile = Makefile::parse(&makefile::NAMES.into_iter().find_map(text).unwrap_or_default());
    let mut pending = commands.to_vec();
    let mut seen = BTreeSet::new();
    let mut reads = 0;
    while let Some(script) = pending.pop() {
        let lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
        let words = lines
            .flat_map(|line| line.split(|letter: char| letter.is_whitespace() || ";&|()'\"`=@,[]".contains(letter)));
        for word in words.map(|word| word.trim_start_matches("./")).filter(|word| seen.insert((*word).to_owned())) {
            if ENGINE_PROGRAMS.contains(&word) || (word.starts_with('/') && ENGINE_PROGRAMS.contains(&file_name(word)))
            {
                return true;
            }
            let scripts = ["", "pre", "post"].map(|prefix| package["scripts"][format!("{prefix}{word}")].as_str());
            pending.extend(scripts.into_iter().flatten().map(str::to_owned));
            pending.extend(makefile.commands(word));
            if reads < MAX_READS && tracked.contains(word) && !is_manifest(word) {
                reads += 1;
                pending.extend(read(word));
            }
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    fn uses(command: &str, tree: &[(&str, &str)]) -> bool {
        let files: Vec<String> = tree.iter().map(|(path, _)| (*path).to_owned()).collect();
        let read = |wanted: &str| Some(tree.iter().find(|(path, _)| *path == wanted)?.1.to_owned());
        uses_container_engine(&[command.to_owned()], &read, &files)
    }

    #[test]
    fn only_what_the_commands_reach_counts() {
        let makefile = ("Makefile", "test:\n\tsh ci/test.sh\nimage:\n\tdocker build .\n");
        assert!(!uses("make test", &[makefile, ("ci/test.sh", "# no docker here\npytest"), ("Dockerfile", "")]));
        assert!(uses("make test", &[makefile, ("ci/test.sh", "docker run -v .:/app tests")]));
        assert!(uses("npm test", &[("package.json", r#"{"scripts": {"pretest": "podman start db"}}"#)]));
        assert!(uses("go test ./...", &[("go.mod", "require github.com/testcontainers/testcontainers-go v0.1.0")]));
        assert!(uses("pytest", &[("compose.yaml", "")]));
    }
}
