//! Tells secrets from other values. Masking a common word would garble every log, so doubt about a value means no.

const SHORTEST_SECRET: usize = 8;
const SECRET_ENDINGS: &[&str] = &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"];
const SECRET_WORDS: &[&str] = &["KEY", "PASS", "PAT", "AUTH", "CREDENTIAL", "CREDENTIALS", "DSN", "SALT", "WEBHOOK"];
/// A name that ends in one of these says where a secret is, or what it is like.
const ABOUT_A_SECRET: &[&str] = &[
    "FILE", "PATH", "DIR", "SOCK", "ID", "NAME", "USER", "USERNAME", "TYPE", "METHOD", "MODE", "PROVIDER", "HOST",
    "DOMAIN", "ENDPOINT", "HEADER", "PREFIX", "TTL", "STORE", "BACKEND",
];
const PLACEHOLDERS: &[&str] = &[
    "password",
    "changeme",
    "change-me",
    "change_me",
    "postgres",
    "localhost",
    "undefined",
    "disabled",
    "required",
    "optional",
    "development",
    "production",
    "placeholder",
    "12345678",
];

pub(super) fn looks_secret(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let words: Vec<&str> = name.split(['_', '-', '.']).collect();
    let has = |word| words.contains(&word);
    let is_about = words
        .last()
        .is_some_and(|last| ABOUT_A_SECRET.contains(last) || (matches!(*last, "URL" | "URI") && !has("WEBHOOK")));
    !is_about
        && !has("PUBLIC")
        && !name.starts_with("GIT_CONFIG_KEY_")
        && words.iter().any(|word| SECRET_WORDS.contains(word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end)))
}

pub(super) fn worth_masking(value: &str) -> Option<String> {
    let value = value.trim();
    let trivial = value.chars().count() < SHORTEST_SECRET
        || PLACEHOLDERS.iter().any(|placeholder| value.eq_ignore_ascii_case(placeholder))
        || value.chars().all(|c| value.starts_with(c))
        || value.starts_with("${")
        // A file's path. Base64 may start with a slash, but has no dot.
        || (value.starts_with(['/', '.', '~']) && value.contains('/') && value.contains('.'));
    (!trivial).then(|| value.to_owned())
}

/// What to mask of one variable: its value if its name looks secret, and the password of a URL under any name.
pub fn secrets_of(name: &str, value: &str) -> Vec<String> {
    let whole = looks_secret(name).then_some(value);
    whole.into_iter().chain(url_password(value)).filter_map(worth_masking).collect()
}

fn url_password(value: &str) -> Option<&str> {
    let (_, rest) = value.split_once("://")?;
    let authority = rest.split(['/', '?', ' ']).next()?;
    let in_authority = || Some(authority.rsplit_once('@')?.0.split_once(':')?.1);
    in_authority().or_else(|| rest.split(['?', '&']).find_map(|pair| pair.strip_prefix("password=")))
}

/// The secrets in the text of a `.env` file. Values are taken as written, and lines that make no sense are skipped.
pub fn dotenv_secrets(text: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    let mut rest = text.trim_start_matches('\u{feff}');
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        let assignment = line.split_once('=').filter(|_| !line.trim_start().starts_with('#'));
        let Some((name, raw)) = assignment else {
            rest = next;
            continue;
        };
        // A quoted value may go on over several lines.
        let (value, after) = quoted(&rest[line.len() - raw.trim_start().len()..])
            .unwrap_or_else(|| (raw.split(" #").next().unwrap_or(raw).trim(), next));
        let name = name.split_whitespace().next_back().unwrap_or_default();
        secrets.extend(secrets_of(name, value));
        if value.contains('\\') {
            secrets.extend(secrets_of(name, &value.replace("\\n", "\n").replace("\\\"", "\"")));
        }
        rest = after;
    }
    secrets
}

/// The inside of the quotes that `text` starts with, and what follows them.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let quote = text.chars().next().filter(|c| matches!(c, '"' | '\'' | '`'))?;
    let inside = &text[1..];
    let (end, _) = inside.match_indices(quote).find(|(at, _)| quote != '"' || !inside[..*at].ends_with('\\'))?;
    Some((&inside[..end], &inside[end + 1..]))
}
