//! What a call sees of the machine.

use super::*;
use crate::world::{assert_has, text, write};
use greenrail_testkit::postgres::Postgres;
use std::os::unix::{fs::chown, net::UnixListener};

#[test]
fn doctor_names_the_sandbox_in_force() {
    assert_has(world_with(Sandbox::View, "true").greenrail("doctor").stdout, "namespaces: a private view");
    let said = world_with(Sandbox::Landlock, "true").greenrail("doctor").stdout;
    assert_has(&said, "Landlock confines");
    assert_has(&said, "calls have no private view");
}

#[test]
fn a_call_works_at_the_checkouts_path_and_its_other_writes_are_thrown_away() {
    let probe = r#"pwd -P >>"$SHARED/folders"; git log --oneline | grep -q Start
        test ! -e ~/new; test ! -e "/tmp/$MARK"; test ! -e "/var/tmp/$MARK"; test $(cat ~/notes) = mine
        mkdir ~/new; echo changed >~/notes; touch "/tmp/$MARK" "/var/tmp/$MARK" "/dev/shm/$MARK"; test ! -e untracked"#;
    let mut world = world_with(Sandbox::View, &format!("{probe}; echo x >x"));
    let mark = text(&world.home).replace('/', "-");
    world.env.insert("MARK".into(), mark);
    world.check("probe", probe);
    world.sh("echo mine >~/notes; touch untracked");
    run(&world, "x", 0);
    assert_eq!(noted(&world, "folders"), vec![text(&world.repo); 3].join("\n"));
    world.sh(r#"test ! -e ~/new; test $(cat ~/notes) = mine; test ! -e x
        for dir in /tmp /var/tmp /dev/shm; do test ! -e "$dir/$MARK"; done"#);
}

#[test]
fn what_set_up_puts_in_the_home_folder_reaches_the_calls_that_follow() {
    let world = world_with(Sandbox::View, "~/.tool/run; rm ~/.tool/run; test ! -e ~/old; echo x >x");
    let setup = world.script("setup", "mkdir ~/.tool; echo true >~/.tool/run; chmod +x ~/.tool/run; rm ~/old");
    world.configure(&format!("workspace.setup = [{setup}]"));
    world.check("uses", "~/.tool/run; test ! -e ~/old");
    world.sh("touch ~/old");
    for id in ["x", "y"] {
        run(&world, id, 0);
    }
    world.sh("test ! -e ~/.tool; test -e ~/old");
}

#[test]
fn greenrails_state_the_checkouts_own_files_and_other_processes_are_out_of_sight() {
    let look = r#"cat ~/.local/state/greenrail/store/* "$HOME/../the repo/private" "$HOME/../the repo/.git/config" ~/.gitconfig /proc/[0-9]*/environ \
        >"$SHARED/seen" 2>/dev/null || :"#;
    for sandbox in BOTH {
        let mut world =
            world_with(sandbox, &format!("{look}; cat /proc/[0-9]*/cmdline >\"$SHARED/ps\" || :; echo x >x"));
        world.env.insert("GH_TOKEN".into(), "dummy-in-a-variable".into());
        world.sh("echo dummy-in-a-file >private; git config http.extraheader dummy-in-git");
        world.configure("checks = ['true']");
        run(&world, "x", 0);
        assert_eq!(world.sh(r#"grep -ac 'dummy-in\|SQLite' "$SHARED/seen" || :"#), "0", "{sandbox:?}");
        assert_has(noted(&world, "seen"), "tester@example.com");
        assert_eq!(world.sh(r#"grep -ac -- --graph "$SHARED/ps" || :"#) == "0", sandbox == Sandbox::View);
    }
}

#[test]
fn root_cannot_read_its_coordinator_or_undo_the_sandbox() {
    for namespaces in [true, false] {
        let mut world = World::new(
            r#"umount "$GREENRAIL_HOME" 2>/dev/null || :; mount -o remount,rw / 2>/dev/null || :
            cat /proc/[0-9]*/environ "$GREENRAIL_HOME"/store/* >"$SHARED/seen" 2>/dev/null || :; echo x >x"#,
        );
        for tool in ["mount", "umount"] {
            world.add_tool(tool);
        }
        world.env.insert("GH_TOKEN".into(), "dummy-in-a-variable".into());
        world.configure(&format!("checks = ['true']\nsandbox.namespaces = {namespaces}"));
        run(&world, "x", 0);
        assert_eq!(world.sh(r#"grep -ac 'dummy-in\|SQLite' "$SHARED/seen" || :"#), "0", "{namespaces}");
    }
}

#[test]
fn a_home_folder_with_a_mount_in_it_or_another_group_can_be_changed() {
    let changes = "for dir in . data work .cache .cache/tool; do touch ~/$dir/new; echo more >>~/$dir/file; done
        test $(grep -c '' ~/link) = 2";
    let world = world_with(Sandbox::View, &format!("{changes}; echo x >x"));
    world.check("changes", changes);
    world.sh("cd; mkdir -p data work .cache/tool; for dir in . work .cache .cache/tool; do echo old >$dir/file; done; ln -s file link");
    // The mount is made in a namespace of the test's own, in which the user keeps their id.
    let mount = r#"mount -t tmpfs none ~/data; echo old >~/data/file; exec "$@""#;
    let graph = world.graph(json!({"tasks": [{"id": "x"}]}));
    for tool in ["mount", "unshare", "setpriv"] {
        world.add_tool(tool);
    }
    let binary = text(&world.binary());
    world.sh(&format!(
        "unshare -cm --keep-caps sh -ec '{mount}' - setpriv --ambient-caps=-all --inh-caps=-all '{binary}' {graph}"
    ));
    world.sh("git branch -D greenrail/r; cd; test ! -e new; test ! -e .cache/new");
    if rustix::process::geteuid().is_root() {
        for path in [".cache", ".cache/file", ".cache/tool", ".cache/tool/file"] {
            chown(world.home.join(path), None, Some(4242)).unwrap();
        }
    }
    world.sh("echo old >~/data/file");
    run(&world, "y", 0);
}

#[test]
fn a_local_database_is_reached_by_socket_and_by_port() {
    let server = Postgres::start().unwrap();
    let psql = text(std::path::Path::new(server.client("psql").unwrap().get_program()));
    let queries = format!(
        "'{psql}' -h '{}' -p {} -U postgres -c 'select 1'; '{psql}' '{}' -c 'select 1'",
        text(server.dir()),
        server.port(),
        server.url()
    );
    let world = World::new(&format!("{queries}; echo x >x"));
    world.check("queries", &queries);
    assert_eq!(run(&world, "x", 0)["warnings"], json!([]));
}

/// Prints the name of each socket that accepts a connection.
const CONNECT: &str = r#"python3 -c '
import os, socket, sys
for path in sys.argv[1:]:
    if socket.socket(socket.AF_UNIX).connect_ex(path) == 0:
        print(os.path.basename(path))
'"#;

#[test]
fn only_a_project_that_uses_containers_reaches_an_engine_and_it_gets_its_real_path() {
    let mut world = World::new(&format!(
        r#"echo $({CONNECT} "$HOME/engine" "$HOME/keys" "$HOME/db.sock" "$HOME/../the repo/db.sock") "${{DOCKER_HOST:+variable}}" >"$SHARED/$task"
        pwd -P >"$SHARED/$task-folder"; echo x >x; test -f "$HOME/../the repo/x""#
    ));
    world.add_python();
    world.configure("checks = ['true']");
    // These stand in for an engine, an SSH agent and two databases.
    let paths =
        [world.home.join("engine"), world.home.join("keys"), world.home.join("db.sock"), world.repo.join("db.sock")];
    let _listeners = paths.each_ref().map(|path| UnixListener::bind(path).unwrap());
    world.env.insert("DOCKER_HOST".into(), format!("unix://{}", text(&paths[0])));
    world.env.insert("SSH_AUTH_SOCK".into(), text(&paths[1]));

    world.commit("echo FROM scratch >Dockerfile");
    run(&world, "plain", 0);
    assert_eq!(noted(&world, "plain"), "db.sock db.sock");
    assert_eq!(world.sh("git diff --name-only main greenrail/plain"), "x");

    write(&world.repo.join("compose.yaml"), "services: {}\n");
    world.commit("");
    run(&world, "compose", 0);
    assert_eq!(noted(&world, "compose"), "engine db.sock db.sock variable");
    let folder = noted(&world, "compose-folder");
    assert!(folder != text(&world.repo) && std::path::Path::new(&folder).join("x").exists(), "{folder}");
}

#[test]
fn build_daemons_are_private_to_the_call() {
    let world = world_with(
        Sandbox::View,
        r#"test -z "$(ls ~/.gradle/daemon)"; test $NX_DAEMON = false; test "$SCCACHE_SERVER_UDS" = "$TMPDIR/sccache"; echo x >x"#,
    );
    world.configure("checks = ['true']");
    world.sh("mkdir -p ~/.gradle/daemon/8; touch ~/.gradle/daemon/8/registry.bin");
    run(&world, "x", 0);
}
