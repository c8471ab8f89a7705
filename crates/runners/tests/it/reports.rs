use crate::project::Project;

const JUNIT: &str = r#"<?xml version="1.0"?>
<testsuites><testsuite name="outer"><testsuite name="inner">
  <testcase name="a &amp; b"/>
  <testcase name="a &amp; b"><failure message="got 3"><![CDATA[at lex.c:7]]> &lt;here&gt;</failure></testcase>
  <testcase classname="Lex" name="crashes"><error type="IOError"/><system-out>noise</system-out></testcase>
  <testcase classname="Lex" name="flaky"><flakyFailure message="once"/></testcase>
  <testcase file="./lex.php" classname="Lex" name="later"><skipped/></testcase>
</testsuite></testsuite></testsuites>
"#;

const TAP: &str = "TAP version 14
# Subtest: sums
    ok 1 - adds
    not ok 2 - issue \\#7
      ---
      message: |
        ok 9 - got 3
      ...
    1..2
not ok 1 - sums # time=3ms
ok 2 later # SKIP no network
not ok 3 - known # TODO
not ok 4
# at lex.t line 9
1..4
";

fn project(pattern: &str, content: impl AsRef<[u8]>) -> Project {
    let mut project = Project::new(&[]);
    project.write("made", content);
    project.results = vec![pattern.into()];
    project
}

#[test]
fn junit_is_read_however_it_is_saved() {
    let windows = format!("\u{feff}{}", JUNIT.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [JUNIT.as_bytes(), windows.as_bytes(), &utf16] {
        project("./out/**/*.xml", bytes)
            .run("mkdir -p out/deep && cp made out/deep/r.xml")
            .has(&[
                "Passed inner::a & b",
                "Failed inner::a & b #2",
                "Crashed Lex::crashes",
                "Passed Lex::flaky",
                "Skipped lex.php::Lex::later",
            ])
            .says("#2", &["got 3", "at lex.c:7 <here>"]);
    }
}

#[test]
fn tap_is_read() {
    let project = project("*.tap", TAP);
    project
        .run("cp made r.tap")
        .has(&[
            "Passed r.tap::sums::adds",
            "Failed r.tap::sums::issue #7",
            "Failed r.tap::sums",
            "Skipped r.tap::later",
            "Skipped r.tap::known",
            "Failed r.tap::test 4",
        ])
        .says("#7", &["got 3"])
        .says("test 4", &["lex.t line 9"]);
    project.run("printf '1..2\\nok 1 a\\nBail out!\\n' > r.tap").has(&["Passed r.tap::a", "load error"]);
    project.run("echo '1..0 # SKIP' > r.tap").has(&[]);
}

#[test]
fn a_file_that_is_old_cut_short_or_not_regular_is_not_read() {
    let project = project("out/r.xml", JUNIT);
    assert!(project.run("mkdir out && cp made out/r.xml").run.is_some());
    project.run("true").is_unread();
    project.run("head -n 3 made > out/r.xml").is_unread();
    project.run("rm out/r.xml && mkfifo out/r.xml").exits(0).is_unread();
    project.run("rm out/r.xml && ln -s ../made out/r.xml").exits(0).is_unread();
    project.run("rm -r out && mkdir ../else && cp made ../else/r.xml && ln -s ../else out").exits(0).is_unread();
    project.run("mkfifo \"$GREENRAIL_RECORDS/a.jsonl\"").exits(0).is_unread();
}
