//! The one way in which greenrail sets up an HTTP client.

use std::{env, sync::Arc, time::Duration};
use ureq::{
    Agent, Error, Proxy,
    tls::{RootCerts, TlsConfig},
};

/// Trusts the system's certificates, and goes through the proxy that the environment names for `url`. `timeout` bounds a whole
/// request. Every status is a response, for the caller to read; a redirect too, since following one would drop the body
/// of a POST.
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

/// As for curl and git, the scheme's own variable comes before `ALL_PROXY`. ureq has it the other way round.
fn proxy_for(url: &str) -> Option<Proxy> {
    let own = if url.starts_with("http://") { ["http_proxy", "HTTP_PROXY"] } else { ["https_proxy", "HTTPS_PROXY"] };
    let Some(named) = own.into_iter().find_map(|name| Proxy::new(&env::var(name).ok()?).ok()) else {
        return Proxy::try_from_env();
    };
    let mut proxy = Proxy::builder(named.protocol()).host(named.host()).port(named.port());
    if let Some(name) = named.username() {
        proxy = proxy.username(name).password(named.password().unwrap_or_default());
    }
    let exceptions = env::var("NO_PROXY").or_else(|_| env::var("no_proxy")).unwrap_or_default();
    exceptions.split(',').fold(proxy, |proxy, host| proxy.no_proxy(host.trim())).build().ok()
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
