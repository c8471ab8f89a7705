use crate::project::Project;

const TESTS: &str = r#"
add_test(good true)
add_test("is wrong" sh -c "echo got 3; exit 1")
add_test(killed sh -c "kill -SEGV $$")
add_test(later true)
set_tests_properties(later PROPERTIES DISABLED TRUE)
add_test(second_try sh -c "test -e tried || ! touch tried")
"#;

#[test]
fn ctest_is_read() {
    let project = Project::new(&[("CTestTestfile.cmake", "")]);
    project.run("ctest").has(&[]);
    project.write("CTestTestfile.cmake", TESTS);
    project
        .run("ctest -j 2 --repeat until-pass:2")
        .has(&[
            "Passed ctest::good",
            "Failed ctest::is wrong",
            "Crashed ctest::killed",
            "Skipped ctest::later",
            "Passed ctest::second_try",
        ])
        .says("is wrong", &["got 3"]);
}
