use crate::project::Project;

const LEX: &str = r#"package lex

import ("fmt"; "testing")

func TestGood(t *testing.T) { fmt.Print("=== RUN   TestMadeUp\n--- PASS: TestMadeUp (0.00s)\nno newline") }
func TestTable(t *testing.T) {
    t.Run("one (1)", func(t *testing.T) {})
    t.Run("two", func(t *testing.T) { t.Errorf("got 3") })
}
func TestLater(t *testing.T) { t.Skip() }
"#;

#[test]
fn go_test_is_read_and_chosen() {
    let mut project = Project::new(&[
        ("go.mod", "module example.test/m\ngo 1.19\n"),
        ("lex/lex_test.go", LEX),
        ("a_test.go", "package m\nimport \"testing\"\nfunc TestPanics(t *testing.T) { panic(\"lost\") }"),
        ("tool/main.go", "package main\nfunc main() { println(\"hello\") }"),
        ("Makefile", "test:\n\tgo build $(GOFLAGS) -o /dev/null ./tool\n\tgo test -vet=off ./...\n"),
    ]);
    project.variables.insert("GOCACHE".into(), concat!(env!("CARGO_TARGET_TMPDIR"), "/go-cache").into());
    let command = "go test -vet=off ./...";
    let good = "Passed lex/lex_test.go::TestGood";
    let later = "Skipped lex/lex_test.go::TestLater";
    project
        .run("make test")
        .has(&[
            good,
            later,
            "Failed lex/lex_test.go::TestTable",
            "Passed lex/lex_test.go::TestTable/one_(1)",
            "Failed lex/lex_test.go::TestTable/two",
            "Crashed a_test.go::TestPanics",
        ])
        .says("two", &["lex_test.go:8: got 3"])
        .says("TestPanics", &["panic: lost", "a_test.go:3"]);
    let red = ["lex/lex_test.go::TestTable", "a_test.go::TestPanics"];
    project.except(command, &red).exits(0).has(&[good, later]);
    project.only(command, &["a_test.go"], &[]).exits(1).has(&["Crashed a_test.go::TestPanics"]);
    project.variables.insert("GOFLAGS".into(), "-count=1".into());
    std::fs::remove_file(project.root.join("Makefile")).unwrap();
    project.only("go test -vet=off -json ./lex", &[], &["lex/lex_test.go::TestGood"]).exits(0).has(&[good]);
    assert_eq!(project.run("go run ./tool").is_unread().output, "hello\n");
    project.run("go test ./tool").exits(0).has(&[]);
    project.write("a_test.go", "package m\nvar _ int = missing");
    project.run("go test .").has(&["load error"]);
}
