//! Tests of which worker gets which job, and of workers that join and leave.

use super::{Cluster, http, warns};
use crate::{
    conformance::rig::Rig,
    world::{Running, World, assert_has, assert_has_all, row, rows, until, write},
};
use greenrail_testkit::{Program, ScriptedModel, Step, postgres::Postgres};
use rustix::process::Signal;
use serde_json::json;

#[test]
fn a_run_says_which_worker_it_lacks_and_goes_on_when_that_comes() {
    let cluster = Cluster::new("echo $MACHINE >by.txt; hold x", "9s");
    let world = &cluster.world;
    // As husky lays them out.
    write(&world.repo.join(".husky/_/pre-commit"), "#!/bin/sh\nexec sh \"$(dirname \"$0\")/../pre-commit\"\n");
    write(
        &world.repo.join(".husky/pre-commit"),
        "echo hooked on ${MACHINE:-the coordinator} >>by.txt; git add by.txt\n",
    );
    world.sh("chmod +x .husky/_/pre-commit; git config core.hooksPath .husky/_");
    let running = world.spawn(&world.one_task("r"));
    world.status_until("r", |run| warns(run, "no worker takes jobs"));

    cluster.edit_config("bare", |config| config.replacen("command = [\"sh\"", "command = [\"not-installed\"", 1));
    let (bare, hello) = cluster.worker("bare", "");
    assert_eq!(hello["agents"], json!([]));
    world.status_until("r", |run| warns(run, "no worker has the agent scripted"));
    assert_has(world.greenrail("status r").exits(0).stdout, "no worker has the agent scripted");
    bare.stop(Signal::TERM).exits(0);

    let (_fit, hello) = cluster.worker("fit", "--slots 2");
    world.wait_for_hold("x");
    world.status_until("r", |run| !warns(run, "no worker"));
    let listed = world.json("worker list", 0);
    assert_eq!(rows(&listed, "name state slots agents"), [format!("{} ready 2 [\"scripted\"]", row(&hello, "name"))]);
    assert_has(row(&listed, "0/jobs"), r#""tasks":["x"],"title":"implementer 1 on mid""#);
    assert_has_all(world.greenrail("worker list").exits(0).stdout, &["ready", "implementer 1 on mid"]);
    world.release("x");
    let lines = running.finish().exits(0);
    assert_has_all(lines.stdout + &lines.stderr, &["no worker takes jobs", "no worker has the agent scripted"]);
    assert_eq!(world.sh("git show greenrail/r:by.txt"), "fit\nhooked on fit");

    until("the worker to let go", || !cluster.home("fit").join("state/worker/runs/r").exists());
    assert_eq!(world.sh("find ../fit/state/worker/pools -name holder"), "");
    world.json("land r", 0);
    assert!(
        cluster.exchanged().lines().all(|name| name.starts_with("refs/greenrail/r/"))
            && !cluster.exchanged().is_empty()
    );
    world.json("delete r --force", 0);
    assert_eq!(cluster.exchanged(), "");
}

#[test]
fn a_correction_goes_back_to_its_worker_and_a_settled_task_frees_its_workspace() {
    let script = r#"echo $MACHINE >>"$SHARED/by-$task"; did
        case "$task $attempt" in x\ [123]) echo no >bad;; x*) rm bad;; y*) hold y;; esac"#;
    let cluster = Cluster::new(script, "9s");
    let _workers = ["a", "b", "c"].map(|machine| cluster.worker(machine, ""));
    let graph = cluster.world.graph(json!({"tasks": [{"id": "x"}, {"id": "y", "depends_on": ["x"]}]}));
    let running = cluster.world.spawn(&format!("--json {graph}"));
    cluster.world.wait_for_hold("y");
    let machines = cluster.shared("by-x");
    assert!(machines.len() == 7 && machines.lines().all(|it| it == &machines[..1]), "{machines}");
    until("only y to hold a workspace", || {
        cluster.world.sh("readlink ../[abc]/state/worker/pools/*/agents/*/holder || :") == "r/y"
    });
    cluster.world.release("y");
    running.finish().exits(0);
}

#[test]
fn a_signal_drains_a_worker_and_a_second_stops_its_jobs_with_their_work_saved() {
    let mut cluster = Cluster::new("did; [ $attempt != 1 ] || hold $task", "4s");
    let (worker, hello) = cluster.worker("old", "--listen 127.0.0.1:0");
    let get = |path: &str| http(&row(&hello, "url"), path);
    let running =
        cluster.world.spawn(&format!("--json {}", cluster.world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]}))));
    for task in ["x", "y"] {
        cluster.world.wait_for_hold(task);
    }

    cluster.postgres.stop().unwrap();
    until("the worker to miss the store", || get("/healthz").contains(" 503 "));
    assert_has(get("/metrics"), "\ngreenrail_store_up 0\n");
    cluster.postgres.resume().unwrap();
    until("the worker to find the store", || get("/healthz").contains(" 200 "));

    worker.signal(Signal::TERM);
    until("the drain", || row(&cluster.world.json("worker list", 0), "0/state") == "draining");
    cluster.world.release("x");
    let run =
        cluster.world.status_until("r", |run| run["tasks"][0]["state"] == "checking" && warns(run, "no worker takes"));
    assert_eq!(run["tasks"][1]["state"], "running");
    assert_has_all(
        get("/metrics"),
        &["\ngreenrail_worker_draining 1\n", "\ngreenrail_worker_jobs_total{result=\"late\"} 0\n"],
    );
    worker.stop(Signal::TERM).exits(0);
    assert_eq!(cluster.world.json("worker list", 0), json!([]));

    let _worker = cluster.worker("new", "");
    running.finish().exits(0);
    assert_eq!(cluster.world.sh("git show greenrail/r:x.txt greenrail/r:y.txt"), "1\n1\n2");
}

#[test]
fn a_run_is_aborted_whether_its_jobs_wait_or_run() {
    let cluster = Cluster::new("did; hold $task", "9s");
    let _worker = cluster.worker("w", "--slots 1");
    let running = cluster.world.spawn(&cluster.world.graph(json!({"tasks": [{"id": "x"}, {"id": "y"}]})));
    cluster.world.wait_for_hold("x");
    let run = cluster.greenrail("elsewhere", "--json abort r").json();
    assert_eq!(row(&run, "state tasks/0/files_changed tasks/1/invocations"), "aborted 1 0");
    assert!(running.finish().code.is_some() && !cluster.has_job("state <> 'ended'"));
}

/// The real pi, on a scripted model.
#[test]
fn a_real_agent_is_corrected_in_its_session_and_afresh_once_its_worker_has_gone() {
    let done = || Step::say(r#"{"status": "completed", "summary": "Wrote it."}"#);
    let wait = r#"echo close >b.txt; touch "$SHARED/reached-second"; until [ -e "$SHARED/released-second" ]; do sleep 0.1; done"#;
    let steps =
        [Step::shell("echo wrong >b.txt"), done(), Step::shell(wait), done(), Step::shell("echo right >b.txt"), done()];
    let Rig { world, model, .. } =
        Rig::new(|home, model| Program::Pi.prepare(home, model), ScriptedModel::in_order(steps));
    world.check("right", r#"grep -q right b.txt || { echo "b.txt says $(cat b.txt)"; exit 1; }"#);
    let cluster = Cluster::around(world, Postgres::start().unwrap(), "30s");
    // With the first machine's HOME, where pi is signed in.
    let start = |machine| {
        let mut worker = cluster.command(machine, cluster.world.binary());
        Running::start(worker.env("HOME", &cluster.world.home).arg("worker"))
    };
    let first = start("a");
    let running = cluster.world.spawn(&format!("--json {}", cluster.world.one_task("r")));
    cluster.world.wait_for_hold("second");
    first.signal(Signal::TERM);
    until("the drain", || row(&cluster.world.json("worker list", 0), "0/state") == "draining");
    cluster.world.release("second");
    first.finish().exits(0);
    // Another machine would not find the first one's folders, nor could it make them.
    cluster.world.sh("rm -rf ../a/state; touch ../a/state");
    let _second = start("b");
    running.finish().exits(0);

    let requests = model.requests();
    assert!(requests[2].mentions("b.txt says wrong") && requests[2].mentions("echo wrong"), "the same session");
    assert!(requests[4].mentions("b.txt says close") && !requests[4].mentions("echo wrong"), "a new session");
    assert_has(cluster.greenrail("laptop", "logs r x").exits(0).stdout, "echo right >b.txt");
}

#[test]
fn a_run_that_declares_no_agent_has_those_of_the_workers() {
    let cluster = Cluster::around(World::bare(), Postgres::start().unwrap(), "30s");
    let plan = || cluster.world.greenrail("run Tidy --dry-run --planner single --check true");
    assert_has(plan().exits(2).stderr, "no running worker has codex, claude, pi, opencode or gemini");
    // It is never called.
    cluster.edit_config("w", |config| config + "\n[agents.codex]\nkind = 'codex'\ncommand = ['false']\n");
    let _worker = cluster.worker("w", "");
    until("the worker", || cluster.world.json("worker list", 0) != json!([]));
    assert_has(plan().exits(0).stdout, "implementer");
}

#[test]
fn a_bug_report_has_what_a_worker_logged_about_a_job_that_broke_there() {
    let cluster = Cluster::new("touch x.txt", "9s");
    let world = &cluster.world;
    world.configure(r#"workspace.setup = [["sh", "-c", "echo no network here; exit 1"]]"#);
    let (_worker, _) = cluster.worker("far", "");
    assert_ne!(world.greenrail(&world.one_task("r")).code, Some(0));

    let written = world.json("bug-report r", 0);
    let report = std::fs::read_to_string(written["path"].as_str().unwrap()).unwrap();
    assert_has_all(report, &["queueing a job for the workers", "--- worker.log", "run{id=r} claim{job="]);
}

#[test]
fn a_worker_has_the_main_branches_and_the_message_hook() {
    let since = r#"for since in main origin/HEAD '@{upstream}'; do git diff --name-only "$since...HEAD"; done"#;
    let cluster = Cluster::new(&format!("{since} >since.txt; test $(git branch --list private | wc -l) = 0"), "9s");
    let world = &cluster.world;
    world.sh("git init -q --bare --template= ../origin.git; git remote add origin ../origin.git
        git push -qu origin main; git remote set-head origin main; git branch private");
    world.commit("touch unpushed");
    write(&world.repo.join(".git/hooks/prepare-commit-msg"), "printf '\\nSigned-off-by: %s\\n' $MACHINE >>\"$1\"\n");
    world.sh("chmod +x .git/hooks/prepare-commit-msg");
    let _worker = cluster.worker("far", "");
    world.json(&world.one_task("r"), 0);
    assert_eq!(world.sh("git show greenrail/r:since.txt"), "unpushed\nunpushed");
    assert_has(world.sh("git log -1 greenrail/r"), "Signed-off-by: far");
}

#[test]
fn a_worker_limits_the_network_or_has_the_run_ask() {
    let cluster = Cluster::new("curl -s http://elsewhere.test/ >fetched.txt || true", "9s");
    let world = &cluster.world;
    world.add_tool("curl");
    cluster.edit_config("open", |config| config.replacen("[sandbox]", "[sandbox]\nnamespaces = false", 1));
    cluster.home("limited");
    world.configure("sandbox.network = 'limited'");
    let (open, _) = cluster.worker("open", "");
    assert_eq!(world.json(&world.one_task("r"), 3)["waiting"][0]["id"], "network");
    assert!(world.calls().is_empty());
    open.stop(Signal::TERM).exits(0);

    let _limited = cluster.worker("limited", "");
    assert!(warns(&world.json("resume r", 0), "refused elsewhere.test"));
}
