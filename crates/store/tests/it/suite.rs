//! The tests that every store must pass. Each kind of store implements [`TestStore`], and calls [`store_suite`].

use greenrail_core::{cause::RefusalKind, decisions::Scope};
use greenrail_store::*;
use greenrail_types::{ids::RunId, time::Timestamp};
use std::{
    path::Path,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    thread,
};

/// One empty store, which can be opened many times.
pub(crate) trait TestStore: Sync {
    /// A folder, and a PostgreSQL server's address if there is one.
    fn location(&self) -> (&Path, Option<String>);

    fn open(&self) -> Box<dyn Store> {
        let (dir, address) = self.location();
        open(dir, address)
    }
}

pub(crate) fn open(dir: &Path, address: Option<String>) -> Box<dyn Store> {
    match address {
        Some(address) => Box::new(PgStore::open(&address, dir).unwrap()),
        None => Box::new(SqliteStore::open(dir).unwrap()),
    }
}

macro_rules! store_suite {
    ($test_store:expr) => {
        crate::suite::store_suite! { $test_store;
            records_come_back_as_written an_append_is_all_or_nothing one_of_many_writers_wins runs_are_found_and_listed
            delete_takes_one_run_only an_entry_is_handled_or_withdrawn health_expires memory_is_kept_by_key_and_scope
            trust_is_for_one_repository a_run_has_one_holder watchers_never_make_a_hold_fail
            a_repository_is_registered_once free_text_comes_back_as_written
            contenders_never_hold_together the_holder_is_woken a_sender_waits_for_its_reply_or_the_holders_end
        }

        #[test]
        fn twenty_processes_open_a_new_store_at_once() {
            crate::processes::open_a_new_store_at_once(|| $test_store);
        }

        #[test]
        fn a_killed_holder_frees_the_run_though_its_child_lives_and_keeps_what_it_wrote() {
            crate::processes::kill_a_holder(|| $test_store);
        }
    };
    ($test_store:expr; $($test:ident)*) => {$(
        #[test]
        fn $test() {
            crate::suite::$test(&$test_store);
        }
    )*};
}
pub(crate) use store_suite;

pub(crate) fn record(json: &str) -> NewRecord {
    NewRecord { version: 1, json: json.into() }
}

pub(crate) fn step(json: &str) -> Append {
    Append { records: vec![record(json)], ..Append::default() }
}

pub(crate) fn new_run(id: &str, repo: &str, created: u64) -> NewRun {
    NewRun {
        id: id.into(),
        repo: repo.into(),
        created: Timestamp(created),
        records: vec![record("0")],
        summary: "{}".into(),
    }
}

pub(crate) fn with_run(test_store: &dyn TestStore) -> (Box<dyn Store>, RunId) {
    let store = test_store.open();
    assert_eq!(store.create(&new_run("run", "repo", 1)).unwrap(), 1);
    (store, "run".into())
}

pub(crate) fn mark(key: &str, class: RefusalKind, until: u64) -> HealthMark {
    HealthMark { key: key.into(), class, message: "limit".into(), until: Timestamp(until) }
}

pub(crate) fn memory(scope: Scope, scope_value: &str, answer: &str) -> StoredAnswer {
    let key = "db".into();
    let question = "Which?".into();
    StoredAnswer {
        key,
        question,
        answer: answer.into(),
        scope,
        scope_value: scope_value.into(),
        created: Timestamp(1),
        expires: None,
    }
}

fn handled(entry: EntryId) -> Append {
    Append { handled: Some((entry, "ok".into())), ..Append::default() }
}

pub(crate) fn records_come_back_as_written(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let json = "{ \"b\": \"'; DROP TABLE runs; 日本語\\u0000\",  \"a\": 1.0 }";
    let records = vec![record("1"), NewRecord { version: 2, json: json.into() }];
    assert_eq!(store.append(&id, 1, &Append { records, summary: Some("[]".into()), ..Append::default() }).unwrap(), 3);
    assert_eq!(store.append(&id, 3, &Append::default()).unwrap(), 3);
    assert!(matches!(store.create(&new_run("run", "other", 2)), Err(Error::IdInUse(_))));
    assert!(matches!(store.create(&new_run("../run", "repo", 2)), Err(Error::InvalidId(_))));

    let store = test_store.open();
    assert_eq!(store.records(&id, 2).unwrap(), [StoredRecord { seq: 2, version: 2, json: json.into() }]);
    assert_eq!(store.records(&id, 0).unwrap().len(), 3);
    let row = RunRow { id: id.clone(), repo: "repo".into(), created: Timestamp(1), next_seq: 3, summary: "[]".into() };
    assert_eq!(store.run(&id).unwrap(), Some(row));
}

pub(crate) fn an_append_is_all_or_nothing(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let gone = store.send(&id, "1").unwrap();
    let entry = store.send(&id, "2").unwrap();
    assert!(store.withdraw(gone).unwrap());
    let all = |entry| Append {
        records: vec![record("1")],
        summary: Some("new".into()),
        health: vec![mark("m", RefusalKind::Quota, 9)],
        memories: vec![memory(Scope::Global, "", "a")],
        ..handled(entry)
    };
    let written = || {
        [
            store.records(&id, 0).unwrap().len() == 2,
            store.run(&id).unwrap().unwrap().summary == "new",
            store.reply(entry).unwrap().is_some(),
            store.health(Timestamp(0)).unwrap().len() == 1,
            store.memories().unwrap().len() == 1,
        ]
    };
    assert!(matches!(store.append(&id, 0, &all(entry)), Err(Error::Stale { expected: 0, actual: 1, .. })));
    assert!(matches!(store.append(&id, 2, &all(entry)), Err(Error::Stale { .. })));
    assert!(matches!(store.append(&id, 1, &all(gone)), Err(Error::EntryGone(_))));
    assert_eq!(written(), [false; 5]);
    store.append(&id, 1, &all(entry)).unwrap();
    assert_eq!(written(), [true; 5]);
}

pub(crate) fn one_of_many_writers_wins(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let results: Vec<_> = thread::scope(|scope| {
        [(); 8]
            .map(|()| scope.spawn(|| test_store.open().append(&id, 1, &step("1"))))
            .map(|it| it.join().unwrap())
            .into()
    });
    assert_eq!(results.iter().filter(|result| matches!(result, Err(Error::Stale { .. }))).count(), 7);
    assert_eq!(store.records(&id, 0).unwrap().len(), 2);
}

pub(crate) fn runs_are_found_and_listed(test_store: &dyn TestStore) {
    let store = test_store.open();
    for (id, repo, created) in [("fix-z", "a", 5), ("fix-b", "a", 5), ("fix", "a", 1), ("other", "b", 9)] {
        store.create(&new_run(id, repo, created)).unwrap();
    }
    let resolve = |name| store.resolve(name).unwrap();
    assert_eq!(resolve("fix"), RunLookup::Exact("fix".into()));
    assert_eq!(resolve("o"), RunLookup::Unique("other".into()));
    assert_eq!(resolve("fix-"), RunLookup::Ambiguous(vec!["fix-b".into(), "fix-z".into()]));
    assert!(["", "%", "f_x", "g", "others"].into_iter().all(|name| resolve(name) == RunLookup::None));
    let list = |repo| store.list(repo).unwrap().iter().map(|row| row.id.to_string()).collect::<Vec<_>>();
    assert_eq!(list(None), ["other", "fix-b", "fix-z", "fix"]);
    assert_eq!(list(Some("b")), ["other"]);
    assert_eq!(store.latest("a").unwrap().unwrap().id, "fix-b".into());
    assert_eq!(store.latest("c").unwrap(), None);
}

pub(crate) fn delete_takes_one_run_only(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    store.create(&new_run("run-2", "repo", 1)).unwrap();
    let old = store.send(&id, "1").unwrap();
    assert_eq!([store.delete(&id).unwrap(), store.delete(&id).unwrap()], [true, false]);
    assert!(matches!(store.records(&id, 0), Err(Error::NoSuchRun(_))));
    assert!(matches!(store.append(&id, 1, &step("1")), Err(Error::NoSuchRun(_))));
    assert!(matches!(store.send(&id, "1"), Err(Error::NoSuchRun(_))));
    assert_eq!(store.records(&"run-2".into(), 0).unwrap().len(), 1);
    store.create(&new_run("run", "repo", 2)).unwrap();
    assert_eq!(store.pending(&id).unwrap(), []);
    assert_ne!(store.send(&id, "1").unwrap(), old);
}

pub(crate) fn an_entry_is_handled_or_withdrawn(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let entries =
        ["a", "b", "c"].map(|command| InboxEntry { id: store.send(&id, command).unwrap(), command: command.into() });
    assert_eq!(store.pending(&id).unwrap(), entries);
    let [first, second, third] = entries;
    store.append(&id, 1, &handled(first.id)).unwrap();
    assert!(matches!(store.append(&id, 1, &handled(first.id)), Err(Error::EntryGone(_))));
    assert_eq!([store.withdraw(first.id).unwrap(), store.withdraw(second.id).unwrap()], [false, true]);
    assert_eq!([store.reply(first.id).unwrap(), store.reply(third.id).unwrap()], [Some("ok".into()), None]);
    assert_eq!(store.pending(&id).unwrap(), [third]);
}

pub(crate) fn health_expires(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let quota = RefusalKind::Quota;
    let limit = RefusalKind::RateLimit;
    let health = vec![mark("a", quota, 90), mark("a", limit, 20), mark("b", limit, 20), mark("b", quota, 30)];
    store.append(&id, 1, &Append { health, ..Append::default() }).unwrap();
    assert_eq!(store.health(Timestamp(29)).unwrap(), [mark("a", quota, 90), mark("b", quota, 30)]);
    assert_eq!(store.health(Timestamp(30)).unwrap(), [mark("a", quota, 90)]);
    store.clear_health(&["a".into(), "none".into()]).unwrap();
    assert_eq!(store.health(Timestamp(0)).unwrap(), [mark("b", quota, 30)]);
}

pub(crate) fn memory_is_kept_by_key_and_scope(test_store: &dyn TestStore) {
    let store = test_store.open();
    let kept = [
        memory(Scope::Repo, "b", "other"),
        memory(Scope::Project, "a", "wider"),
        StoredAnswer { created: Timestamp(2), expires: Some(Timestamp(7)), ..memory(Scope::Repo, "a", "new") },
    ];
    store.remember(&memory(Scope::Repo, "a", "old")).unwrap();
    for memory in &kept {
        store.remember(memory).unwrap();
    }
    let (ids, found): (Vec<_>, Vec<_>) = store.memories().unwrap().into_iter().unzip();
    assert_eq!(found, kept);
    assert_eq!([store.forget(ids[0]).unwrap(), store.forget(ids[0]).unwrap()], [true, false]);
    assert_eq!(store.memories().unwrap().len(), 2);
}

pub(crate) fn free_text_comes_back_as_written(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    // Too long for an index, even when it is compressed.
    let long: String = (0..9000_u32).map(|n| format!("{:x}", n.wrapping_mul(2_654_435_761))).collect();
    let text = format!("a\0b '; \\x00 日本語 {long}");
    let health = vec![HealthMark { message: text.clone(), ..mark("a\0b", RefusalKind::Quota, 9) }];
    let memories =
        vec![StoredAnswer { key: text.clone(), question: text.clone(), ..memory(Scope::Project, &text, &text) }];
    let append = Append { health, memories, ..Append::default() };
    store.append(&id, 1, &append).unwrap();
    assert_eq!(store.health(Timestamp(0)).unwrap(), append.health);
    assert_eq!(store.memories().unwrap()[0].1, append.memories[0]);
    assert_eq!((store.run(&"a\0b".into()).unwrap(), store.resolve("a\0").unwrap()), (None, RunLookup::None));
}

pub(crate) fn a_repository_is_registered_once(test_store: &dyn TestStore) {
    let store = test_store.open();
    let row = |name: &str, branch: Option<&str>| Registration {
        name: name.into(),
        repo: "/r/.git".into(),
        path: "/r".into(),
        default_branch: branch.map(str::to_owned),
        checks: "[]".into(),
    };
    let rows = [row("b", Some("main")), row("a", None), row("b", None)];
    assert_eq!(rows.each_ref().map(|row| store.register(row).unwrap()), [true, true, false]);
    assert_eq!(test_store.open().registered().unwrap(), [rows[1].clone(), rows[0].clone()]);
    assert_eq!(["a", "a"].map(|name| store.unregister(name).unwrap()), [true, false]);
    assert_eq!(store.registered().unwrap(), rows[..1]);
}

pub(crate) fn trust_is_for_one_repository(test_store: &dyn TestStore) {
    let store = test_store.open();
    for (repo, digest) in [("a", "1"), ("a", "2"), ("a", "1"), ("b", "3")] {
        store.trust(repo, digest).unwrap();
    }
    assert_eq!(store.trusted("a").unwrap(), ["1", "2"]);
}

pub(crate) fn a_run_has_one_holder(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let guard = store.hold(&id).unwrap().unwrap();
    for asker in [&store, &test_store.open(), &store] {
        assert!(asker.hold(&id).unwrap().is_none() && asker.is_held(&id).unwrap());
    }
    assert!(store.hold(&"another".into()).unwrap().is_some());
    assert!(matches!(store.hold(&"../run".into()), Err(Error::InvalidId(_))));
    thread::scope(|scope| {
        scope.spawn(move || drop(guard));
        assert!(store.wait_free(&id, PATIENCE).unwrap());
        assert!(!store.is_held(&id).unwrap() && store.hold(&id).unwrap().is_some());
    });
}

pub(crate) fn watchers_never_make_a_hold_fail(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let done = AtomicBool::new(false);
    let refused = thread::scope(|scope| {
        scope.spawn(|| {
            let watcher = test_store.open();
            while !done.load(SeqCst) {
                watcher.is_held(&id).unwrap();
                assert!(watcher.wait_free(&id, PATIENCE).unwrap());
            }
        });
        let refused = (0..1000).map(|_| store.hold(&id)).filter(|held| !matches!(held, Ok(Some(_)))).count();
        done.store(true, SeqCst);
        refused
    });
    assert_eq!(refused, 0);
}

pub(crate) fn contenders_never_hold_together(test_store: &dyn TestStore) {
    let holders = AtomicUsize::new(0);
    let id = RunId::from("run");
    let contend = || {
        let store = test_store.open();
        for _guard in std::iter::repeat_with(|| store.hold(&id).unwrap()).flatten().take(100) {
            assert_eq!(holders.fetch_add(1, SeqCst), 0);
            assert!(store.is_held(&id).unwrap());
            holders.fetch_sub(1, SeqCst);
        }
    };
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(contend);
        }
    });
}

pub(crate) fn the_holder_is_woken(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    store.wake(&id);
    let guard = store.hold(&id).unwrap().unwrap();
    let wakeups = guard.wakeups();
    test_store.open().send(&id, "1").unwrap();
    assert!(wakeups.recv());
    drop(guard);
    let next = store.hold(&id).unwrap().unwrap();
    // More than a pipe holds, with nobody reading.
    for _ in 0..70_000 {
        store.wake(&id);
    }
    assert!(!wakeups.recv());
    assert!(next.wakeups().recv());
}

pub(crate) fn a_sender_waits_for_its_reply_or_the_holders_end(test_store: &dyn TestStore) {
    let (store, id) = with_run(test_store);
    let guard = store.hold(&id).unwrap().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            let holder = test_store.open();
            let guard = guard;
            while guard.wakeups().recv() {
                for entry in holder.pending(&id).unwrap() {
                    if entry.command == "leave" {
                        return;
                    }
                    holder.append(&id, 1, &handled(entry.id)).unwrap();
                }
            }
        });
        let ask = |command| store.await_reply(&id, store.send(&id, command).unwrap(), PATIENCE).unwrap();
        let replies = ["a", "b", "c", "leave", "d"].map(ask);
        let ok = || Awaited::Reply("ok".into());
        assert_eq!(replies, [ok(), ok(), ok(), Awaited::NotHeld, Awaited::NotHeld]);
    });

    let _silent = store.hold(&id).unwrap().unwrap();
    let moment = std::time::Duration::from_millis(20);
    assert_eq!(store.await_reply(&id, store.send(&id, "e").unwrap(), moment).unwrap(), Awaited::TimedOut);
    assert!(!store.wait_free(&id, moment).unwrap());
    test_store.open().send_without_reply(&id, "left").unwrap();
    for _ in 0..2 {
        let commands: Vec<_> = store.pending(&id).unwrap().into_iter().map(|entry| entry.command).collect();
        assert_eq!(commands, ["leave", "d", "e", "left"]);
    }
}

/// Only so that a test that would hang fails.
pub(crate) const PATIENCE: std::time::Duration = std::time::Duration::from_secs(300);
