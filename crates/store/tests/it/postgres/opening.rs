//! Addresses, TLS, schemas, and what stays on one machine.

use super::Team;
use crate::suite::{TestStore, new_run, step, with_run};
use greenrail_store::{Error, PgStore, Store};
use greenrail_testkit::postgres::PASSWORD;
use greenrail_types::ids::RunId;
use std::{fs, net::TcpListener, thread};

fn refusal(team: &Team, address: &str) -> String {
    let message = team.open_at(address).err().unwrap_or_else(|| panic!("{address} was opened")).to_string();
    assert!(!message.contains(PASSWORD) && !message.contains('\n'), "{message}");
    message
}

#[test]
fn what_is_wrong_with_an_address_is_named() {
    let mut team = Team::new();
    let url = team.server.url();
    let port = team.server.port();
    let mute = TcpListener::bind("127.0.0.1:0").unwrap();
    let mute_port = mute.local_addr().unwrap().port();
    team.sql("CREATE DATABASE theirs; CREATE DATABASE latin OWNER greenrail ENCODING latin1 TEMPLATE template0");
    let database = |name: &str| format!("{url}?dbname={name}");
    for (address, cause) in [
        (url.replace(PASSWORD, &format!("{PASSWORD}x")), "check the user and the password"),
        (url.replace(&format!(":{PASSWORD}"), ""), "PGPASSWORD"),
        (database("none"), "create it with createdb"),
        (database("theirs"), "make the user the database's owner"),
        (database("latin"), "its encoding is LATIN1"),
        (format!("{url}?sslmode=require"), "does not support TLS"),
        (format!("host=127.0.0.1 port={mute_port} password={PASSWORD} connect_timeout=1"), "no answer"),
    ] {
        let message = refusal(&team, &address);
        assert!(message.contains(cause), "{message}");
    }
    team.open_at(&format!("host={} port={port} user=greenrail", team.server.dir().display())).unwrap();
    team.server.stop().unwrap();
    let message = refusal(&team, &url);
    assert!(message.starts_with(&format!("cannot reach the store at postgres://greenrail:***@127.0.0.1:{port}/")));
}

#[test]
fn tls_checks_as_much_as_the_mode_asks() {
    let mut team = Team::new();
    let mut stranger = Team::new();
    team.server.require_tls().unwrap();
    stranger.server.require_tls().unwrap();
    let [root, own] = ["root.crt", "server.crt"].map(|name| team.server.dir().join(name).display().to_string());
    let wrong = stranger.server.dir().join("root.crt").display().to_string();
    let empty = team.local.path().join("no certificate.crt");
    fs::write(&empty, "words").unwrap();
    let address = |host: &str, options: &str| format!("{}?{options}", team.server.url().replace("127.0.0.1", host));
    for (host, options) in [
        ("127.0.0.1", String::new()),
        ("127.0.0.1", "sslmode=require&channel_binding=require".into()),
        ("127.0.0.1", format!("sslmode=verify-ca&sslrootcert={root}")),
        ("localhost", format!("sslrootcert={root}&sslmode=verify-full")),
        ("localhost", format!("sslmode=verify-full&sslrootcert={own}")),
    ] {
        assert_eq!(team.open_at(&address(host, &options)).unwrap().list(None).unwrap(), [], "{options}");
    }
    for (host, options, cause) in [
        ("127.0.0.1", "sslmode=disable".into(), "no encryption"),
        ("127.0.0.1", format!("sslmode=verify-full&sslrootcert={root}"), "not valid for name"),
        ("localhost", format!("sslmode=verify-full&sslrootcert={wrong}"), "invalid peer certificate"),
        ("localhost", format!("sslmode=verify-ca&sslrootcert={wrong}"), "invalid peer certificate"),
        ("localhost", format!("sslmode=require&sslrootcert={wrong}"), "invalid peer certificate"),
        ("localhost", "sslrootcert=system".into(), "invalid peer certificate"),
        ("localhost", format!("sslmode=verify-ca&sslrootcert={}", empty.display()), "it holds none"),
    ] {
        let message = refusal(&team, &address(host, &options));
        assert!(message.contains(cause), "{options}: {message}");
    }
}

#[test]
fn a_newer_store_is_refused_also_by_one_that_has_it_open() {
    let team = Team::new();
    let (early, id) = with_run(&team);
    team.sql("UPDATE version SET schema = 99");
    let message = refusal(&team, &team.server.url());
    assert!(message.contains("/greenrail is from a newer greenrail (schema 99"), "{message}");
    assert!(matches!(early.append(&id, 1, &step("1")), Err(Error::Newer { found: 99, .. })));
}

#[test]
fn trust_is_not_shared_between_machines() {
    let team = Team::new();
    let elsewhere = tempfile::tempdir().unwrap();
    team.open().trust("/src/app/.git", "digest").unwrap();
    let local = elsewhere.path().join("store");
    let other = PgStore::open(&team.server.url(), &local).unwrap();
    assert!(other.trusted("/src/app/.git").unwrap().is_empty() && !local.exists());
}

#[test]
fn forty_runs_in_one_process_share_four_connections() {
    let team = Team::new();
    let store = team.open();
    let hold = |number: u32| {
        let store = &store;
        let id = RunId::new(number.to_string());
        move || {
            let guard = store.hold(&id).unwrap().unwrap();
            store.create(&new_run(id.as_str(), "repo", 1)).unwrap();
            store.send(&id, "1").unwrap();
            guard
        }
    };
    let _guards: Vec<_> = thread::scope(|scope| {
        let threads: Vec<_> = (0..40).map(|number| scope.spawn(hold(number))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    let connections = team.sql("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'greenrail'");
    assert!(["3", "4"].contains(&connections.as_str()), "{connections}");
}
