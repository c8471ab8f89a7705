//! Files that parallel tasks share: lockfiles, and the numbers of migrations.

use super::*;

/// Both tasks start from the base, since neither ends before the other has begun.
const TOGETHER: &str = r#"touch "$SHARED/$task"; until [ -e "$SHARED/x" ] && [ -e "$SHARED/y" ]; do sleep 0.05; done"#;

/// A workspace of npm's, in which each task gives a member of its own a new version.
fn npm_workspace() -> (World, String) {
    let world = World::new(&format!(
        r#"{TOGETHER}
        echo '{{"name": "'$task'", "version": "2.0.0"}}' >$task/package.json
        npm install --package-lock-only --offline --no-audit; tr -d ' \n' <package-lock.json >l; mv l package-lock.json"#
    ));
    world.add_npm();
    world.configure("workspace.setup = []");
    world.check("locked", "test $(cat ?/package.json | grep -c 2.0.0) = $(grep -o 2.0.0 package-lock.json | wc -l)");
    world.commit(
        r#"echo '{"name": "all", "workspaces": ["x", "y"]}' >package.json; mkdir x y
        for name in x y; do echo '{"name": "'$name'", "version": "1.0.0"}' >$name/package.json; done
        npm install --package-lock-only --offline --no-audit"#,
    );
    let run =
        world.graph(json!({"tasks": [{"id": "x", "owned_paths": ["x/**"]}, {"id": "y", "owned_paths": ["y/**"]}]}));
    (world, run)
}

#[test]
fn a_lockfile_goes_with_its_manifest_and_its_package_manager_resolves_a_conflict() {
    let (world, run) = npm_workspace();
    let ran = world.greenrail(&run).exits(0);
    assert_eq!(world.calls().len(), 2, "{}", ran.stderr);
    assert_eq!(world.sh("git show greenrail/r:package-lock.json | grep -c 2.0.0"), "2");
}

#[test]
fn the_agent_resolves_a_lockfile_if_the_package_manager_cannot() {
    let world = World::new(&format!("{TOGETHER}; echo $task >>$task/Cargo.toml; echo $task $attempt >Cargo.lock"));
    world.configure("workspace.setup = []");
    world.check("ok", "true");
    world.commit("mkdir x y; touch Cargo.lock x/Cargo.toml y/Cargo.toml");
    let run = world.graph(json!({"order": "declared", "tasks": [{"id": "x"}, {"id": "y"}]}));
    world.json(&run, 0);
    assert_has(world.prompt("y implementer 2"), "Cargo.lock");
    assert_eq!(world.sh("git show greenrail/r:Cargo.lock"), "y 2");
}

#[test]
fn the_second_migration_with_a_number_goes_back_and_does_not_land() {
    let world = World::new(&format!(
        "{TOGETHER}; rm -f migrations/*_$task.sql; echo $task >migrations/000$((attempt + 1))_$task.sql"
    ));
    world.check("ok", "true");
    world.commit("mkdir migrations; touch migrations/0001_start.sql");
    world.json(&world.graph(json!({"order": "declared", "tasks": [{"id": "x"}, {"id": "y"}]})), 0);
    assert_has_all(world.prompt("y implementer 2"), &["0002_y.sql", "0002_x.sql"]);
    assert_eq!(world.sh("git ls-tree --name-only greenrail/r:migrations"), "0001_start.sql\n0002_x.sql\n0003_y.sql");

    world.commit("echo mine >migrations/0003_mine.sql");
    assert_has(world.greenrail("land r").exits(3).stdout, "0003_");
}
