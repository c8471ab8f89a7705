//! Tests of machines that die, stop answering, and come back.

use super::{
    Cluster,
    network::{self, Namespace},
    warns,
};
use crate::world::{Running, assert_has, assert_has_all, row, text, until, write};
use greenrail_testkit::postgres::Postgres;
use rustix::process::Signal;
use serde_json::json;
use std::{fs, net::TcpStream};

const MACHINES: [&str; 3] = ["w0", "w1", "w2"];

/// Five waves of ten. The last task of each wave opens the next, and its first call stops where the test wants it.
#[test]
fn three_workers_finish_fifty_tasks_through_every_kind_of_outage() {
    let namespaces = [0, 1, 2].map(Namespace::new);
    let script = r#"pay() { spend 0.01; echo "$task" >>"$SHARED/paid"; }
        pay; did
        case $task in t[0-3]9) if first $task; then echo $MACHINE >"$SHARED/on-$task"; hold $task; pay; echo late >>$task.txt; fi;; esac"#;
    let mut cluster = Cluster::on(Postgres::start_on(&network::hub()).unwrap(), script, "6s");
    let daemon = format!("{}/git-daemon", cluster.world.sh("git --exec-path"));
    let mut daemon = cluster.world.command(daemon);
    daemon.args(["--export-all", "--enable=receive-pack", "--reuseaddr", "--timeout=120"]);
    daemon.args([format!("--listen={}", network::hub()), format!("--base-path={}", text(&cluster.world.path("")))]);
    let _daemon = Running::start(&mut daemon);
    until("git daemon", || TcpStream::connect((network::hub(), 9418)).is_ok());
    cluster.world.configure(&format!("[store]\nexchange = 'git://{}/exchange.git'", network::hub()));

    let start = |cluster: &Cluster, number: usize| {
        let (nsenter, namespace) = namespaces[number].entrance();
        let args = [&namespace, env!("CARGO_BIN_EXE_greenrail"), "worker", "--slots", "3"];
        Running::start(cluster.command(MACHINES[number], nsenter).args(args))
    };
    let mut workers = [0, 1, 2].map(|number| start(&cluster, number));
    let ids: Vec<_> = (0..50).map(|number| format!("t{number:02}")).collect();
    let task = |(number, id): (usize, _)| json!({"id": id, "depends_on": ids[..number / 10 * 10].last().as_slice()});
    let graph = cluster.world.graph(json!({"tasks": ids.iter().enumerate().map(task).collect::<Vec<_>>()}));
    let coordinator = cluster.world.spawn(&format!("{graph} --parallel 8 --max-cost 100"));
    let holder_of = |cluster: &Cluster, task: &str| {
        cluster.world.wait_for_hold(task);
        MACHINES.iter().position(|name| *name == cluster.shared(&format!("on-{task}"))).unwrap()
    };
    let arrives = |cluster: &Cluster, task: &str| {
        let look = format!("git ls-tree --name-only greenrail/r {task}.txt");
        until(&format!("{task} on the branch"), || !cluster.world.sh(&look).is_empty());
    };

    // A worker is killed, once it has pushed a snapshot. Its agent goes on spending.
    let killed = holder_of(&cluster, "t09");
    until("a snapshot of t09", || cluster.has_job("state = 'leased' AND reading LIKE '%t09.txt%'"));
    workers[killed].signal(Signal::KILL);
    cluster.world.release("t09");
    arrives(&cluster, "t09");
    workers[killed] = start(&cluster, killed);

    // A worker is cut off past its lease, finishes its job alone, and returns.
    let cut_off = holder_of(&cluster, "t19");
    namespaces[cut_off].disconnect();
    cluster.world.release("t19");
    arrives(&cluster, "t19");
    namespaces[cut_off].connect();

    // The coordinator is killed, and a call ends while there is none.
    holder_of(&cluster, "t29");
    let lines = coordinator.stop(Signal::KILL);
    assert_has_all(lines.stdout + &lines.stderr, &["t09: worker", "t19: worker", "has fallen silent"]);
    cluster.world.release("t29");
    until("the result of t29", || cluster.has_job("outcome LIKE '%t29.txt%'"));
    cluster.world.status_until("r", |run| run["state"] == "interrupted");
    let coordinator = cluster.world.spawn("--json resume r");

    // The database goes away while a call ends.
    holder_of(&cluster, "t39");
    cluster.postgres.stop().unwrap();
    cluster.world.release("t39");
    until("the second payment of t39", || cluster.shared("paid").matches("t39").count() == 2);
    cluster.postgres.resume().unwrap();
    assert_eq!(coordinator.finish().exits(0).json()["state"], "verified");

    let run = cluster.world.status_until("r", |run| !warns(run, "was lost"));
    let changed = cluster.world.sh("git log --format= --name-only main..greenrail/r | sort");
    assert_eq!(changed.lines().collect::<Vec<_>>(), ids.iter().map(|id| format!("{id}.txt")).collect::<Vec<_>>());
    let file = |task: &str| cluster.world.sh(&format!("git show greenrail/r:{task}.txt"));
    assert_eq!(file("t09"), "1\n2", "the second try starts from the snapshot, and the late result is not used");
    assert!(!file("t19").contains("late") && file("t29").ends_with("late") && file("t39").ends_with("late"));

    let mut called: Vec<_> = cluster.world.calls().iter().map(|call| call[..3].to_owned()).collect();
    let mut charged = cluster.world.reported_calls("r", "task");
    called.sort();
    charged.sort();
    assert!(charged == called && called.len() >= 52, "{charged:?} were charged, and {called:?} called");
    let paid = cluster.shared("paid").lines().count();
    assert_eq!(
        (run["tokens"]["input"].as_u64(), run["cost_usd"].as_f64()),
        (Some(paid as u64 * 100), Some(paid as f64 / 100.0))
    );

    let report = cluster.world.json("report r", 0);
    let notes: Vec<_> = report["notes"].as_array().unwrap().iter().filter_map(|note| note.as_str()).collect();
    let note =
        notes.iter().find(|note| note.contains("Its call of t19 cost $0.02")).expect("a note of the late result");
    let saved = note.rsplit(' ').next().unwrap().trim_end_matches('.');
    assert_eq!(cluster.world.sh(&format!("git -C ../exchange.git show {saved}:t19.txt")), "1\nlate");
    for worker in workers {
        worker.stop(Signal::TERM).exits(0);
    }
}

#[test]
fn a_silent_worker_spends_no_more_than_its_grant_and_is_charged_when_it_is_back() {
    let script = r#"spend 0.1; did; first x || exit 0; note_process agent; hold silent; spend 0.5; hold never"#;
    let cluster = Cluster::new(script, "4s");
    let (worker, _) = cluster.worker("w", "");
    let running = cluster.world.spawn(&format!("--json {} --max-cost 1", cluster.world.one_task("r")));
    cluster.world.wait_for_hold("silent");
    cluster.world.status_until("r", |run| run["cost_usd"] == 0.1);
    // The run would wait for a worker if the base's check were lost too.
    until("the base's check", || cluster.world.greenrail("trace r").stdout.contains("\"passed\""));
    worker.signal(Signal::STOP);

    let run = running.finish().exits(3).json();
    assert_has(
        row(&run, "waiting/0/question"),
        "has spent $0.10 of its cap of $1.00, and holds $0.49 for lost workers",
    );
    assert_eq!(row(&cluster.world.json("worker list", 0), "0/state"), "silent");
    cluster.world.release("silent");
    until("the agent to be frozen", || {
        cluster.world.noted_processes("agent").into_iter().all(greenrail_exec::is_suspended)
    });

    // No coordinator holds the run, so the worker itself brings the cost to the ledger.
    worker.signal(Signal::CONT);
    let run = cluster.world.status_until("r", |run| !warns(run, "was lost"));
    assert_eq!((row(&run, "state cost_usd"), cluster.world.calls().len()), ("waiting 0.6".into(), 1));
    cluster.world.json("resume r", 3);
    assert_eq!(row(&cluster.world.json("resume r --max-cost 2", 0), "cost_usd tasks/0/attempts"), "0.7 0");
}

#[test]
fn a_worker_that_restarts_within_its_lease_adopts_its_agent() {
    let cluster = Cluster::new("spend 0.1; hold x; spend 3; spend 0.1; did", "5m");
    let (worker, first) = cluster.worker("w", "");
    let running = cluster.world.spawn(&format!("--json {}", cluster.world.one_task("r")));
    cluster.world.wait_for_hold("x");
    assert_has(cluster.greenrail("w", "worker").exits(2).stderr, "another worker uses");
    worker.stop(Signal::KILL);
    let (_worker, again) = cluster.worker("w", "");
    cluster.world.release("x");
    assert_eq!(row(&running.finish().exits(0).json(), "cost_usd"), "3.2", "it is past its first grant");
    assert_eq!((&again["name"], cluster.world.calls().len()), (&first["name"], 1));
}

#[test]
fn machines_with_copies_of_one_home_leave_each_others_jobs_alone() {
    let cluster = Cluster::new("spend 0.25; did; hold $task", "3s");
    let twins = ["a", "b"].map(|machine| {
        write(&cluster.home(machine).join("state/worker/name"), "twin\n");
        cluster.worker(machine, "--slots 1")
    });
    let running =
        cluster.world.spawn(&format!("--json {}", cluster.world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]}))));
    for task in ["x", "y"] {
        cluster.world.wait_for_hold(task);
    }
    // With every heartbeat, each worker looks at the leases that are under its name.
    until("two beats", || !cluster.has_job("state = 'leased' AND renewed < since + interval '2 seconds'"));
    for task in ["x", "y"] {
        cluster.world.release(task);
    }
    assert_eq!(row(&running.finish().exits(0).json(), "cost_usd"), "0.5");
    assert_eq!(cluster.world.calls().len(), 2);
    drop(twins);
}

/// Starts a worker and a run of one task, whose agent must stop at `hold x`. The exchange then refuses every push, and
/// the agent goes on. Returns the worker and the run's process, once the run warns that the push has failed.
fn start_run_whose_worker_cannot_push(cluster: &Cluster) -> (Running, Running) {
    let (worker, _) = cluster.worker("w", "");
    let running = cluster.world.spawn(&cluster.world.one_task("r"));
    cluster.world.wait_for_hold("x");
    cluster.world.sh("git -C ../exchange.git config receive.maxInputSize 1");
    cluster.world.release("x");
    cluster.world.status_until("r", |run| warns(run, "git cannot use the exchange"));
    (worker, running)
}

#[test]
fn a_run_is_aborted_though_its_worker_cannot_push_and_the_result_still_comes() {
    let cluster = Cluster::new("spend 0.25; did; hold x", "6s");
    let (_worker, running) = start_run_whose_worker_cannot_push(&cluster);
    assert_eq!(row(&cluster.world.greenrail("--json abort r").json(), "state cost_usd"), "aborted 0.25");
    running.finish();

    cluster.world.sh("git -C ../exchange.git config --unset receive.maxInputSize");
    assert_eq!(row(&cluster.world.status_until("r", |run| !warns(run, "was lost")), "cost_usd"), "0.25");
    assert_has(cluster.world.greenrail("report r").exits(0).stdout, "Its files are in the exchange");
}

#[test]
fn a_run_shows_what_holds_its_worker_up_now() {
    let cluster = Cluster::new("did; hold x", "3s");
    let (_worker, running) = start_run_whose_worker_cannot_push(&cluster);

    cluster.world.sh("mv ../exchange.git ../away.git; git -C ../away.git config --unset receive.maxInputSize");
    cluster.world.status_until("r", |run| warns(run, "does not appear to be a git repository"));
    cluster.world.sh("mv ../away.git ../exchange.git");
    running.finish().exits(0);
}

#[test]
fn a_run_is_aborted_while_its_coordinator_is_suspended() {
    let cluster = Cluster::new(r#"note_process agent; did; hold x"#, "30s");
    let _worker = cluster.worker("w", "");
    let running = cluster.world.spawn(&format!("--json {}", cluster.world.one_task("r")));
    cluster.world.wait_for_hold("x");
    running.signal(Signal::STOP);

    let followup = cluster.spawn("other", "followup r More");
    assert_has(cluster.greenrail("other", "abort r").exits(0).stdout, "the workers are told to stop");
    assert_has(followup.finish().exits(2).stderr, "does not answer");
    until("the agent's end", || cluster.world.noted_processes("agent").is_empty());
    assert_eq!(row(&running.stop(Signal::CONT).json(), "state tasks/0/invocations tasks/1"), "aborted 1 -");
}

#[test]
fn a_call_that_was_lost_before_it_started_holds_no_money() {
    let cluster = Cluster::new("did", "3s");
    // The worker's fetches wait to be let go, and then fail, until the file is gone.
    let gate = cluster.world.shared.join("gate");
    let exchange = text(&cluster.world.path("exchange.git"));
    let upload = r#"[ ! -e "$SHARED/gate" ] || { touch "$SHARED/reached-fetch"; until [ -e "$SHARED/released-fetch" ]; do sleep 0.1; done; exit 1; }
        for last; do :; done; exec sh -c "git ${last#git-}""#;
    write(&cluster.world.path("ssh.sh"), upload);
    let ssh = format!("[core]\nsshCommand = sh '{}'\n[ssh]\nvariant = simple\n", text(&cluster.world.path("ssh.sh")));
    write(&cluster.home("w").join(".gitconfig"), &format!("{ssh}[url \"there:{exchange}\"]\ninsteadOf = {exchange}\n"));
    let (worker, _) = cluster.worker("w", "");
    write(&gate, "");
    let running = cluster.world.spawn(&format!("--json {}", cluster.world.one_task("r")));
    cluster.world.wait_for_hold("fetch");
    until("the call's claim", || cluster.has_job("state = 'leased' AND json LIKE '%implementer%'"));
    worker.signal(Signal::STOP);
    cluster.world.status_until("r", |run| warns(run, "was lost"));
    cluster.world.release("fetch");
    worker.signal(Signal::CONT);
    cluster.world.status_until("r", |run| !warns(run, "was lost"));
    fs::remove_file(gate).unwrap();
    running.finish().exits(0);
    assert_eq!(cluster.world.calls().len(), 1);
}
