//! What the words of a command, or the name of a script or a job, say about it.

use crate::files::pattern;
use greenrail_types::not_run::NotRunReason;
use regex::Regex;
use std::sync::LazyLock;

pub(in crate::infer) fn is_check_name(name: &str) -> bool {
    static CHECK: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?ix) (^|[^a-z]) ( \w*tests? | specs? | rspec | \w*lint\w* | \w*check\w* | types | typing | fmt | format | style
            | clippy | miri | vet | verify | audit | e2e | nox | gotestsum | rubocop | gofmt | playwright | cypress ) ($|[^a-z])",
        )
    });
    CHECK.is_match(name) && !name.contains("latest") && !name.contains("checkout")
}

/// What a script needs, going by the programs that it calls.
pub(in crate::infer) fn obstacle_in(script: &str) -> Option<NotRunReason> {
    static RULES: LazyLock<[(Regex, NotRunReason); 4]> = LazyLock::new(|| {
        [
            (r"(^|[\s;&|(])sudo\s", NotRunReason::Sudo),
            (
                r"\b((npm|pnpm|yarn|cargo|poetry|uv) publish|twine upload|(gem|git|docker) push)\b",
                NotRunReason::Deploys,
            ),
            (r"(^|[\s;&|(])(docker|docker-compose|podman|kubectl)\s", NotRunReason::Service),
            (r"\b(playwright|cypress|karma|wdio|testcafe|xvfb-run)(\s|$)|--browser\b", NotRunReason::Browser),
        ]
        .map(|(source, reason)| (pattern(source), reason))
    });
    let mut lines = script.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.find_map(|line| RULES.iter().find(|(rule, _)| rule.is_match(line)).map(|(_, reason)| *reason))
}

/// What a job, a script or a target does, going by its name.
pub(in crate::infer) fn obstacle_in_name(name: &str) -> Option<NotRunReason> {
    static DEPLOYS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)(^|[\s:_./]|\w-)(deploy|publish|release)($|[\s:_.-])"));
    static BROWSER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)(^|[\s:_-])(e2e|browsers?)($|[\s:_-])"));
    if DEPLOYS.is_match(name) {
        Some(NotRunReason::Deploys)
    } else {
        BROWSER.is_match(name).then_some(NotRunReason::Browser)
    }
}

/// Whether a runner, an image or a toolchain is one that few users have.
pub(super) fn is_other_platform(name: &str) -> bool {
    static OTHER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i)windows|macos|nightly|miri"));
    OTHER.is_match(name)
}
