//! Checks that a path or glob pattern stays inside the repository, and whether two lists of patterns can match the same
//! file.

const MAX_PATH_BYTES: usize = 1024;
const MAX_ALTERNATIONS: usize = 16;

/// Why this may not be used as a path or pattern in the repository, with what to do instead.
pub fn unsafe_path(path: &str) -> Option<String> {
    // Each alternative of `{a,b}` is a name too.
    let names = || path.split(['/', '{', ',', '}']);
    let reason = if path.trim().is_empty() {
        "it is empty; name a file or folder"
    } else if path.trim() != path {
        "it starts or ends with a space; remove that, or match it with ?"
    } else if path.len() > MAX_PATH_BYTES || path.matches('{').count() > MAX_ALTERNATIONS {
        "it is too long or too intricate; name a folder instead"
    } else if path.starts_with('/') || path == "~" || path.starts_with("~/") || path.get(1..3) == Some(":/") {
        "it is absolute; give it relative to the repository's root"
    } else if path.contains('\\') {
        "it holds a backslash; separate folders with /"
    } else if path.contains(char::is_control) {
        "it holds a control character; match that with ?"
    } else if names().any(|name| name == "..") {
        "`..` could leave the repository; give the path from the repository's root"
    } else if names().any(|name| name.eq_ignore_ascii_case(".git")) {
        "`.git` belongs to git; name files of the working tree"
    } else {
        return globset::Glob::new(path)
            .err()
            .map(|error| format!("it is not a valid pattern ({}); write it like src/**/*.rs", error.kind()));
    };
    Some(reason.to_owned())
}

/// Whether some file could fall under both lists of patterns. An empty list means anywhere. In doubt, they overlap.
pub fn paths_overlap(ours: &[String], theirs: &[String]) -> bool {
    ours.is_empty() || theirs.is_empty() || ours.iter().any(|a| theirs.iter().any(|b| patterns_overlap(a, b)))
}

/// A pattern also covers everything below what it names. So two patterns are disjoint only if their names differ at a
/// depth that both reach.
fn patterns_overlap(a: &str, b: &str) -> bool {
    // Some file systems do not tell cases apart.
    let a = a.to_lowercase();
    let b = b.to_lowercase();
    fixed_names(&a).zip(fixed_names(&b)).all(|(a, b)| names_overlap(a, b))
}

/// The leading parts of a pattern that each stand for exactly one name.
fn fixed_names(pattern: &str) -> impl Iterator<Item = &str> {
    let names = pattern.split('/').filter(|name| !matches!(*name, "" | "."));
    names.take_while(|name| !name.contains("**") && !name.contains(['{', '[', '\\']))
}

/// Whether two names with `*` or `?` could match the same text. Only their literal starts and ends are compared.
fn names_overlap(a: &str, b: &str) -> bool {
    const WILDCARDS: [char; 2] = ['*', '?'];
    if !a.contains(WILDCARDS) && !b.contains(WILDCARDS) {
        return a == b;
    }
    let ends = |name| {
        let mut literals = str::split(name, WILDCARDS);
        let first = literals.next().unwrap_or_default();
        (first, literals.next_back().unwrap_or(first))
    };
    let (a_start, a_end) = ends(a);
    let (b_start, b_end) = ends(b);
    (a_start.starts_with(b_start) || b_start.starts_with(a_start)) && (a_end.ends_with(b_end) || b_end.ends_with(a_end))
}
