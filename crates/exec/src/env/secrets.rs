//! Guesses from a variable's name and value whether it holds a secret that must be masked. Masking a common word would
//! garble every log, so a value that is in doubt does not count as a secret.

use super::dotenv;

const MIN_SECRET_CHARS: usize = 8;
const SECRET_ENDINGS: &[&str] = &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"];
const SECRET_WORDS: &[&str] = &["KEY", "PASS", "PAT", "AUTH", "CREDENTIAL", "CREDENTIALS", "DSN", "SALT", "WEBHOOK"];
/// A name that ends in one of these describes a secret or says where it is, as `TOKEN_FILE` does. It does not hold one.
const ABOUT_A_SECRET: &[&str] = &[
    "FILE", "PATH", "DIR", "SOCK", "ID", "NAME", "USER", "USERNAME", "TYPE", "METHOD", "MODE", "PROVIDER", "HOST",
    "DOMAIN", "ENDPOINT", "HEADER", "PREFIX", "TTL", "STORE", "BACKEND",
];
/// A name that ends in one of these is most often a setting, but may hold a secret: `SMTP_PASSWORD_EMAIL`.
const SETTING_ENDINGS: &[&str] = &[
    "DRIVER",
    "STRATEGY",
    "SCHEME",
    "ALGORITHM",
    "FORMAT",
    "VERSION",
    "REGION",
    "ISSUER",
    "AUDIENCE",
    "REALM",
    "SCOPE",
    "SCOPES",
    "EMAIL",
    "FIELD",
    "CLASS",
    "MODEL",
    "ENABLED",
    "LENGTH",
    "SIZE",
    "LIMIT",
    "TIMEOUT",
    "EXPIRY",
    "EXPIRES",
    "EXPIRATION",
    "LIFETIME",
    "SECONDS",
    "MS",
];
/// After one of these words, `KEY` most often means an identifier, but may hold a secret: `PAGERDUTY_ROUTING_KEY`.
const KINDS_OF_PLAIN_KEY: &[&str] =
    &["SORT", "PARTITION", "FOREIGN", "CACHE", "ROUTING", "IDEMPOTENCY", "PROJECT", "PUBLISHABLE"];
const PLACEHOLDER_STARTS: &[&str] = &["your-", "your_", "your ", "replace-me", "replace_me", "replaceme"];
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

/// Whether a variable's name suggests that its value is a secret.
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

/// Whether this is an ordinary setting, such as `SORT_KEY=created_at`: the name is in doubt, and the value is made of
/// plain words and numbers. If that value counted as a secret, every change that has the word would be refused.
pub(super) fn is_plain_setting(name: &str, value: &str) -> bool {
    let name = name.to_ascii_uppercase();
    let is_in_doubt = match name.split(['_', '-', '.']).collect::<Vec<_>>()[..] {
        [.., kind, "KEY"] => KINDS_OF_PLAIN_KEY.contains(&kind),
        [.., last] => SETTING_ENDINGS.contains(&last),
        [] => false,
    };
    let is_plain = |part: &str| match part.len() {
        0..=3 => true,
        4..=14 => part.bytes().all(|byte| byte.is_ascii_alphabetic()) || part.bytes().all(|byte| byte.is_ascii_digit()),
        _ => false,
    };
    is_in_doubt && value.trim().split(['_', '-', '.', ':', '/', '@', ',', ' ']).all(is_plain)
}

/// Returns the trimmed value, unless it is too short, a placeholder or a file's path.
pub(super) fn worth_masking(value: &str) -> Option<String> {
    let value = value.trim();
    if value.chars().count() < MIN_SECRET_CHARS || is_placeholder_or_path(value) {
        None
    } else {
        Some(value.to_owned())
    }
}

pub(super) fn is_placeholder_or_path(value: &str) -> bool {
    PLACEHOLDERS.iter().any(|placeholder| value.eq_ignore_ascii_case(placeholder))
        || PLACEHOLDER_STARTS.iter().any(|start| value.to_ascii_lowercase().starts_with(start))
        || value.chars().all(|c| value.starts_with(c))
        || value.starts_with("${")
        // A file's path. Base64 may start with a slash, but has no dot.
        || (value.starts_with(['/', '.', '~']) && value.contains('/') && value.contains('.'))
}

/// What to mask of one variable: its value if its name looks secret, and the password of a URL under any name.
pub fn secrets_of(name: &str, value: &str) -> Vec<String> {
    let whole = if looks_secret(name) && !is_plain_setting(name, value) { Some(value) } else { None };
    whole.into_iter().chain(url_password(value)).filter_map(worth_masking).collect()
}

/// A stricter test, for a value that is about to be copied elsewhere. Here a value in doubt counts as a secret, even a
/// short or common password.
pub fn may_be_secret(name: &str, value: &str) -> bool {
    looks_secret(name) || value.split_whitespace().any(|word| url_password(word).is_some())
}

pub(super) fn url_password(value: &str) -> Option<&str> {
    let (_, rest) = value.split_once("://")?;
    let authority = rest.split(['/', '?', ' ']).next()?;
    let in_authority = || Some(authority.rsplit_once('@')?.0.split_once(':')?.1);
    in_authority().or_else(|| rest.split(['?', '&']).find_map(|pair| pair.strip_prefix("password=")))
}

/// The secrets in the text of a `.env` file.
pub fn dotenv_secrets(text: &str) -> Vec<String> {
    let mut secrets = Vec::new();
    for (_, name, value) in dotenv(text) {
        secrets.extend(secrets_of(name, value));
        if value.contains('\\') {
            secrets.extend(secrets_of(name, &value.replace("\\n", "\n").replace("\\\"", "\"")));
        }
    }
    secrets
}
