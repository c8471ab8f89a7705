//! Proof with tests that share a file with their code, behind a package script, and from a file of results.

use super::*;

#[test]
fn rusts_inline_tests_prove_a_change_and_a_changed_expectation_in_one_is_caught() {
    let world = World::requiring_proof("");
    world.add_cargo();
    world.commit(
        r#"mkdir src; echo target >.gitignore; printf '[package]\nname = "calc"\nedition = "2021"\n[lib]\ndoctest = false\n' >Cargo.toml
        printf 'pub fn one() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn is_one() {\n        assert_eq!(super::one(), 1);\n    }\n}\n' >src/lib.rs
        cargo generate-lockfile --offline -q"#,
    );
    world.configure(
        "checks = ['cargo test -q --offline']\nrun = { planner = 'single', attempts = 1 }\nlimits.flake_repeats = 1",
    );
    let adds = r"sed -i 's/^#\[cfg/pub fn two() -> u8 {\n    2\n}\n\n&/; s/^mod tests {/&\n    #[test]\n    fn is_two() {\n        assert_eq!(super::two(), 2);\n    }/' src/lib.rs";
    assert_eq!(row(&run_goal(&world, "r", adds, 0)["proof"], "level tests"), r#"tests ["src/lib.rs::tests::is_two"]"#);

    run_goal(&world, "cheat", "sed -i 's/1/7/' src/lib.rs", 1);
    assert_eq!(calls(&world, "cheat").last().unwrap(), "reviewer -");
    assert!(calls(&world, "cheat").contains(&"implementer tampering".to_owned()));
}

#[test]
fn nodes_runner_is_read_behind_npm_test() {
    let world = World::requiring_proof("");
    world.add_npm();
    world.commit(
        r#"mkdir test; echo '{"scripts": {"test": "node --test"}}' >package.json; echo 'exports.one = () => 1;' >index.js
        echo "require('node:test')('is one', () => require('assert').equal(require('..').one(), 1));" >test/one.js"#,
    );
    world.configure("checks = ['npm test']\nrun.planner = 'single'\nlimits.flake_repeats = 1");
    let adds = r#"echo 'exports.two = () => 2;' >>index.js; sed 's/one/two/g; s/1/2/' test/one.js >test/two.js"#;
    assert_eq!(row(&run_goal(&world, "r", adds, 0)["proof"], "level tests"), r#"tests ["test/two.js::is two"]"#);
}

#[test]
fn a_check_may_name_its_file_of_results() {
    let world = World::requiring_proof("");
    world.commit("mkdir tests; echo true >tests/old.sh");
    let junit = r#"{ echo '<testsuite name="all">'
        for test in tests/*.sh; do
            printf '<testcase classname="all" name="%s">' $test
            sh $test || { printf '<failure message="it failed"/>'; status=1; }
            echo '</testcase>'
        done
        echo '</testsuite>'; } >out.xml; exit ${status:-0}"#;
    let command = world.script("junit", junit);
    world.configure(&format!("run.planner = 'single'\n[[checks]]\ncommand = {command}\nresults = '*.xml'"));
    let run = run_goal(&world, "r", "echo two >a.txt; echo 'grep -q two a.txt' >tests/new.sh", 0);
    assert_eq!(row(&run["proof"], "level tests"), r#"tests ["all::tests/new.sh"]"#);
}
