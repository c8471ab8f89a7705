//! The guard of `serve`, and the official conformance suite. Every request goes to the test's own server on loopback.

use super::{bad_input::initialize, client::node};
use crate::world::{Running, TestServer, World, assert_has, write};
use std::os::unix::fs::PermissionsExt;

#[test]
fn every_route_needs_the_token_and_our_own_host_and_origin() {
    let world = World::bare();
    let served = TestServer::start(&world, "--allow-host Proxy.example");
    let (address, token) = served.address_and_token();
    assert!(address.starts_with("127.0.0.1:") && token.len() == 32, "{}", served.url);
    let body = initialize().to_string();
    let host = format!("Host: {address}");
    let bearer = format!("Authorization: Bearer {token}");
    let origin = format!("Origin: http://{address}");
    let length = format!("Content-Length: {}", body.len());
    let cases: [(&[&str], u16); 14] = [
        (&[&host], 401),
        (&[&host, &bearer[..bearer.len() - 1]], 401),
        (&[&host, "Authorization: Bearer "], 401),
        (&[&bearer], 403),
        (&["Host: other.example", &bearer], 403),
        (&["Host: localhost.other.example", &bearer], 403),
        (&[&host, &bearer, "Origin: http://other.example"], 403),
        (&[&host, &bearer, "Origin: http://127.0.0.1:1"], 403),
        (&[&host, &bearer, "Origin: null"], 403),
        (&[&host, &bearer], 200),
        (&[&host, &bearer, &origin], 200),
        (&["Host: localhost:1", &bearer], 200),
        (&["Host: proxy.example", &bearer, "Origin: https://proxy.example"], 200),
        (&[&host, &bearer, "Origin: https://proxy.example"], 200),
    ];
    for (headers, expected) in cases {
        assert_eq!(served.status("POST /mcp", &[headers, &[&length]].concat(), &body), expected, "{headers:?}");
        assert_eq!(served.status("GET /", headers, ""), expected, "{headers:?}");
    }
    assert_eq!(served.status("GET /nowhere", &[&host], ""), 401);
    assert_eq!(served.status("GET /?token=wrong", &[&host], ""), 401);
    assert_eq!(served.status(&format!("GET /?token={token}"), &[&host], ""), 200);

    let over = (32 << 20) + 1;
    assert_eq!(served.status("POST /mcp", &[&host, &bearer, &format!("Content-Length: {over}")], ""), 413);
    let chunk = format!("{over:x}\r\n{}", " ".repeat(over));
    assert_eq!(served.status("POST /mcp", &[&host, &bearer, "Transfer-Encoding: chunked"], &chunk), 413);
    assert_eq!(served.status("POST /mcp", &[&host, &bearer, "Content-Length: 1"], "{"), 400);
    assert_eq!(served.status("POST /mcp", &[&host, &bearer, &length], &body), 200);
}

#[test]
fn a_token_lasts_only_in_a_file() {
    let world = World::bare();
    let token = |flags| TestServer::start(&world, flags).address_and_token().1.to_owned();
    assert_ne!(token(""), token(""));
    assert_eq!(token("--token-file ../token"), token("--token-file ../token"));
    assert_eq!(world.path("token").metadata().unwrap().permissions().mode() & 0o777, 0o600);
    write(&world.path("token"), "\u{feff}saved-by-an-editor\r\n");
    assert_eq!(token("--token-file ../token"), "saved-by-an-editor");

    write(&world.path("token"), "\n");
    let taken = TestServer::start(&world, "");
    for (flags, cause) in [
        ("127.0.0.1:0 --token-file ../token", "must hold one token"),
        ("127.0.0.1:0 --allow-host https://proxy.example", "give a name alone"),
        (taken.address_and_token().0, "cannot listen on"),
        ("no-port", "cannot listen on"),
    ] {
        let refused = world.greenrail(&format!("serve --listen {flags}")).exits(2);
        assert_has(refused.stderr, cause);
        assert_eq!(refused.stdout, "");
    }
}

/// The others need the suite's own sample tools and resources, or prompts, logging, completion or subscriptions.
const SCENARIOS: [&str; 6] = [
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
];

#[test]
fn the_conformance_scenarios_that_apply_pass() {
    let world = super::shop(super::WRITES);
    world.json(&world.graph(serde_json::json!({"tasks": [{"id": "x"}]})), 0);
    let served = TestServer::start(&world, "");
    // The suite can send no header of ours.
    let url = served.url.replace("/?", "/mcp?");
    for scenario in SCENARIOS {
        let mut suite = node(&world, include_str!("conformance.mjs"));
        let ran = Running::start(suite.args(["server", "--url", &url, "--scenario", scenario])).finish().exits(0);
        assert_has(&ran.stdout, ", 0 failed, 0 warnings");
        assert!(!ran.stdout.contains("Passed: 0/"), "{}", ran.stdout);
    }
}
