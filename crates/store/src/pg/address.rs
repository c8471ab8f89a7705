//! Parses a PostgreSQL server's address as libpq does, either as a URL or as `key=value` pairs. No error message
//! repeats the address, because a password may be anywhere in it.

use super::tls::TlsSettings;
use crate::{Error, Result};
use postgres::{Config, config::Host};
use regex::{Captures, Regex};
use std::{env, error::Error as _, time::Duration};
use tokio_postgres_rustls::MakeRustlsConnect;

/// TCP keepalive settings, with which both ends notice a dead network after [`DEAD_NETWORK_TIMEOUT`].
pub(super) const KEEPALIVE: Duration = Duration::from_secs(5);
pub(super) const KEEPALIVE_TRIES: u32 = 3;
pub(super) const DEAD_NETWORK_TIMEOUT: Duration = Duration::from_secs(20);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub(super) struct Address {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// The address without its password, for messages and the log.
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
        let tls_settings =
            TlsSettings::of(options.mode.or(variable("PGSSLMODE")), options.root.or(variable("PGSSLROOTCERT")))?;
        config.ssl_mode(tls_settings.mode);
        let unset = Config::new();
        if config.get_keepalives_idle() == unset.get_keepalives_idle() {
            config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE).keepalives_retries(KEEPALIVE_TRIES);
        }
        config.tcp_user_timeout(config.get_tcp_user_timeout().copied().unwrap_or(DEAD_NETWORK_TIMEOUT));
        config.connect_timeout(config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT));
        if config.get_application_name().is_none() {
            config.application_name("greenrail");
        }
        Ok(Self { config, tls: tls_settings.connector, name })
    }

    /// How long to wait for a connection, including signing in. Each host gets its own share of time.
    pub(super) fn connect_time_limit(&self) -> Duration {
        let hosts = u32::try_from(self.config.get_hosts().len()).unwrap_or(1).max(1);
        self.config.get_connect_timeout().map_or(CONNECT_TIMEOUT, |each| each.saturating_mul(hosts))
    }
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn bad_address(cause: &str) -> Error {
    Error::Address { cause: format!("{cause}; write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE") }
}

/// Takes `sslmode` and `sslrootcert` out of the address, because the client library does not fully support them.
fn without_tls_options(text: &str) -> Result<(String, TlsOptions)> {
    let is_url = ["postgres://", "postgresql://"].iter().any(|scheme| text.starts_with(scheme));
    let after_user = if is_url { text.find('@').map_or(0, |at| at + 1) } else { 0 };
    let (user, rest) = text.split_at(after_user);
    // The library would take the rest of the password for the host.
    if is_url && (rest.contains('@') || user.split_once('?').is_some_and(|(_, query)| query.contains('='))) {
        return Err(bad_address("it has an @ out of place, which must be written %40"));
    }
    // `pair` matches one option. To decode a value's quotes and escapes, we give it to the library as the value of
    // `dbname`, by putting `carrier` in front.
    let (pair, carrier) = if is_url {
        (r"([^?&=]+)=([^&]*)&?", "postgres:///?dbname=")
    } else {
        (r"([^\s=]+)\s*=\s*('(?:\\.|[^'\\])*'|(?:\\.|\S)+)", "dbname=")
    };
    let mut options = TlsOptions::default();
    let pair = Regex::new(pair).map_err(|error| bad_address(&error.to_string()))?;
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

/// The error for an address that the library cannot parse. The library's errors have no kinds, so their text is read;
/// it is repeated only where it cannot hold part of a password.
fn unreadable(error: &postgres::Error, text: &str) -> Error {
    let cause = error.source().map(ToString::to_string).unwrap_or_default();
    // After a password that was not quoted, what looks like an option may be the rest of it.
    let is_harmless = |option: &str| {
        option.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_')
            && text.find("password").is_none_or(|password| !text[password..].contains(option))
    };
    match cause.strip_prefix("unknown option `").and_then(|rest| rest.strip_suffix('`')) {
        Some(option) if is_harmless(option) => bad_address(&format!("greenrail knows no option {option}")),
        None if cause.starts_with("invalid value for option") => bad_address(&cause),
        _ => bad_address("it is no PostgreSQL address, or has a password with signs that are not escaped"),
    }
}

/// The address as a URL with its password hidden.
fn name(config: &Config) -> Result<String> {
    let ports = config.get_ports();
    let hosts = config.get_hosts().iter().enumerate().map(|(index, host)| match host {
        Host::Tcp(host) => format!("{host}:{}", ports.get(index).or(ports.first()).unwrap_or(&5432)),
        Host::Unix(dir) => dir.display().to_string(),
    });
    let hosts = hosts.collect::<Vec<_>>().join(",");
    if hosts.is_empty() {
        return Err(bad_address("it names no host"));
    }
    let password = if config.get_password().is_some() { ":***" } else { "" };
    let user = config.get_user().map(|user| format!("{user}{password}@")).unwrap_or_default();
    let name = format!("postgres://{user}{hosts}/{}", config.get_dbname().unwrap_or_default());
    if name.contains("password=") {
        return Err(bad_address("its password is not set apart from what comes before it"));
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
