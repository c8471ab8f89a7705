//! One store among real processes. Each test starts itself again as its own children.

use crate::suite::{TestStore, new_run, open, step};
use greenrail_store::Store;
use greenrail_types::ids::RunId;
use std::{
    env,
    io::{self, BufRead, BufReader, Read, Write},
    path::Path,
    process::{self, Child, Command, Stdio},
    thread,
};

const CHILD_DIR: &str = "GREENRAIL_TEST_CHILD_DIR";
const CHILD_ADDRESS: &str = "GREENRAIL_TEST_CHILD_ADDRESS";

/// In a child, what opens its parent's store.
fn as_child() -> Option<impl FnOnce() -> Box<dyn Store>> {
    env::var_os(CHILD_DIR).map(|dir| move || open(Path::new(&dir), env::var(CHILD_ADDRESS).ok()))
}

fn start_child(test_store: &dyn TestStore) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    let (dir, address) = test_store.location();
    command.args(["--exact", thread::current().name().unwrap(), "--nocapture"]).env(CHILD_DIR, dir);
    command.envs(address.map(|address| (CHILD_ADDRESS, address)));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap()
}

pub(crate) fn open_a_new_store_at_once<P: TestStore>(test_store: fn() -> P) {
    if let Some(open) = as_child() {
        io::stdin().read_to_end(&mut Vec::new()).unwrap();
        let store = open();
        let id = process::id().to_string();
        store.create(&new_run(&id, "repo", 1)).unwrap();
        return assert_eq!(store.append(&RunId::new(id), 1, &step("1")).unwrap(), 2);
    }
    let test_store = test_store();
    let mut children = [(); 20].map(|()| start_child(&test_store));
    for child in &mut children {
        drop(child.stdin.take());
    }
    assert_eq!(children.map(|child| child.wait_with_output().unwrap().status.success()), [true; 20]);
    assert_eq!(test_store.open().list(None).unwrap().iter().map(|run| run.next_seq).collect::<Vec<_>>(), [2; 20]);
}

pub(crate) fn kill_a_holder<P: TestStore>(test_store: fn() -> P) {
    let id = RunId::from("run");
    if let Some(open) = as_child() {
        let store = open();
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
    let test_store = test_store();
    let mut holder = start_child(&test_store);
    let mut stdin = holder.stdin.take().unwrap();
    let mut lines = BufReader::new(holder.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.any(|line| line == "wrote 5"));
    let store = test_store.open();
    assert!(store.is_held(&id).unwrap() && store.hold(&id).unwrap().is_none());
    thread::scope(|scope| {
        let waiter = scope.spawn(|| assert!(store.wait_free(&id, crate::suite::PATIENCE).unwrap()));
        let entry = store.send(&id, "never answered").unwrap();
        let store = &store;
        let id = &id;
        let sender = scope.spawn(move || store.await_reply(id, entry, crate::suite::PATIENCE).unwrap());
        assert!(lines.any(|line| line == "wrote 20"));
        assert!(!waiter.is_finished() && !sender.is_finished());
        holder.kill().unwrap();
        assert_eq!(sender.join().unwrap(), greenrail_store::Awaited::NotHeld);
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
