//! Cargo, Go, Maven and Gradle, which fetch what they need as they build and so have no set-up.

use super::{Inferred, Tree, argv};

pub(super) fn cargo(tree: &Tree, found: &mut Inferred) {
    if !tree.has("Cargo.toml") {
        return;
    }
    let is_workspace = tree.toml("Cargo.toml")["workspace"].is_object();
    found.check("cargo", argv(if is_workspace { "cargo test --workspace" } else { "cargo test" }));
    found.note(format!("Cargo.toml is a Cargo {}.", if is_workspace { "workspace" } else { "package" }));
    found.keep_folder(tree, "target");
}

pub(super) fn go(tree: &Tree, found: &mut Inferred) {
    // `./...` stops at the edge of a module, so a workspace needs a pattern for each.
    let work = tree.text("go.work");
    let words = work.lines().flat_map(|line| line.split("//").next()).filter(|line| !line.contains("=>"));
    let used = words.flat_map(str::split_whitespace).map(|word| word.trim_start_matches("./").trim_end_matches('/'));
    let members = used.filter(|folder| tree.has(&format!("{folder}/go.mod"))).map(|folder| format!("./{folder}/..."));
    let patterns: Vec<_> = tree.has("go.mod").then(|| "./...".to_owned()).into_iter().chain(members).collect();
    if !patterns.is_empty() {
        let mut command = argv("go test");
        command.0.extend(patterns);
        found.check("go", command);
        found.note("go.mod is a Go module.");
    }
}

pub(super) fn java(tree: &Tree, found: &mut Inferred) {
    const GRADLE: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
    // A wrapper goes through a shell because one that was committed on Windows is not executable.
    let tool = |wrapper, program| if tree.has(wrapper) { format!("bash {wrapper}") } else { String::from(program) };
    if tree.has("pom.xml") {
        found.check("maven", argv(&format!("{} --batch-mode test", tool("mvnw", "mvn"))));
        found.note("pom.xml is a Maven project.");
    } else if let Some(file) = tree.first(&GRADLE) {
        // A daemon would outlive the check, and serve other workspaces from inside this one's sandbox.
        found.check("gradle", argv(&format!("{} --no-daemon test", tool("gradlew", "gradle"))));
        found.note(format!("{file} is a Gradle project."));
    } else {
        return;
    }
    found.env.insert("JAVA_TOOL_OPTIONS".into(), "-Djava.io.tmpdir=\"${TMPDIR}\" -XX:-UsePerfData".into());
    found.note("Java ignores TMPDIR, so JAVA_TOOL_OPTIONS points it at a folder that it may write to.");
}
