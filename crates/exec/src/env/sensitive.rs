//! Decides whether a variable that is not a well-known credential is withheld all the same.
//!
//! This differs from masking in two ways. A short password counts, since withholding it garbles nothing. The password of
//! a service on this machine does not, since that is how a suite reaches its own database.

use super::secrets::{is_placeholder_or_path, is_plain_setting, looks_secret, url_password};
use std::net::IpAddr;

/// What suites set where a library wants some key, and switches.
const DUMMIES: &str = "test testing tests dummy fake mock example sample secret none null local dev root admin guest \
    user pass foo bar minioadmin true false yes no on off auto always never";
/// Secrets whose names do not say so.
const OTHER_NAMES: &[&str] = &["MYSQL_PWD", "BW_SESSION", "SSHPASS", "DOCKER_AUTH_CONFIG", "KUBECONFIG_DATA"];
/// How the tokens of well-known services start.
const TOKEN_STARTS: &[&str] = &["ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "sk-", "sk_live_", "xoxb-", "xoxp-"];
const SHORTEST_TOKEN: usize = 24;
/// A longer number may be a PIN.
const LONGEST_COUNT: usize = 5;

/// `value_of` looks up the other variables.
pub fn is_sensitive(name: &str, value: &str, value_of: impl Fn(&str) -> Option<String>) -> bool {
    let value = value.trim();
    // Nothing reaches the network without the proxy, not even an agent's provider.
    if name.to_ascii_uppercase().ends_with("_PROXY") || is_dummy(value) {
        return false;
    }
    let is_token = value.len() >= SHORTEST_TOKEN && TOKEN_STARTS.iter().any(|start| value.starts_with(start));
    if is_token || value.contains("PRIVATE KEY-----") {
        return true;
    }
    if is_local_url(value) {
        return false;
    }
    if has_remote_login(value) {
        return true;
    }
    let has_secret_name = looks_secret(name) || OTHER_NAMES.contains(&name) || name.starts_with("OP_SESSION_");
    has_secret_name && !is_plain_setting(name, value) && !is_password_of_local_service(name, value_of)
}

fn is_dummy(value: &str) -> bool {
    is_placeholder_or_path(value)
        || DUMMIES.split_whitespace().any(|dummy| value.eq_ignore_ascii_case(dummy))
        || (value.len() <= LONGEST_COUNT && value.bytes().all(|byte| byte.is_ascii_digit()))
}

/// Whether the value has a URL or a connection string with a real password for another machine.
fn has_remote_login(value: &str) -> bool {
    let in_url = |word| url_password(word).is_some_and(|password| !is_dummy(password)) && !is_local_url(word);
    let field = |names: &[&str]| {
        let mut fields = value.split([';', ' ']).filter_map(|field| field.split_once('='));
        fields.find(|(key, _)| names.iter().any(|name| key.eq_ignore_ascii_case(name))).map(|(_, value)| value)
    };
    let in_fields = field(&["password", "pwd", "accountkey", "sharedaccesskey"]).is_some_and(|it| !is_dummy(it));
    value.split([' ', ',']).any(in_url) || (in_fields && !field(&["host", "server", "source"]).is_some_and(is_local))
}

fn is_local_url(value: &str) -> bool {
    let authority = value.split_once("://").and_then(|(_, rest)| rest.split(['/', '?']).next());
    !value.contains(' ')
        && value.matches("://").count() == 1
        && authority.is_some_and(|authority| is_local(authority.rsplit('@').next().unwrap_or(authority)))
}

/// Whether a host, which may have a port, is this machine. No host, or a path, means a socket.
fn is_local(host: &str) -> bool {
    let name = match host.strip_prefix('[') {
        Some(rest) => rest.split(']').next(),
        None if host == "::1" => Some(host),
        None => host.split([':', ',']).next(),
    };
    name.is_none_or(|name| {
        name.is_empty()
            || name.starts_with('/')
            || name == "localhost"
            || name.ends_with(".localhost")
            || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback() || address.is_unspecified())
    })
}

/// `DB_PASSWORD` with a local `DB_HOST`. PostgreSQL and MySQL use a local socket if no host is set.
fn is_password_of_local_service(name: &str, value_of: impl Fn(&str) -> Option<String>) -> bool {
    match name {
        "PGPASSWORD" => value_of("PGHOST").is_none_or(|host| is_local(&host)),
        "MYSQL_PWD" => value_of("MYSQL_HOST").is_none_or(|host| is_local(&host)),
        _ => {
            let service = ["PASSWORD", "PASSWD", "PASS"].iter().find_map(|ending| name.strip_suffix(ending));
            let host = service.filter(|it| !it.is_empty()).and_then(|service| value_of(&format!("{service}HOST")));
            host.is_some_and(|host| is_local(&host))
        }
    }
}

/// The text without the user and the password of any URL in it.
pub fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let mut bare = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let authority = part.split(['/', ' ', '\n', '"', '\'', '<']).next().unwrap_or(part);
        bare += "://";
        bare += authority.rfind('@').map_or(part, |at| &part[at + 1..]);
    }
    bare
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_withheld(assignment: &str) -> bool {
        let (name, value) = assignment.split_once('=').unwrap();
        let hosts = [("DB_HOST", "127.0.0.1"), ("MAIL_HOST", "mail.example.com")];
        is_sensitive(name, value, |name| hosts.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()))
    }

    #[test]
    fn secrets_are_withheld() {
        for assignment in [
            "STRIPE_SECRET_KEY=rk_4eC39HqLyjWDarjtT1zdp7dc",
            "MAIL_PASSWORD=hunter2",
            "DATABASE_URL=postgres://app:s3cr3t@db.example.com/app",
            "DATABASE_URL=postgres://localhost:s3cr3t@db.example.com/app",
            "ConnectionStrings__Main=Server=db.example.com;User Id=a;Password=s3cr3t",
            "MINE=ghp_0123456789abcdefghijklmnopqrstuvwxyz",
            "SENTRY_DSN=https://0123abcd@sentry.example.com/1",
        ] {
            assert!(is_withheld(assignment), "{assignment}");
        }
    }

    #[test]
    fn what_ordinary_suites_need_is_not() {
        for assignment in [
            "DATABASE_URL=postgres://app:s3cr3t@localhost:5432/app",
            "DATABASE_DSN=mysql://app:s3cr3t@[::1]:3306/app",
            "DATABASE_URL=postgres://postgres:postgres@db/app",
            "ConnectionStrings__Main=Server=localhost,1433;Password=s3cr3t",
            "DB_PASSWORD=s3cr3t-0123",
            "PGPASSWORD=s3cr3t-0123",
            "AWS_SECRET_ACCESS_KEY=testing",
            "SECRET_KEY=changeme",
            "API_TOKEN=",
            "SORT_KEY=created_at",
            "USE_AUTH=1",
            "TLS_KEY=/etc/ssl/test.key",
            "HTTPS_PROXY=http://me:s3cr3t@proxy.example.com:3128",
        ] {
            assert!(!is_withheld(assignment), "{assignment}");
        }
    }

    #[test]
    fn an_address_outlasts_its_login() {
        assert_eq!(without_logins("https://me:p@ss@a.test/@x https://b.test"), "https://a.test/@x https://b.test");
    }
}
