//! The variables that make tools use a call's proxy.

use std::{ffi::OsStr, net::SocketAddr};

use crate::env::Variables;

/// The tools' own names win over a proxy in their configuration files, which the call cannot reach.
const ADDRESS: [&str; 11] = [
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "npm_config_proxy",
    "npm_config_https_proxy",
    "YARN_HTTP_PROXY",
    "YARN_HTTPS_PROXY",
    "CARGO_HTTP_PROXY",
];
const EXCEPTIONS: [&str; 3] = ["no_proxy", "NO_PROXY", "npm_config_noproxy"];

/// A server that the call starts is on its own loopback, where the proxy cannot reach it.
const LOOPBACK: &str = "localhost,.localhost,127.0.0.1,::1,[::1],0.0.0.0";

pub(super) fn use_proxy(variables: &mut Variables, proxy: SocketAddr) {
    variables.extend(ADDRESS.map(|name| (name.into(), format!("http://{proxy}").into())));
    variables.extend(EXCEPTIONS.map(|name| (name.into(), LOOPBACK.into())));
    variables.insert("NODE_USE_ENV_PROXY".into(), "1".into());

    let mut java = variables.get(OsStr::new("JAVA_TOOL_OPTIONS")).cloned().unwrap_or_default();
    for scheme in ["http", "https"] {
        java.push(format!(" -D{scheme}.proxyHost={} -D{scheme}.proxyPort={}", proxy.ip(), proxy.port()));
    }
    // Maven reads Java's properties only if it is told to.
    java.push(" -Daether.connector.http.useSystemProperties=true -Daether.transport.apache.useSystemProperties=true");
    variables.insert("JAVA_TOOL_OPTIONS".into(), java);
}
