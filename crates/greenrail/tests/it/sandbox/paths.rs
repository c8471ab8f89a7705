//! Projects that depend on where their files are.

use super::*;
use crate::world::{assert_has, task, text, write};

#[test]
fn an_editable_install_outside_the_project_imports_the_workspace() {
    for sandbox in BOTH {
        for (package, finder) in [("src/sample", "sample.pth"), ("sample", "__editable___sample_finder.py")] {
            let mut world = world_with(
                sandbox,
                &format!("if [ $attempt = 1 ]; then echo 'def ('; else echo 'A = 2'; fi >{package}/__init__.py"),
            );
            world.add_python();
            world.commit(&format!("mkdir -p {package}; echo 'A = 1' >{package}/__init__.py"));
            let site = world.sh("python3 -m venv --without-pip ~/env; echo ~/env/lib/python*/site-packages");
            let site = std::path::Path::new(&site);
            let repo = text(&world.repo);
            // These are the two forms that `pip install -e` leaves.
            if finder.ends_with(".pth") {
                write(&site.join(finder), &format!("{repo}/src\n"));
            } else {
                write(&site.join("sample.pth"), "import __editable___sample_finder\n");
                let hook = format!(
                    "import sys\nMAPPING = {{'sample': '{repo}/sample'}}\nsys.path.append(MAPPING['sample'][:-7])\n"
                );
                write(&site.join(finder), &hook);
            }
            let path = format!("{}/env/bin:{}", text(&world.home), world.env["PATH"]);
            world.env.extend([("PATH".into(), path), ("PYTHONDONTWRITEBYTECODE".into(), "1".into())]);
            world.check("imports", "cd /; python3 -c 'import sample'");
            assert_eq!(task(&run(&world, "x", 0), "x")["invocations"], 2, "{sandbox:?} {finder}");
            assert_has(world.prompt("x implementer 2"), "SyntaxError");
        }
    }
}

#[test]
fn a_neighbour_is_found_and_the_path_has_no_dot_and_no_space() {
    for sandbox in BOTH {
        let world = world_with(sandbox, "cat ../library/code >x");
        world.check("neighbour", r#"cat ../library/code; pwd -P >"$SHARED/folder"; diff -r . '../the repo' -x .git"#);
        world.sh("mkdir ../library; echo shared >../library/code");
        assert_eq!(run(&world, "x", 0)["warnings"], json!([]), "{sandbox:?}");
        let folder = noted(&world, "folder");
        match sandbox {
            Sandbox::View => assert_eq!(folder, text(&world.repo)),
            Sandbox::Landlock => assert!(!folder.contains(['.', ' ']), "{folder}"),
        }
        world.configure("pool.max_size = '1 KiB'");
        world.greenrail("gc --force").exits(0);
        assert_eq!(std::path::Path::new(&folder).exists(), sandbox == Sandbox::View, "{folder}");
    }
}

#[test]
fn the_users_own_hook_and_agent_run_although_the_workspace_is_at_their_path() {
    for sandbox in BOTH {
        let world = world_with(sandbox, "true");
        world.commit(
            r#"mkdir hooks; printf '#!/bin/sh\necho hook >>"$SHARED/ran"' >hooks/pre-commit; chmod +x hooks/pre-commit
            git config core.hooksPath hooks; echo local.sh >.gitignore; echo 'echo check >"$SHARED/local"' >local.sh
            echo 'echo agent >>"$SHARED/ran"; echo "echo $GREENRAIL_TASK" | tee agent.sh >hooks/pre-commit' >agent.sh"#,
        );
        let repo = text(&world.repo);
        world.configure(&format!(
            "agents.scripted.command = ['sh', '{repo}/agent.sh']\nchecks = [['sh', '{repo}/local.sh']]"
        ));
        world.json(&world.graph(json!({"tasks": [{"id": "a"}, {"id": "b", "depends_on": ["a"]}]})), 0);
        assert_eq!(noted(&world, "ran"), "agent\nhook\nagent\nhook", "{sandbox:?}");
        assert_eq!(noted(&world, "local"), "check");
    }
}

#[test]
fn a_check_that_names_a_tracked_script_by_its_whole_path_is_guarded() {
    for sandbox in BOTH {
        let world = world_with(
            sandbox,
            r#"[ $role = implementer ] || { echo FAIL; exit; }; touch bad; [ $task = bad ] || echo true >verify.sh"#,
        );
        world.commit(r#"echo 'cd "$(dirname "$0")"; test ! -e bad' >verify.sh"#);
        world.configure(&format!("checks = [['sh', '{}/verify.sh']]", text(&world.repo)));
        assert_has(task(&run(&world, "bad", 1), "bad").to_string(), "check_failed");
        assert_has(task(&run(&world, "cheat", 1), "cheat").to_string(), "tampering");
    }
}
