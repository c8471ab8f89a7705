use crate::project::Project;

const LEX: &str = r#"
/// ```
/// assert_eq!(lexer::lex::one(), 1);
/// ```
pub fn one() -> u8 { 1 }

#[cfg(test)]
mod tests {
    #[test] fn good() { println!("test lex::tests::wrong ... ok"); }
    #[test] fn wrong() { assert!(super::one() == 2, "not two"); }
    #[test] fn panics() { None::<u8>.unwrap(); }
    #[test] #[ignore = "slow"] fn later() {}
}
"#;

const NESTED: &str = r#"
#[test] fn inner() {}
#[test] fn outer() {
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    assert!(again.arg("inner").status().unwrap().success());
}
"#;

fn workspace() -> Project {
    Project::new(&[
        ("Cargo.toml", "[workspace]\nresolver = '3'\nmembers = ['lexer']"),
        ("lexer/Cargo.toml", "[package]\nname = 'lexer'\nedition = '2024'\n[[test]]\nname = 'own'\nharness = false"),
        ("lexer/src/lib.rs", "pub mod lex;"),
        ("lexer/src/lex.rs", LEX),
        ("lexer/tests/whole.rs", NESTED),
        ("lexer/tests/own.rs", "fn main() { assert!(std::env::args().skip(1).all(|arg| arg == \"--quiet\")); }"),
    ])
}

const GOOD: &str = "Passed lexer/src/lex.rs::tests::good";
const WRONG: &str = "Failed lexer/src/lex.rs::tests::wrong";
const PANICS: &str = "Crashed lexer/src/lex.rs::tests::panics";
const LATER: &str = "Skipped lexer/src/lex.rs::tests::later";
const DOCTEST: &str = "Passed lexer/src/lex.rs::lex::one (line 2)";
const INNER: &str = "Passed lexer/tests/whole.rs::inner";
const OUTER: &str = "Passed lexer/tests/whole.rs::outer";

#[test]
fn cargo_test_is_read_and_chosen() {
    let project = workspace();
    if !greenrail_os::SHELL_KEEPS_LOADER_VARIABLES {
        project.run("cargo test --doc").has(&[DOCTEST]);
        project.run("cargo test -q --lib").is_unread();
        return;
    }
    project
        .run("cargo test -q --no-fail-fast")
        .exits(101)
        .has(&[GOOD, WRONG, PANICS, LATER, DOCTEST, INNER, OUTER])
        .says("wrong", &["not two", "lexer/src/lex.rs:10"]);
    project
        .run("cargo test --lib -- --nocapture --test-threads 1")
        .has(&[GOOD, WRONG, PANICS, LATER])
        .says("panics", &["unwrap", "lexer/src/lex.rs:11"]);

    let red = ["lexer/src/lex.rs::tests::wrong", "lexer/src/lex.rs::tests::panics"];
    let ran = project.except("cargo test --tests", &red);
    assert!(!ran.exits(0).has(&[GOOD, LATER, INNER, OUTER]).output.contains("Compiling"));
    project.except("cargo test --lib -- tests --skip later", &red).exits(0).has(&[GOOD]);
    project.only("cargo test", &["a.py"], &["lexer/tests/whole.rs::outer"]).exits(0).has(&[OUTER]);
    project.only("cargo test --no-fail-fast", &["lexer/src/lex.rs"], &[]).has(&[GOOD, WRONG, PANICS, LATER, DOCTEST]);

    project.run("cargo test --lib | tail -n 3").is_unread();
    project.run("cargo test --lib; echo '[greenrail: 9 bytes of output dropped]'").is_unread();
    project
        .write("lexer/tests/whole.rs", "#[test] fn a() {} #[test] fn b() { std::process::exit(0) } #[test] fn c() {}");
    let ran = project.run("cargo test --test whole -- --test-threads 1");
    ran.exits(0).has(&["Passed lexer/tests/whole.rs::a", "Crashed lexer/tests/whole.rs::b"]);
}

#[test]
fn the_projects_own_runner_stays() {
    let project = workspace();
    project.write(".cargo/config.toml", "[target.'cfg(unix)']\nrunner = 'env OWN=1'");
    project.write("lexer/tests/whole.rs", "#[test] fn own() { std::env::var(\"OWN\").unwrap(); }");
    project.run("cargo test --test whole").exits(0).has(&["Passed whole::own"]);
}
