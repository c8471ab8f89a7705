//! Secrets that calls do not get, and the question that lets one through to a suite that needs it.

use super::*;
use crate::world::{assert_has, write};

const KEY: &str = "pay-0123456789abcdef";

/// A world whose user has `PAY_KEY`, and whose suite is this test. Agents note whether they got the key.
fn with_test(test: &str) -> World {
    let mut world = World::new(&format!(r#"echo "${{PAY_KEY:+agent}}" >>"$SHARED/had"; {WRITES}"#));
    world.env.insert("PAY_KEY".into(), KEY.into());
    write(&world.repo.join("tests/pay.sh"), test);
    world.commit("echo .env >.gitignore");
    world.check("suite", ". ./tests/pay.sh");
    world
}

const SKIPS: &str = r#"[ -n "$PAY_KEY" ] || exit 0; echo suite >>"$SHARED/had""#;

/// Starts a run with one task of the same id, and returns the question that it waits for.
#[track_caller]
fn asks(world: &World, id: &str) -> String {
    let run = start(world, id, 3);
    assert_eq!(run["waiting"].as_array().unwrap().len(), 1, "{run:#}");
    assert_eq!((&run["waiting"][0]["kind"], &run["waiting"][0]["id"]), (&json!("decision"), &json!("s1")), "{run:#}");
    run["waiting"][0]["question"].as_str().unwrap().to_owned()
}

#[track_caller]
fn start(world: &World, id: &str, code: i32) -> Value {
    world.json(&world.graph(json!({"id": id, "tasks": [{"id": id}]})), code)
}

#[test]
fn each_call_gets_only_the_variables_that_it_has_a_reason_for() {
    let mut world = World::new(&format!(r#"env >"$SHARED/agent"; {WRITES}"#));
    let variables = [
        ("PAY_KEY", KEY),
        ("NPM_TOKEN", "npm-0123456789"),
        ("CORP_TOKEN", "corp-0123456789"),
        ("PIP_INDEX_URL", "https://me:pip-0123456789@pypi.test/simple"),
        ("DATABASE_URL", "postgres://app:local-0123456789@localhost/app"),
        ("WANTED_TOKEN", "wanted-0123456789"),
    ];
    world.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    world.commit("echo '//r.test/:_authToken=${CORP_TOKEN}' >.npmrc");
    world.configure("workspace.pass_env = ['WANTED_TOKEN']");
    world.check("suite", r#"env >"$SHARED/check""#);
    start(&world, "r", 0);
    let seen_by =
        |who| variables.iter().filter(|it| shared(&world, who).contains(it.1)).map(|it| it.0).collect::<Vec<_>>();
    assert_eq!(seen_by("agent"), ["DATABASE_URL", "WANTED_TOKEN"]);
    assert_eq!(seen_by("check"), ["NPM_TOKEN", "CORP_TOKEN", "PIP_INDEX_URL", "DATABASE_URL", "WANTED_TOKEN"]);
    assert_has(shared(&world, "agent"), "PIP_INDEX_URL=https://pypi.test/simple");
}

#[test]
fn credential_files_are_out_of_sight_in_both_sandboxes() {
    let files = "home/.ssh/id home/.aws/credentials home/.netrc home/.codex/auth.json home/.env home/.bash_history \
                 home/.kube/config moved/kube other/.env home/.cargo/credentials.toml other/.env.example home/notes";
    for namespaces in [true, false] {
        let read = |who: &str| {
            format!(
                r#"for f in {files} home/.npmrc home/.zshrc; do cat "$SHARED/../$f" || true; done >"$SHARED/{who}""#
            )
        };
        let agent = format!(r#"{}; cat "$npm_config_userconfig" >"$SHARED/npmrc"; {WRITES}"#, read("agent"));
        let mut world = World::new(&agent);
        for file in files.split_whitespace() {
            write(&world.path(file), &format!("{file}\n"));
        }
        write(&world.home.join(".npmrc"), "registry=https://r.test/\n//r.test/:_authToken=abc\n");
        write(&world.home.join(".zshrc"), &format!("export PAY_KEY={KEY}\n"));
        world.env.insert("KUBECONFIG".into(), crate::world::text(&world.path("moved/kube")));
        world.configure(&format!("sandbox = {{ namespaces = {namespaces}, readable = ['~/.kube'] }}"));
        world.check("suite", &read("check"));
        start(&world, "r", 0);
        assert_eq!(shared(&world, "agent"), "home/.kube/config\nother/.env.example\nhome/notes");
        assert_eq!(shared(&world, "npmrc"), "registry=https://r.test/");
        let of_registries = "home/.cargo/credentials.toml\nother/.env.example\nhome/notes\nregistry=https://r.test/\n//r.test/:_authToken=abc";
        assert_eq!(shared(&world, "check"), format!("home/.kube/config\n{of_registries}"));
    }
}

#[test]
fn a_test_that_would_skip_is_asked_about_once_and_the_yes_can_be_taken_back() {
    let world = with_test(SKIPS);
    assert_has(asks(&world, "one"), "tests/pay.sh needs PAY_KEY");
    assert_eq!(world.json("answer one s1 maybe", 2)["error"]["code"], "not_yes_or_no");
    world.json("answer one s1 yes --remember global", 0);
    assert_has(shared(&world, "had"), "suite");
    start(&world, "two", 0);
    assert_has(world.greenrail("report two").stdout, "get PAY_KEY, as you answered");
    assert!(!shared(&world, "had").contains("agent"));
    let remembered = &world.json("memory", 0)[0];
    assert_eq!(remembered["scope"], "repo");
    world.json(&format!("memory forget {}", remembered["id"]), 0);
    asks(&world, "three");
}

#[test]
fn a_no_goes_on_without_and_every_report_says_so() {
    let world = with_test(SKIPS);
    asks(&world, "one");
    assert_has(world.json("answer one s1 no", 0)["warnings"].to_string(), "run without PAY_KEY");
    assert_has(start(&world, "two", 0)["warnings"].to_string(), "run without PAY_KEY");
    assert_eq!(shared(&world, "had"), "");
}

#[test]
fn nobody_is_asked_about_a_variable_that_the_test_sets_or_that_the_agent_wants() {
    let world = with_test("PAY_KEY=fake; test $PAY_KEY = fake; ! test -e wish.sh || . ./wish.sh");
    world.agent(
        "scripted",
        &format!("{WRITES}; [ $attempt = 1 ] && echo 'echo PAY_KEY is not set; exit 1' >wish.sh || rm wish.sh"),
    );
    start(&world, "r", 0);
    assert_eq!(world.calls().len(), 2);
}

#[test]
fn a_red_check_that_names_what_it_lacks_is_asked_about_before_any_correction() {
    for (code, named) in
        [(r#": "${PAY_KEY:?must be set}""#, "PAY_KEY"), ("cat ~/.aws/credentials", "~/.aws"), (". ./.env", ".env")]
    {
        let world = with_test(". ./app.sh");
        write(&world.repo.join("app.sh"), code);
        world.commit("mkdir ~/.aws; echo x >~/.aws/credentials; echo A=1 >.env");
        assert_has(asks(&world, "r"), &format!("check `suite` fails without {named}"));
        world.json("answer r s1 yes", 0);
        assert_eq!(world.calls().len(), 1);
    }
}

#[test]
fn a_yes_copies_the_dotenv_file_that_defines_what_a_test_reads() {
    let world = with_test(r#"! test -e .env || . ./.env; [ -z "$MAIL_TOKEN" ] || echo suite >>"$SHARED/had""#);
    world.sh("echo MAIL_TOKEN=mail-0123456789 >.env");
    assert_has(asks(&world, "r"), "tests/pay.sh needs .env");
    world.json("answer r s1 yes", 0);
    assert_has(shared(&world, "had"), "suite");
    assert!(!files(&world).contains(".env"));
}

#[test]
fn set_up_that_lacks_a_secret_is_asked_about() {
    let world = with_test("true");
    world.commit(r#"echo ': "${PAY_KEY:?must be set}"' >install.sh"#);
    world.configure("workspace.setup = ['sh install.sh']");
    assert_has(asks(&world, "r"), "set-up fails without PAY_KEY");
    world.json("answer r s1 yes", 0);
    assert_eq!(world.calls().len(), 1);
}

#[test]
fn a_file_of_greenrails_own_is_hidden_wherever_it_is() {
    let world = checked(&format!(
        r#"cat "$SHARED/../extra.toml" ~/.config/greenrail/config.toml >"$SHARED/read" || true; {WRITES}"#
    ));
    write(&world.path("extra.toml"), "run.attempts = 2\n");
    world.json(&format!("--config ../extra.toml {}", world.graph(json!({"tasks": [{"id": "x"}]}))), 0);
    assert!(world.shared.join("read").exists());
    assert_eq!(shared(&world, "read"), "");
}
