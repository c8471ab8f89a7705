//! Limits the network of a call.
//!
//! The call has a network of its own, with nothing but loopback. Its supervisor listens there, and connects outside on
//! its behalf: as an HTTP proxy for the allowed hosts, and as a relay for the servers on the machine's own loopback.

mod gateway;
mod proxy;
mod registries;
mod request;
#[cfg(test)]
mod tests;
mod upstream;
mod variables;

use std::{
    collections::BTreeSet,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr},
};

use greenrail_types::config::HostPattern;
use serde::{Deserialize, Serialize};

pub(crate) use self::gateway::Gateway;
pub use self::registries::registry_hosts;
use self::upstream::UsersProxies;
use crate::env::Variables;

/// DNS and Docker's API, either of which would carry data past the limit.
const NEVER_RELAYED: [u16; 3] = [53, 2375, 2376];

/// Each relay takes one of the supervisor's open files.
const MOST_RELAYS: usize = 400;

/// The proxy takes the first free port from here on. These lie below the ports that the system hands out by itself.
const FIRST_PROXY_PORT: u16 = 18_372;

/// The sockets of the daemons that look names up. A name can carry data to whoever serves its domain.
pub const RESOLVER_SOCKETS: [&str; 4] =
    ["/run/nscd/socket", "/var/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve", "/run/avahi-daemon/socket"];

/// What a call may reach.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkLimit {
    hosts: Vec<HostPattern>,
    proxy: SocketAddr,
    /// Each leads to the same address outside.
    relays: Vec<SocketAddr>,
    users_proxies: UsersProxies,
}

impl NetworkLimit {
    /// `servers` are the addresses on which this machine listens. `users` must be the user's own variables, because
    /// the proxy that they name is trusted with every connection.
    pub fn new(hosts: Vec<HostPattern>, servers: &[SocketAddr], users: &Variables) -> Self {
        let users_proxies = UsersProxies::named_in(users);
        let open =
            servers.iter().filter(|it| !NEVER_RELAYED.contains(&it.port()) && !users_proxies.listens_on(it.port()));
        let relays: BTreeSet<(u16, IpAddr)> =
            open.flat_map(|it| on_loopback(it.ip()).map(|ip| (it.port(), ip))).collect();
        let relays = relays.into_iter().take(MOST_RELAYS).map(|(port, ip)| SocketAddr::new(ip, port)).collect();
        let is_free = |port: &u16| servers.iter().all(|server| server.port() != *port);
        let port = (FIRST_PROXY_PORT..u16::MAX).find(is_free).unwrap_or(FIRST_PROXY_PORT);
        Self { hosts, proxy: (Ipv4Addr::LOCALHOST, port).into(), relays, users_proxies }
    }

    /// The addresses on which the supervisor listens inside the call's network.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        [self.proxy].into_iter().chain(self.relays.iter().copied()).collect()
    }

    /// Points the tools that read these variables at the proxy.
    pub fn set_variables(&self, variables: &mut Variables) {
        variables::use_proxy(variables, self.proxy);
    }

    /// Drops what must not be written to disk. The address of a proxy may hold a password.
    pub(crate) fn forget_users_proxies(&mut self) {
        self.users_proxies = UsersProxies::default();
    }

    fn allows(&self, host: &str, port: u16) -> bool {
        if is_loopback(host) {
            return self.relays.iter().any(|relay| relay.port() == port);
        }
        self.hosts.iter().any(|pattern| pattern.allows(host, port))
    }
}

/// The loopback addresses at which a server that listens on `ip` may answer.
fn on_loopback(ip: IpAddr) -> impl Iterator<Item = IpAddr> {
    let own = ip.is_loopback().then_some(ip);
    let v4 = ip.is_unspecified().then_some(Ipv4Addr::LOCALHOST.into());
    let v6 = (ip == Ipv6Addr::UNSPECIFIED).then_some(Ipv6Addr::LOCALHOST.into());
    [own, v4, v6].into_iter().flatten()
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}
