//! Tells secrets from other values. Masking a common word would garble every log, so doubt about a value means no.

use super::dotenv;

const SHORTEST_SECRET: usize = 8;
const SECRET_ENDINGS: &[&str] = &["TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY"];
const SECRET_WORDS: &[&str] = &["KEY", "PASS", "PAT", "AUTH", "CREDENTIAL", "CREDENTIALS", "DSN", "SALT", "WEBHOOK"];
/// A name that ends in one of these says where a secret is, or what it is like.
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

/// Whether the name leaves it in doubt, and the value is made of plain words and numbers, as `created_at` is. Taking
/// that for a secret would refuse every change that has the word.
fn is_plain_setting(name: &str, value: &str) -> bool {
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

pub(super) fn worth_masking(value: &str) -> Option<String> {
    let value = value.trim();
    let trivial = value.chars().count() < SHORTEST_SECRET
        || PLACEHOLDERS.iter().any(|placeholder| value.eq_ignore_ascii_case(placeholder))
        || PLACEHOLDER_STARTS.iter().any(|start| value.to_ascii_lowercase().starts_with(start))
        || value.chars().all(|c| value.starts_with(c))
        || value.starts_with("${")
        // A file's path. Base64 may start with a slash, but has no dot.
        || (value.starts_with(['/', '.', '~']) && value.contains('/') && value.contains('.'));
    (!trivial).then(|| value.to_owned())
}

/// What to mask of one variable: its value if its name looks secret, and the password of a URL under any name.
pub fn secrets_of(name: &str, value: &str) -> Vec<String> {
    let whole = (looks_secret(name) && !is_plain_setting(name, value)).then_some(value);
    whole.into_iter().chain(url_password(value)).filter_map(worth_masking).collect()
}

/// For a value that is about to be copied, where doubt means yes: even a short or common password counts.
pub fn may_be_secret(name: &str, value: &str) -> bool {
    looks_secret(name) || value.split_whitespace().any(|word| url_password(word).is_some())
}

fn url_password(value: &str) -> Option<&str> {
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
