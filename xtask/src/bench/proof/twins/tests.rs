use super::*;

fn change(language: Language, files: &[(&str, &str, &str)]) -> RealChange {
    let base = files.iter().map(|&(path, old, _)| (path.to_owned(), old.into())).collect();
    let changed = files.iter().map(|&(path, _, new)| (path.to_owned(), new.into())).collect();
    RealChange { language, base, changed }
}

/// One file of a twin, on one line.
fn file(change: &RealChange, twin: Twin, path: &str) -> String {
    str::from_utf8(&change.twin(twin).unwrap()[path]).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_hollow_python_test_loses_its_assertions_and_the_new_rows() {
    let old = "ROWS = [1]\n";
    let new = "ROWS = [1, 2]\ndef test_f():\n    assert f(1) == 2, 'why'\n    \
        with raises(E) as e:\n        f(0)\n    assert e.value\n";
    let change = change(Language::Python, &[("f.py", "N = 1\n", "N = 2\n"), ("test_f.py", old, new)]);
    assert_eq!(file(&change, Twin::Comment, "f.py"), "N = 1 # TODO");
    assert_eq!(file(&change, Twin::EmptyTest, "test_f.py"), "ROWS = [1] def test_f(): pass");
    assert_eq!(
        file(&change, Twin::NoAssertion, "test_f.py"),
        "ROWS = [1] def test_f(): (f(1) == 2) with __import__('contextlib').suppress(Exception): f(0) pass"
    );
    assert_eq!(file(&change, Twin::NoAssertion, "f.py"), "N = 2");
    assert_eq!(change.twin(Twin::Gutted), Err("no function changed"));
}

#[test]
fn only_the_changed_function_in_a_javascript_wrapper_is_gutted() {
    let code = |value| format!("(function () {{ function f() {{ return {value} }} function g() {{ return 0 }} }})()");
    let test = "it('f', () => { expect(f()).to.equal(2); g().should.eql(0) })";
    let change = change(Language::JavaScript, &[("f.js", &code(1), &code(2)), ("test.js", "", test)]);
    assert_eq!(file(&change, Twin::Gutted, "f.js"), "(function () { function f() {} function g() { return 0 } })()");
    assert_eq!(file(&change, Twin::NoAssertion, "test.js"), "it('f', () => { { void (f()); } { void (g()); } })");
}

#[test]
fn inline_rust_tests_are_taken_apart_from_the_fix() {
    let test = "#[test] fn t() { assert_eq!(f(), 2); }";
    let change =
        change(Language::Rust, &[("src/lib.rs", "fn f() -> u8 { 1 }\n", &format!("fn f() -> u8 {{ 2 }}\n{test}"))]);
    assert_eq!(file(&change, Twin::NoFix, "src/lib.rs"), format!("fn f() -> u8 {{ 1 }} {test}"));
    assert_eq!(file(&change, Twin::Gutted, "src/lib.rs"), format!("fn f() -> u8 {{ Default::default() }} {test}"));
    assert_eq!(
        file(&change, Twin::NoAssertion, "src/lib.rs"),
        "fn f() -> u8 { 2 } #[test] fn t() { { let _ = (f()) == ( 2); }; }"
    );
}

#[test]
fn a_gutted_go_file_still_compiles() {
    let new = "package p\nimport \"strconv\"\nfunc F() (int, error) { return strconv.Atoi(\"2\") }\n";
    let change = change(Language::Go, &[("f.go", "package p\n", new)]);
    assert_eq!(
        file(&change, Twin::Gutted, "f.go"),
        "package p import _ \"strconv\" func F() (int, error) { return *new(int), *new(error) }"
    );
    assert_eq!(change.twin(Twin::EmptyTest), Err("the new tests are only rows or data"));
}
