//! The settings that limit which hosts a run's programs can reach.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, net::Ipv6Addr, str::FromStr};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NetworkMode {
    #[default]
    Auto,
    Limited,
    Open,
}

/// `NAME` for the ports 80 and 443, or `NAME:PORT`. A leading `*.` stands for any subdomain.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct HostPattern {
    /// In lower case, and without the brackets of an IPv6 address. A `*` further in matches within one label.
    name: String,
    port: Option<u16>,
}

impl HostPattern {
    pub fn allows(&self, host: &str, port: u16) -> bool {
        let host = host.trim_end_matches('.').to_ascii_lowercase();
        let has_port = self.port.map_or(port == 80 || port == 443, |own| own == port);
        let labels: Vec<&str> = host.split('.').collect();
        let any_subdomain = self.name.strip_prefix("*.");
        let wanted: Vec<&str> = any_subdomain.unwrap_or(&self.name).split('.').collect();
        let has_depth =
            if any_subdomain.is_some() { labels.len() > wanted.len() } else { labels.len() == wanted.len() };
        let matches = |(wanted, label): (&&str, &&str)| match wanted.split_once('*') {
            Some((start, end)) => label.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
            None => wanted == label,
        };
        has_port && has_depth && wanted.iter().rev().zip(labels.iter().rev()).all(matches)
    }

    pub fn is_this_machine(&self) -> bool {
        let address = self.name.parse::<std::net::IpAddr>();
        self.name == "localhost" || address.is_ok_and(|address| address.is_loopback() || address.is_unspecified())
    }

    /// The host and the port of each HTTP or HTTPS address in a text.
    pub fn in_urls(text: &str) -> Vec<Self> {
        let of_url = |(at, _): (usize, &str)| {
            let schemes = [("https", 443), ("http", 80)];
            let (_, usual_port) = schemes.into_iter().find(|(scheme, _)| text[..at].ends_with(scheme))?;
            let ends = |it: char| it.is_whitespace() || "/?#\"'<>,|;)".contains(it);
            let authority = text[at + "://".len()..].split(ends).next()?.rsplit('@').next()?;
            let pattern: Self = authority.parse().ok()?;
            (!pattern.name.contains('*')).then(|| Self { port: pattern.port.or(Some(usual_port)), ..pattern })
        };
        text.match_indices("://").filter_map(of_url).collect()
    }

    /// Port 443 of each name in a list that is separated by white space.
    pub fn https(names: &str) -> impl Iterator<Item = Self> {
        names.split_whitespace().map(|name| Self { name: name.to_owned(), port: Some(443) })
    }
}

/// Splits `HOST`, `HOST:PORT` or `[IPV6]:PORT`. `None` if the text is none of these.
pub fn split_host(authority: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match authority.rsplit_once(':') {
        Some((host, port)) if !authority.ends_with(']') => (host, Some(port.parse().ok()?)),
        _ => (authority, None),
    };
    if let Some(address) = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        return address.parse::<Ipv6Addr>().is_ok().then_some((address, port));
    }
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|it| it.is_ascii_alphanumeric() || matches!(it, '-' | '_' | '*'))
    };
    (host.len() <= 253 && host.trim_end_matches('.').split('.').all(is_label)).then_some((host, port))
}

impl FromStr for HostPattern {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match split_host(text) {
            Some((name, port)) if !name.ends_with('*') => {
                Ok(Self { name: name.trim_end_matches('.').to_ascii_lowercase(), port })
            }
            _ => Err("this is no host; write it as example.com, example.com:8443 or *.example.com".to_owned()),
        }
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.name.contains(':') { write!(f, "[{}]", self.name) } else { f.write_str(&self.name) }?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_allows_only_its_own_hosts_and_ports() {
        for (pattern, host, port, expected) in [
            ("Docs.test", "docs.TEST.", 443, true),
            ("docs.test", "docs.test", 80, true),
            ("docs.test", "docs.test", 22, false),
            ("docs.test:8443", "docs.test", 443, false),
            ("docs.test", "a.docs.test", 443, false),
            ("docs.test", "docs.test.other.test", 443, false),
            ("*.docs.test", "a.b.docs.test", 443, true),
            ("*.docs.test", "docs.test", 443, false),
            ("*.docs.test", "mydocs.test", 443, false),
            ("models.us-*.cloud.test", "models.us-east-1.cloud.test", 443, true),
            ("models.us-*.cloud.test", "models.us-x.buckets.cloud.test", 443, false),
            ("[fd00::1]:8080", "fd00::1", 8080, true),
        ] {
            assert_eq!(pattern.parse::<HostPattern>().unwrap().allows(host, port), expected, "{pattern} {host}:{port}");
        }
        for bad in ["", "*", "https://docs.test", "docs.test/path", "docs.test:web", "a b"] {
            assert!(bad.parse::<HostPattern>().is_err(), "{bad}");
        }
    }

    #[test]
    fn addresses_are_found_without_their_passwords() {
        let found = HostPattern::in_urls("sparse+https://me:pw@a.test/index,http://b.test:81|direct ssh://c.test");
        assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), ["a.test:443", "b.test:81"]);
    }
}
