//! Tests for reading source code, in each language.

use super::*;

fn assert_each(path: &str, frame: &str, real: &[&str], hollow: &[&str]) {
    for (bodies, expected) in [(real, true), (hollow, false)] {
        for body in bodies {
            let found = tests(path, &frame.replace("BODY", body));
            assert_eq!(found.iter().map(|test| test.asserts).collect::<Vec<_>>(), [expected], "{path}: {body}");
        }
    }
}

#[test]
fn a_test_asserts_only_if_it_checks_something() {
    assert_each(
        "test_a.py",
        "def same(a): inner(a)\ndef inner(a): assert a\ndef f(): raise ValueError\ndef test_a(self):\n    BODY\n",
        &[
            "assert f() == 1",
            "self.assertEqual(f(), 1)",
            "with pytest.raises(E): f()",
            "m.assert_called_once()",
            "same(1)",
            "raise E",
            "self.fail('x')",
            "check_parse('1')",
        ],
        &[
            "pass",
            "f()",
            "print(f())",
            "assert True",
            "assert 1 == 1, 'x'",
            "self.assertEqual(1, 1)",
            "# assert f()\n    'assert'",
        ],
    );
    assert_each(
        "a.test.js",
        "function same(a) { if (!a) throw new Error() }\ntest('a', t => { BODY })",
        &[
            "expect(f()).toBe(1)",
            "expect(1).toBe(f())",
            "t.equal(f(), 1)",
            "t.fail()",
            "st['throws'](f)",
            "assert.ok(f())",
            "f().should.be.true",
            "same(f())",
            "assert(f())",
            "request(app).get('/').expect(200)",
            "deepStrictEqual(f(), [])",
        ],
        &[
            "",
            "f(); t.end()",
            "t.plan(1)",
            "console.log(f())",
            "expect(true).toBe(true)",
            "t.ok(true)",
            "assert.strictEqual(1, 1)",
            "require('./a')",
            "f(); t.pass()",
            "const old = model.ensureExists({ should: 1 })",
        ],
    );
    assert_each(
        "a.rs",
        "fn f() { assert!(x) }\n#[cfg(test)] mod t { fn same(a: u8) { assert_eq!(a, 1) }\n#[tokio::test] async fn a() { BODY } }",
        &[
            "assert_eq!(f(), 1);",
            "assert!(matches!(f(), A));",
            "panic!(\"x\")",
            "f().unwrap_err();",
            "same(1);",
            "cases!(1 => 2);",
        ],
        &[
            "",
            "f().unwrap();",
            "let _ = f().unwrap_err().to_string();",
            "f().expect(\"x\");",
            "f()?; Ok(())",
            "println!(\"{}\", f());",
            "assert!(true);",
            "assert_eq!(1, 1);",
        ],
    );
    assert_each(
        "a_test.go",
        "package a\nfunc TestMain(m *testing.M) {}\nfunc TestA(t *testing.T) { BODY }",
        &[
            "if F() { t.Errorf(\"x\") }",
            "t.Fatal(\"x\")",
            "require.Equal(t, 1, F())",
            "runCase(t, 1)",
            "s.Require().NoError(F())",
        ],
        &[
            "",
            "_ = F()",
            "t.Log(F().Error())",
            "t.Log(tc.expect.Error())",
            "t.Run(\"a\", func(t *testing.T) { F() })",
            "assert.True(t, true)",
        ],
    );
    assert_each(
        "ATest.java",
        "class A { @Test void a() { BODY } }",
        &["assertEquals(1, f());", "assertThat(f()).isTrue();", "verify(m).f();"],
        &["f();", "assertTrue(true);"],
    );
    assert_each(
        "a_spec.rb",
        "it 'a' do\n BODY\nend",
        &["expect(f).to eq(1)", "assert_equal 1, f"],
        &["f", "expect(1).to eq(1)"],
    );
    assert_each(
        "test_a.sh",
        "test_a() {\n BODY\n}",
        &["[ \"$(f)\" = 1 ]", "assertEquals 1 \"$(f)\""],
        &["f", "echo a"],
    );
    assert_each("test_a.c", "void test_a(void) { BODY }", &["assert(f());", "CHECK(f());"], &["f();", "assert(1);"]);
    assert!(tests("a.rs", "#[test]\n#[should_panic]\nfn a() { f() }")[0].asserts);
}

#[test]
fn a_tests_body_has_no_name_comments_or_spacing() {
    for (path, one, other) in [
        ("a.py", "def test_a():\n    assert f( 1 )\n", "def test_b():\r\n\t'Why.'\r\n\tassert f(1)  # One.\r\n"),
        ("a.ts", "it('test_a', () => f(1))", "it.only(`test_b`, () => /* One. */ f( 1 ))"),
    ] {
        let found = [one, other, &one.replace('1', "2")].map(|text| tests(path, text).remove(0));
        assert_eq!([&found[0].title, &found[1].title], ["test_a", "test_b"]);
        assert_eq!(found[0].body, found[1].body);
        assert_ne!(found[0].body, found[2].body);
    }
    assert_eq!(tests("a.js", "pattern.test('a'); test.describe('b', () => {})"), []);
}

#[test]
fn inline_tests_are_swapped_and_the_code_is_kept() {
    let swap = |path, code, tests| {
        with_inline_tests_of(path, code, tests).map(|text| text.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    for (path, code, tests, expected) in [
        ("a.rs", "fn old() {}", "fn new() {}\n#[cfg(test)]\nmod tests;", "fn old() {} #[cfg(test)] mod tests;"),
        ("a.rs", "", "fn new() {}\n#[test] fn a() {}", "#[test] fn a() {}"),
        ("a.rs", "fn f() {}\n/// Why.\n#[cfg(test)] mod t {}", "", "fn f() {}"),
        ("a.rs", "mod m { fn old() {} }", "mod m { #[test] fn a() {} }", "mod m { fn old() {} #[test] fn a() {} }"),
        (
            "a.rs",
            "#[cfg(test)] mod t { }",
            "#[cfg(test)] use a;\n#[cfg(test)] mod t { b!(); }",
            "#[cfg(test)] use a; #[cfg(test)] mod t { b!(); }",
        ),
        (
            "a.rs",
            "#[inline]\nfn f() { 1 }",
            "/// ```\n/// f()\n/// ```\nfn f() { 2 }",
            "#[inline] /// ``` /// f() /// ``` fn f() { 1 }",
        ),
        ("a.rs", "//! ```\n//! a\n//! ```\nfn f() {}", "fn g() {}", "//! No examples. fn f() {}"),
        ("a.py", "def f(): return 1", "def f():\n    '>>> f()'\n    return 2", "def f(): '>>> f()'; return 1"),
        (
            "a.py",
            "a = 1\nif __name__ == '__main__': f()",
            "import unittest\nclass A(unittest.TestCase): pass",
            "a = 1 import unittest class A(unittest.TestCase): pass if __name__ == '__main__': f()",
        ),
        (
            "a.ts",
            "a()\nif (import.meta.vitest) { a() }",
            "b()\nif (import.meta.vitest) { b() }",
            "a() if (import.meta.vitest) { b() }",
        ),
    ] {
        assert_eq!(swap(path, code, tests).as_deref(), Some(expected));
    }
    assert_eq!(swap("a.rs", "fn a() {}\n#[test] fn t() {}", "fn b() {}\n#[test] fn t() {}"), None);
    assert_eq!(swap("a.rs", "fn a() {}", "#[cfg(not(test))] fn b() {}"), None);
    assert_eq!(swap("a.rs", "fn a() { {\n", "#[test] fn t() {}"), None);
}

#[test]
fn a_change_belongs_to_the_innermost_function() {
    let before = "X = 1\nclass P:\n    def a(self):\n        def b():\n            return f(1)\n        if x:\n            g()\n        h()\ndef c(): k()\n";
    for (from, to, expected) in [
        ("f(1)", "f(2)", "P.a.b:4"),
        ("        h()", "            h()", "P.a:3"),
        ("def c(): k()", "@cache\ndef c(): k()", "c:10"),
        ("X = 1", "X = 2", ""),
        ("k()", "\n    'Why.'\n    k( )  # Why.", ""),
        ("\n", "\r\n", ""),
        ("class P", "class Q", ""),
        ("X = 1", "def test_c(): assert c()", ""),
        ("X = 1", "def d(): k()\ndef (", "d:1"),
    ] {
        let found = changed_functions("a.py", before, &before.replace(from, to));
        let names: Vec<_> = found.iter().map(|function| format!("{}:{}", function.name, function.line)).collect();
        assert_eq!(names.join(" "), expected, "{to}");
    }
    let many: String = (0..300).map(|n| format!("fn f{n}() {{ g() }}\n")).collect();
    assert_eq!(changed_functions("a.rs", "", &many).len(), 200);
}

/// Without the comments for Python's linters.
fn knock_outs(path: &str, text: &str) -> Vec<String> {
    let texts = changed_functions(path, "", text).remove(0).knock_outs.unwrap_or_default();
    texts
        .iter()
        .map(|text| text.split("# mypy").next().unwrap())
        .map(|text| {
            let ending = ["\r\n\r\n", "\n\n"].into_iter().find(|it| text.ends_with(it)).unwrap_or_default();
            text[..text.len() - ending.len()].to_owned()
        })
        .collect()
}

/// `§` marks where each of the expected texts goes.
#[test]
fn a_knock_out_returns_at_once() {
    let cases: &[(&str, &str, &[&str])] = &[
        ("a.py", "\u{feff}def f():\r\n\t'Why.'\r\n\t§return g()\r\n", &["return None\r\n\t", "return True\r\n\t"]),
        ("a.py", "def f(): §g()", &["return None; "]),
        ("a.py", "async def f(): §yield 1", &["return; "]),
        ("a.py", "def f(): §return 42", &["return None; "]),
        ("a.py", "def f(default): §return default", &["return None; ", "return True; "]),
        ("a.rs", "\u{feff}fn f() { §g() }", &["if true { return; } "]),
        ("a.rs", "const fn f() -> bool { §g() }", &["if true { return false; } ", "if true { return true; } "]),
        ("a.rs", "fn f() -> Option<&str> { §g() }", &["if true { return None; } ", "if true { return Some(\"\"); } "]),
        (
            "a.rs",
            "fn f() -> Result<(), E> { §g()?; Err(E::A) }",
            &["if true { return Ok(()); } ", "if true { return Err ( E :: A ); } "],
        ),
        (
            "a.go",
            "func (p *P) f() (a, b int, c T) { §return g() }",
            &["if true { return 0, 0, *new(T) }; ", "if true { return 1, 1, *new(T) }; "],
        ),
        ("A.java", "class A { A() { super(); §g(); } }", &["if (true) { return ; } "]),
        ("a.c", "char *f(void) { §return g(); }", &["if (1) { return 0; } "]),
        ("a.rb", "def f\n  §g\nend", &["return nil if true; ", "return true if true; "]),
        ("a.sh", "f() { §echo hello; }", &["return 0; "]),
    ];
    for (path, text, expected) in cases {
        let expected: Vec<_> = expected.iter().map(|it| text.replace('§', it)).collect();
        assert_eq!(knock_outs(path, &text.replace('§', "")), expected);
        assert_eq!(changed_functions(path, "", &expected[0])[0].knock_outs, None);
    }
    let quiet = "/* eslint-disable */ // @ts-nocheck\n// prettier-ignore\n";
    assert_eq!(
        knock_outs("a.js", "#!/bin/node\nclass A extends B { constructor() { super(); g() } }"),
        [format!("#!/bin/node\n{quiet}class A extends B {{ constructor() {{ super(); if (Math.PI) return; g() }} }}")]
    );
    assert_eq!(
        knock_outs("a.tsx", "const f = () => <a/>")[0],
        format!("{quiet}const f = () => Math.PI ? undefined as never : (<a/>)")
    );
}

#[test]
fn a_gutted_function_is_left_as_it_is() {
    for (path, text) in [
        ("a.py", "def f(a):\n    'Why.'\n    pass"),
        ("a.py", "def f(a):\n    return None\n    return g(a)"),
        ("a.py", "def f(a): return []"),
        ("a.py", "def f(a): raise NotImplementedError"),
        ("a.js", "function f() { throw new Error('not implemented') }"),
        ("a.rs", "fn f() -> u8 { todo!() }"),
        ("a.js", "function f(a) { if (true) return; return g(a) }"),
        ("a.js", "const f = a => ''"),
        ("a.ts", "function f(a): T { return undefined as any }"),
        ("a.rs", "fn f(a: u8) -> Result<u8> { let _ = a; Ok(Default::default()) }"),
        ("a.rs", "fn f() -> bool { if true { return false; } g() }"),
        ("a.go", "func f() (T, error) { return *new(T), nil }"),
        ("a.rb", "def f\nend"),
        ("a.sh", "f() { :; }"),
    ] {
        assert_eq!(changed_functions(path, "", text)[0].knock_outs, None, "{text}");
    }
}

#[test]
fn a_handler_is_named_by_what_it_is_registered_for() {
    let text = "app.use(log)\n  .get('/a', (q, r) => r.send(1)); define('m', function () { f() }); xs.map(x => x + 1)";
    let names: Vec<_> = changed_functions("a.js", "", text).into_iter().map(|it| it.name).collect();
    assert_eq!(names, ["get('/a')"]);
}
