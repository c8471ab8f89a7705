//! Tests for single values: commands, durations, money and paths.

use super::strings;
use crate::{values::command::parse_command, *};
use greenrail_types::{check::PathSet, dollars::parse_money, money::Money, time::Millis};

#[test]
fn commands_split_as_a_shell_would() {
    let cases: [(&str, &[&str]); 7] = [
        (" cargo  test\n", &["cargo", "test"]),
        ("sh -c 'a && b | $C'", &["sh", "-c", "a && b | $C"]),
        (r#"sh -c "test $HOME > x""#, &["sh", "-c", "test $HOME > x"]),
        (r"find . -exec x \;", &["find", ".", "-exec", "x", ";"]),
        ("grep --include=*.rs end$ 'src/*'", &["grep", "--include=*.rs", "end$", "src/*"]),
        ("env A=1 git diff HEAD~1", &["env", "A=1", "git", "diff", "HEAD~1"]),
        ("pytest t.py::a[1]", &["pytest", "t.py::a[1]"]),
    ];
    for (line, words) in cases {
        assert_eq!(parse_command(line).unwrap().0, words);
    }
}

#[test]
fn what_needs_a_shell_is_refused_with_a_hint_that_works() {
    let lines = [
        "a && b",
        "a|b",
        "a; b",
        "a > f",
        "a 2>&1",
        "a &",
        "a\nb",
        "a $(b)",
        "a `b`",
        "a $HOME",
        "a \"${HOME}\"",
        "CI=1 a",
        "a t/*.py",
        "~/bin/a",
        "(a)",
        "a 'x y' || b",
    ];
    for line in lines {
        let message = parse_command(line).unwrap_err();
        let (_, hint) = message.split_once("write it as: ").unwrap();
        assert_eq!(parse_command(hint).unwrap().0, ["sh", "-c", line]);
    }
    assert!(parse_command("a 'b").unwrap_err().contains("never closed"));
    assert!(parse_command("  ").unwrap_err().contains("empty"));
}

#[test]
fn durations_and_money_read_as_people_write_them() {
    let spans = [("90s", 90), ("1h 30m", 5400), ("1H30M", 5400), ("2d", 172_800), ("45", 45), ("1.5 hours", 5400)];
    for (text, seconds) in spans {
        assert_eq!(parse_duration(text), Ok(Millis::seconds(seconds)), "{text}");
    }
    for text in ["0", "0s", "-5m", "soon", "", "NaN", "inf", "1 month", "99999d"] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
    assert_eq!(["5", "$5", " 5.00 "].map(parse_money), [(); 3].map(|()| Ok(Money::cents(500))));
    for text in ["-1", "five", "NaN", "inf", "1e30", "1,5"] {
        assert!(parse_money(text).is_err(), "{text}");
    }
}

#[test]
fn unsafe_paths_are_told_from_odd_ones() {
    for path in ["", "/etc", "~/x", "C:/x", "a/../b", "{..,a}/b", ".git", "a/.GIT/hooks", "a\\b", "a\nb", "a/{b"] {
        assert!(unsafe_path(path).is_some(), "{path:?}");
    }
    for path in [".", "./src/", "src/**/*.{rs,md}", ".github/x", ".gitignore", "a..b", "app/[id]/p.tsx", "日本 語"] {
        assert_eq!(unsafe_path(path), None, "{path}");
    }
}

#[test]
fn paths_overlap_unless_they_surely_do_not() {
    let overlap = |a: &[&str], b: &[&str]| paths_overlap(&strings(a), &strings(b));
    assert!(overlap(&[], &["a"]) && overlap(&["src"], &["./SRC/a.rs"]) && overlap(&["x", "**/*.md"], &["docs"]));
    assert!(!overlap(&["src/a"], &["src/ab"]) && !overlap(&["src/**"], &["docs/**", "README.md"]));
    assert!(!overlap(&["src/*.rs"], &["src/*.md"]) && !overlap(&["*/a"], &["*/b"]));
}

#[test]
fn patterns_that_share_a_file_always_overlap() {
    let mut random = fastrand::Rng::with_seed(3);
    let parts = ["a", "b", "ab", "*", "**", "a*", "*b", "?", "{a,b/a}", "[ab]"];
    let mut pattern = || (0..random.usize(1..4)).map(|_| parts[random.usize(..parts.len())]).collect::<Vec<_>>();
    let names = ["a", "b", "ab"];
    let files: Vec<_> = (0..27).map(|n| [names[n % 3], names[n / 3 % 3], names[n / 9]].join("/")).collect();
    let matches = |pattern: &[String]| {
        let set = PathSet::new(pattern).unwrap();
        files.iter().map(|file| set.contains(file)).collect::<Vec<_>>()
    };
    let patterns: Vec<_> = (0..80).map(|_| [pattern().join("/")]).map(|it| (matches(&it), it)).collect();
    let mut apart = 0;
    for (in_a, a) in &patterns {
        for (in_b, b) in patterns.iter().filter(|(_, b)| !paths_overlap(a, b)) {
            assert!(!in_a.iter().zip(in_b).any(|(a, b)| *a && *b), "{a:?} {b:?}");
            apart += 1;
        }
    }
    assert!(apart > 100);
}
