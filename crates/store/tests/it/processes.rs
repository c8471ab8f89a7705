//! One SQLite store among real processes. Each test starts itself again as its own children.

use crate::suite::{Place, new_run, step};
use greenrail_core::ids::RunId;
use greenrail_store::{SqliteStore, Store};
use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{self, Child, Command, Stdio},
    thread,
};
use tempfile::tempdir;

const CHILD_STORE: &str = "GREENRAIL_TEST_CHILD_STORE";

fn as_child() -> Option<PathBuf> {
    env::var_os(CHILD_STORE).map(PathBuf::from)
}

fn start_child(dir: &Path) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env(CHILD_STORE, dir);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

#[test]
fn twenty_processes_open_a_new_store_at_once() {
    if let Some(dir) = as_child() {
        io::stdin().read_to_end(&mut Vec::new()).unwrap();
        let (store, id) = (SqliteStore::open(&dir).unwrap(), process::id().to_string());
        store.create(&new_run(&id, "repo", 1)).unwrap();
        return assert_eq!(store.append(&RunId::new(id), 1, &step("1")).unwrap(), 2);
    }
    let dir = tempdir().unwrap();
    let mut children = [(); 20].map(|()| start_child(dir.path()));
    children.iter_mut().for_each(|child| drop(child.stdin.take()));
    assert_eq!(children.map(|child| child.wait_with_output().unwrap().status.success()), [true; 20]);
    assert_eq!(dir.open().list(None).unwrap().iter().map(|run| run.next_seq).collect::<Vec<_>>(), [2; 20]);
}

#[test]
fn a_killed_holder_frees_the_run_though_its_child_lives_and_keeps_what_it_wrote() {
    let id = RunId::from("run");
    if let Some(dir) = as_child() {
        let store = SqliteStore::open(&dir).unwrap();
        let _guard = store.hold(&id).unwrap().unwrap();
        // It lives until the test closes the stdin that they share.
        let mut child = Command::new("cat").spawn().unwrap();
        let mut seq = store.create(&new_run("run", "repo", 1)).unwrap();
        while child.try_wait().unwrap().is_none() {
            seq = store.append(&id, seq, &step("1")).unwrap();
            println!("\nwrote {seq}");
        }
        child.wait().unwrap();
        return;
    }
    let dir = tempdir().unwrap();
    let mut holder = start_child(dir.path());
    let mut stdin = holder.stdin.take().unwrap();
    let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "wrote 5"));
    let store = dir.open();
    assert!(store.is_held(&id).unwrap() && store.hold(&id).unwrap().is_none());
    thread::scope(|scope| {
        let waiter = scope.spawn(|| store.wait_free(&id).unwrap());
        let entry = store.send(&id, "never answered").unwrap();
        let (store, id) = (&store, &id);
        let sender = scope.spawn(move || store.await_reply(id, entry).unwrap());
        assert!(lines.any(|line| line == "wrote 20"));
        assert!(!waiter.is_finished() && !sender.is_finished());
        holder.kill().unwrap();
        assert_eq!(sender.join().unwrap(), None);
    });
    holder.wait().unwrap();
    assert!(store.hold(&id).unwrap().is_some());

    writeln!(stdin, "still here").unwrap();
    drop(stdin);
    let rest: Vec<String> = lines.collect();
    assert!(rest.iter().any(|line| line.ends_with("still here")));
    let acknowledged = rest.iter().rev().find_map(|line| line.strip_prefix("wrote ")?.parse().ok()).unwrap_or(20);
    assert!(store.records(&id, 0).unwrap().len() >= acknowledged);
}
