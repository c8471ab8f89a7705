//! Sets up the HTTP client for all of greenrail's requests: certificates, proxy and timeout.

use std::{env, sync::Arc, time::Duration};
use tracing::{debug, warn};
use ureq::{
    Agent, Error, Proxy,
    tls::{RootCerts, TlsConfig},
};

/// A client that trusts the system's certificates, and uses the proxy that the environment names for `url`. `timeout`
/// bounds a whole request.
///
/// An error status is an ordinary response, for the caller to read. So is a redirect, since following one would drop
/// the body of a POST.
pub fn client(url: &str, timeout: Duration) -> Agent {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds far faster than aws-lc")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider).root_certs(RootCerts::PlatformVerifier);
    Agent::config_builder()
        .tls_config(tls.build())
        .proxy(proxy_for(url))
        .timeout_global(Some(timeout))
        .max_redirects(0)
        .http_status_as_error(false)
        .user_agent(concat!("greenrail/", env!("CARGO_PKG_VERSION")))
        .build()
        .into()
}

/// The proxy for `url`. As in curl and git, `https_proxy` or `http_proxy` wins over `ALL_PROXY`. ureq alone would
/// prefer `ALL_PROXY`.
fn proxy_for(url: &str) -> Option<Proxy> {
    let own = if url.starts_with("http://") { ["http_proxy", "HTTP_PROXY"] } else { ["https_proxy", "HTTPS_PROXY"] };
    let Some(named) = own.into_iter().find_map(proxy_in_variable) else {
        return Proxy::try_from_env();
    };
    let mut proxy = Proxy::builder(named.protocol()).host(named.host()).port(named.port());
    if let Some(name) = named.username() {
        proxy = proxy.username(name).password(named.password().unwrap_or_default());
    }
    let exceptions = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
    for host in exceptions.split(',') {
        proxy = proxy.no_proxy(host.trim());
    }
    proxy.build().inspect_err(|error| warn!(error = cause(error), "cannot set up the proxy; connecting directly")).ok()
}

fn proxy_in_variable(name: &str) -> Option<Proxy> {
    let proxy = Proxy::new(&env::var(name).ok()?).ok();
    if proxy.is_none() {
        // The value is not logged, since it may hold a password.
        debug!(variable = name, "ignoring a proxy variable that holds no valid address");
    }
    proxy
}

/// Why a request failed, without its address, which may be a secret.
pub fn cause(error: &Error) -> String {
    match error {
        Error::BadUri(_) | Error::Http(_) => "the address or a header is not valid".into(),
        Error::Timeout(_) => "no answer came in time".into(),
        Error::Io(cause) => cause.to_string(),
        other => other.to_string(),
    }
}
