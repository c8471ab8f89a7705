//! Infers the checks of Maven and Gradle projects. These tools fetch their plug-ins and dependencies as they build, so
//! they need no set-up.

use super::{
    ci::CiCommand,
    inferred::{Inferred, argv},
    tree::TrackedFiles,
};
use crate::shell::is_among;
use greenrail_types::not_run::NotRunReason;

const GRADLE: [&str; 4] = ["settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts"];
const MAVEN_LINTERS: &str = "spotless:check checkstyle:check pmd:check fmt:check formatter:validate";
const GRADLE_LINTERS: &str = "spotlessCheck checkstyleMain ktlintCheck detekt";

pub(super) fn infer(tree: &TrackedFiles, ci: &[CiCommand], found: &mut Inferred) {
    // A wrapper script is run with bash, because one that was committed on Windows is not executable.
    let tool = |wrapper, program| if tree.has(wrapper) { format!("bash {wrapper}") } else { String::from(program) };
    let (name, start, linters) = if tree.has("pom.xml") {
        found.add_note("pom.xml is a Maven project.");
        ("maven", format!("{} --batch-mode", tool("mvnw", "mvn")), MAVEN_LINTERS)
    } else if let Some(file) = tree.first(&GRADLE) {
        found.add_note(format!("{file} is a Gradle project."));
        // A daemon would outlive the check, and serve other workspaces from inside this one's sandbox.
        ("gradle", format!("{} --no-daemon", tool("gradlew", "gradle")), GRADLE_LINTERS)
    } else {
        return;
    };
    found.add_tests(name, argv(&format!("{start} test")));
    found.env.insert("JAVA_TOOL_OPTIONS".into(), "-Djava.io.tmpdir=\"${TMPDIR}\" -XX:-UsePerfData".into());
    found.add_note("Java ignores TMPDIR, so JAVA_TOOL_OPTIONS points it at a folder that it may write to.");
    for command in ci.iter().filter(|command| command.cwd.is_empty()) {
        for goal in &command.words[1..] {
            if is_among(linters, goal) {
                found.add_from_ci(command, goal, argv(&format!("{start} {goal}")));
            } else if is_among("verify check integration-test", goal) {
                // These run the same tests, and whatever else the build has bound to them.
                found.add_not_run(command, NotRunReason::Unknown);
            }
        }
    }
}
