//! Runners that take too long to install are replayed from what they really wrote: nextest 0.9.143, Surefire 2.22.3 and
//! Gradle 4.4.1. The machine's properties and the ends of long traces were cut from the XML.

use crate::project::Project;

const CART: [&str; 4] = [
    "Passed shop.CartTest::good",
    "Failed shop.CartTest::wrong",
    "Crashed shop.CartTest::crashes",
    "Skipped shop.CartTest::later",
];

#[test]
fn nextest_is_read() {
    let project = Project::new(&[("log", include_str!("recorded/nextest.txt"))]);
    project
        .run("grep -v _works log | sed 's/11 tests run/3 tests run/'")
        .has(&[
            "Failed strsim::lib::zz_bad",
            "Crashed strsim::lib::zz_abort",
            "Passed strsim::lib::zz_flaky",
            "Skipped strsim::lib::zz_ign",
        ])
        .says("zz_bad", &["tests/lib.rs:72", "left: 1"]);
    assert_eq!(project.run("cat log").run.unwrap().tests.len(), 12);
    project.run("grep -v PASS log").is_unread();
}

#[test]
fn the_reports_of_maven_are_found() {
    let project = Project::new(&[("shop/pom.xml", ""), ("made", include_str!("recorded/surefire.xml"))]);
    let copy = "mkdir -p shop/target/surefire-reports && cp made shop/target/surefire-reports/TEST-shop.CartTest.xml";
    let all = [&CART[..], &["Passed shop.CartTest::secondTry"]].concat();
    project.run(copy).has(&all).says("wrong", &["expected:<1> but was:<2>", "CartTest.java:6"]);
    project.run("true").is_unread();
}

#[test]
fn a_trial_with_maven_starts_without_old_classes() {
    let project =
        Project::new(&[("pom.xml", ""), ("target/classes/Gone.class", ""), ("target/surefire-reports/a", "")]);
    project.run("test -e target/classes/Gone.class").exits(0);
    project.only("test -e target/classes/Gone.class", &["ATest.java"], &[]).exits(1);
}

#[test]
fn the_reports_of_gradle_are_found_and_do_not_keep_a_task_from_running() {
    let project = Project::new(&[("made", include_str!("recorded/gradle.xml"))]);
    let report = "build/test-results/test/TEST-shop.CartTest.xml";
    let unless_up_to_date = format!("mkdir -p build/test-results/test/binary; test -e {report} || cp made {report}");
    for _ in 0..2 {
        project.run(&unless_up_to_date).has(&[&CART[..], &["Failed shop.CartTest::secondTry"]].concat());
    }
}
