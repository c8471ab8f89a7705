//! A server's address, as libpq reads it. No message repeats the text, since a password may be anywhere in it.

use super::tls::Security;
use crate::{Error, Result};
use postgres::{Config, config::Host};
use regex::{Captures, Regex};
use std::{env, error::Error as _, time::Duration};
use tokio_postgres_rustls::MakeRustlsConnect;

/// With these, either end gives up on a silent network after [`SILENCE`].
pub(super) const KEEPALIVE: Duration = Duration::from_secs(5);
pub(super) const KEEPALIVE_TRIES: u32 = 3;
pub(super) const SILENCE: Duration = Duration::from_secs(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// For messages.
    pub name: String,
}

/// The options that the client library does not know.
#[derive(Default)]
struct TlsOptions {
    mode: Option<String>,
    root: Option<String>,
}

impl Address {
    pub(super) fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let (rest, options) = without_tls_options(text)?;
        let mut config: Config = rest.parse().map_err(|error| unreadable(&error, text))?;
        if config.get_password().is_none()
            && let Some(password) = variable("PGPASSWORD")
        {
            config.password(password);
        }
        let name = name(&config)?;
        let security =
            Security::of(options.mode.or(variable("PGSSLMODE")), options.root.or(variable("PGSSLROOTCERT")))?;
        config.ssl_mode(security.mode);
        let unset = Config::new();
        if config.get_keepalives_idle() == unset.get_keepalives_idle() {
            config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE).keepalives_retries(KEEPALIVE_TRIES);
        }
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(SILENCE));
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        if config.get_application_name().is_none() {
            config.application_name("greenrail");
        }
        Ok(Self { config, tls: security.connector, name })
    }

    /// For reaching one of the hosts and signing in.
    pub(super) fn patience(&self) -> Duration {
        let hosts = u32::try_from(self.config.get_hosts().len()).unwrap_or(1).max(1);
        self.config.get_connect_timeout().map_or(CONNECT_TIMEOUT, |each| each.saturating_mul(hosts))
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn bad(cause: &str) -> Error {
    Error::Address { cause: format!("{cause}; write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE") }
}

fn without_tls_options(text: &str) -> Result<(String, TlsOptions)> {
    let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme));
    let after_user = if is_url { text.find('@').map_or(0, |at| at + 1) } else { 0 };
    let (user, rest) = text.split_at(after_user);
    // The library would take the rest of the password for the host.
    if is_url && (rest.contains('@') || user.split_once('?').is_some_and(|(_, query)| query.contains('='))) {
        return Err(bad("it has an @ out of place, which must be written %40"));
    }
    // The library decodes a value if it is given as that of an option that it knows.
    let (pair, carrier) = match is_url {
        true => (r"([^?&=]+)=([^&]*)&?", "postgres:///?dbname="),
        false => (r"([^\s=]+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|\S)+)", "dbname="),
    };
    let mut options = TlsOptions::default();
    let pair = Regex::new(pair).map_err(|error| bad(&error.to_string()))?;
    let rest = pair.replace_all(rest, |found: &Captures| {
        let decoded = || format!("{carrier}{}", &found[2]).parse::<Config>().ok()?.get_dbname().map(str::to_owned);
        match (&found[1], decoded()) {
            ("sslmode", Some(value)) => options.mode = Some(value),
            ("sslrootcert", Some(value)) => options.root = Some(value),
            _ => return found[0].to_owned(),
        }
        String::new()
    });
    Ok((format!("{user}{rest}"), options))
}

fn unreadable(error: &postgres::Error, text: &str) -> Error {
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    // After a password that was not quoted, what looks like an option may be the rest of it.
    let is_harmless = |option: &str| {
        option.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && text.find("password").is_none_or(|password| !text[password..].contains(option))
    };
    match cause.strip_prefix("unknown option `").and_then(|rest| rest.strip_suffix('`')) {
        Some(option) if is_harmless(option) => bad(&format!("greenrail knows no option {option}")),
        None if cause.starts_with("invalid value for option") => bad(&cause),
        _ => bad("it is no PostgreSQL address, or has a password with signs that are not escaped"),
    }
}

fn name(config: &Config) -> Result<String> {
    let ports = config.get_ports();
    let hosts = config.get_hosts().iter().enumerate().map(|(index, host)| match host {
        Host::Tcp(host) => format!("{host}:{}", ports.get(index).or(ports.first()).unwrap_or(&5432)),
        Host::Unix(dir) => dir.display().to_string(),
    });
    let hosts = hosts.collect::<Vec<_>>().join(",");
    if hosts.is_empty() {
        return Err(bad("it names no host"));
    }
    let password = if config.get_password().is_some() { ":***" } else { "" };
    let user = config.get_user().map(|user| format!("{user}{password}@")).unwrap_or_default();
    let name = format!("postgres://{user}{hosts}/{}", config.get_dbname().unwrap_or_default());
    if name.contains("password=") {
        return Err(bad("its password is not set apart from what comes before it"));
    }
    Ok(name.escape_debug().to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_gives_one_name_and_keeps_its_password() {
        let password = "s3&sslmode=x '";
        for text in [
            "postgres://u:s3&sslmode=x%20'@db:6432/g?sslmode=require",
            " postgresql://db:6432/g?sslmode=require&user=u&password=s3%26sslmode%3Dx%20'\r\n",
            r"host=db port = 6432 password='s3&sslmode=x \'' sslmode = 'require' dbname=g user=u",
        ] {
            let address = Address::parse(text).unwrap();
            assert_eq!(address.name, "postgres://u:***@db:6432/g");
            assert_eq!(address.config.get_password(), Some(password.as_bytes()));
            assert_eq!(address.config.get_ssl_mode(), postgres::config::SslMode::Require);
        }
    }

    #[test]
    fn a_bad_address_is_explained_without_any_of_its_password() {
        for (text, cause) in [
            ("postgres://u:hush@hush@db/g", "%40"),
            ("postgres://db/g?password=hush@hush", "%40"),
            ("postgres://db/g?password=hush&hush=1", "not escaped"),
            ("postgres://db/g&password=hush", "not set apart"),
            ("postgres://u:hush", "`port`"),
            ("postgres://u:hush@db/g?sslcrt=x", "no option sslcrt"),
            ("postgres://u:hush@db/g?sslmode=yes", "verify-full"),
            ("postgres://u:hush@/g", "no host"),
            ("mysql://u:hush@db/g?x=1", "no PostgreSQL address"),
            ("host=db password=hush hush=1", "not escaped"),
            ("host=db user= password=hush", "not set apart"),
        ] {
            let message = Address::parse(text).err().unwrap().to_string();
            assert!(message.contains(cause) && !message.contains("hush"), "{text}: {message}");
        }
    }
}
