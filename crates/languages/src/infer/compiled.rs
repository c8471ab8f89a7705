//! Infers the checks of Cargo, Go, Maven and Gradle projects. These tools fetch their dependencies as they build, so
//! they need no set-up.

use super::{
    inferred::{Inferred, argv},
    tree::TrackedFiles,
};

pub(super) fn cargo(tree: &TrackedFiles, found: &mut Inferred) {
    if !tree.has("Cargo.toml") {
        return;
    }
    let is_workspace = tree.toml("Cargo.toml")["workspace"].is_object();
    found.add_check("cargo", argv(if is_workspace { "cargo test --workspace" } else { "cargo test" }));
    found.add_note(format!("Cargo.toml is a Cargo {}.", if is_workspace { "workspace" } else { "package" }));
    found.keep_folder(tree, "target");
}

pub(super) fn go(tree: &TrackedFiles, found: &mut Inferred) {
    // `./...` stops at the edge of a module, so a workspace needs a pattern for each.
    let work = tree.text("go.work");
    let words = work.lines().flat_map(|line| line.split("//").next()).filter(|line| !line.contains("=>"));
    let used = words.flat_map(str::split_whitespace).map(|word| word.trim_start_matches("./").trim_end_matches('/'));
    let members = used.filter(|folder| tree.has(&format!("{folder}/go.mod"))).map(|folder| format!("./{folder}/..."));
    let patterns: Vec<_> = tree.has("go.mod").then(|| "./...".to_owned()).into_iter().chain(members).collect();
    if !patterns.is_empty() {
        let mut command = argv("go test");
        command.0.extend(patterns);
        found.add_check("go", command);
        found.add_note("go.mod is a Go module.");
    }
}

pub(super) fn java(tree: &TrackedFiles, found: &mut Inferred) {
    const GRADLE: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
    // A wrapper script is run with bash, because one that was committed on Windows is not executable.
    let tool = |wrapper, program| if tree.has(wrapper) { format!("bash {wrapper}") } else { String::from(program) };
    if tree.has("pom.xml") {
        found.add_check("maven", argv(&format!("{} --batch-mode test", tool("mvnw", "mvn"))));
        found.add_note("pom.xml is a Maven project.");
    } else if let Some(file) = tree.first(&GRADLE) {
        // A daemon would outlive the check, and serve other workspaces from inside this one's sandbox.
        found.add_check("gradle", argv(&format!("{} --no-daemon test", tool("gradlew", "gradle"))));
        found.add_note(format!("{file} is a Gradle project."));
    } else {
        return;
    }
    found.env.insert("JAVA_TOOL_OPTIONS".into(), "-Djava.io.tmpdir=\"${TMPDIR}\" -XX:-UsePerfData".into());
    found.add_note("Java ignores TMPDIR, so JAVA_TOOL_OPTIONS points it at a folder that it may write to.");
}
