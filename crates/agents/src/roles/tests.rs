//! Tests for the built-in roles, and for loading role files over them.

use super::*;
use greenrail_types::config::Effort;
use tempfile::TempDir;

fn folder(files: &[(&str, &[u8])]) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (name, bytes) in files {
        fs::write(dir.path().join(name), bytes).unwrap();
    }
    dir
}

fn problems(name: &str, bytes: &[u8]) -> Vec<String> {
    let dir = folder(&[(name, bytes)]);
    let prefix = format!("{}/", dir.path().display());
    load(None, Some(dir.path())).unwrap_err().0.iter().map(|problem| problem.to_string().replace(&prefix, "")).collect()
}

#[test]
fn built_in_roles_have_their_tier_effort_and_access() {
    let roles = load(Some(Path::new("no/such/folder")), None).unwrap().roles;
    assert_eq!(roles.len(), 6);
    for (name, tier, effort, filesystem) in [
        ("scout", "fast", Effort::Low, Filesystem::Read),
        ("planner", "balanced", Effort::Medium, Filesystem::Read),
        ("implementer", "balanced", Effort::High, Filesystem::Write),
        ("reviewer", "frontier", Effort::Medium, Filesystem::Read),
    ] {
        let role = &roles[&name.into()];
        assert_eq!((role.tier.as_str(), role.effort, role.access.filesystem), (tier, Some(effort), filesystem));
    }
    assert!(roles[&RoleName::implementer()].access.network);
}

#[test]
fn an_override_inherits_what_it_leaves_out() {
    let user = folder(&[("implementer.md", b"---\ntier: Frontier\naccess:\n  network: false\n---\n")]);
    let repo = folder(&[
        ("implementer.md", b"---\n---\nOurs.\n\n---\nMore.\n"),
        ("docs.md", b"---\nname: docs\ntools: read, grep\nladder: [fast, frontier]\n---\nWrite."),
        ("README.md", b"Not a role."),
        ("._docs.md", b"\xff"),
    ]);
    let LoadedRoles { roles, sensitive } = load(Some(user.path()), Some(repo.path())).unwrap();
    let mut expected = built_in().remove(&RoleName::implementer()).unwrap();
    expected.tier = Tier::frontier();
    expected.access.network = false;
    expected.instructions = "Ours.\n\n---\nMore.".into();
    assert_eq!(roles[&RoleName::implementer()], expected);
    let docs = &roles[&"docs".into()];
    assert_eq!(docs.tools, Some(vec!["read".into(), "grep".into()]));
    assert_eq!((&docs.ladder, docs.access.filesystem), (&vec![Tier::fast(), Tier::frontier()], Filesystem::Read));
    assert_eq!((roles.len(), sensitive), (7, vec![]));
}

#[test]
fn only_code_that_the_repository_brings_needs_trust() {
    let mine: &[u8] = b"---\nextensions: [mine.ts]\nmcp_servers:\n  db: { command: mine }\n---\n";
    let user = folder(&[("scout.md", mine), ("tester.md", mine)]);
    let repo = folder(&[
        ("scout.md", b"---\ntier: balanced\n---\n"),
        ("tester.md", b"---\nmcp_servers:\n  db: { command: theirs, args: [-x] }\n---\n"),
        ("new.md", b"---\nextensions: [theirs.ts]\n---\nHello."),
    ]);
    let sensitive = load(Some(user.path()), Some(repo.path())).unwrap().sensitive;
    let brought: Vec<_> =
        sensitive.iter().map(|it| (it.role.as_str(), it.extensions.len(), it.mcp_servers.len())).collect();
    assert_eq!(brought, [("new", 1, 0), ("tester", 0, 1)]);
}

#[test]
fn every_problem_is_reported_with_its_line() {
    let file = b"---\nteir: fast\neffort: huge\naccess:\n  shell: true\n  netwrok: true\nmcp_servers:\n  a: { comand: x }\n---\n";
    let found = problems("new.md", file);
    let expected = [
        "new.md:2: `teir`: unknown key; did you mean `tier`?",
        "new.md:3: `effort`: unknown variant `huge`, expected one of `minimal`",
        "new.md:6: `netwrok`: unknown key; did you mean `network`?",
        "new.md:7: `mcp_servers`: `a.comand`: unknown key; did you mean `command`?",
        "new.md:9: a new role needs instructions",
    ];
    assert_eq!(found.len(), expected.len(), "{found:?}");
    assert!(found.iter().zip(expected).all(|(found, expected)| found.starts_with(expected)), "{found:?}");
}

#[test]
fn a_file_that_cannot_be_a_role_names_the_cause() {
    for (name, bytes, expected) in [
        ("a.md", &b"Only prose."[..], "a.md:1: a role starts with its front matter"),
        ("a.md", b"---\ntier: fast\nHello.", "a.md:1: a role starts with its front matter"),
        ("a.md", b"---\ntier: fast\ndescription: a: b\n---\nHi.", "a.md:3: the front matter is not valid YAML"),
        ("a.md", b"---\ntier: fast\ntier: fast\n---\nHi.", "a.md:3: the front matter is not valid YAML"),
        ("a.md", "---\ntools: [“read”]\n---\nHi.".as_bytes(), "a.md:2: `tools`: this has a curly quote"),
        ("a.md", b"---\nname: b\n---\nHi.", "a.md:2: `name`: the file names the role `a`"),
        ("a.md", b"---\n---\n\x82\xa0", "a.md: is not valid UTF-8"),
        ("a.md", &[b'a'; 300 << 10], "a.md: a role must be an ordinary file of at most 256 KiB"),
        ("My Role.md", b"---\n---\nHi.", "My Role.md: a role is named after its file"),
    ] {
        let found = problems(name, bytes);
        assert!(found.len() == 1 && found[0].starts_with(expected), "{found:?}");
    }
}

#[test]
fn a_file_as_windows_saves_it_is_the_clean_file() {
    let clean = "---\ndescription: 調査\ntier: fast\n---\nOne.\nTwo.\n";
    let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    let loaded = |bytes: &[u8]| load(None, Some(folder(&[("a.md", bytes)]).path())).unwrap();
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<_>>();
    for bytes in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        assert_eq!(loaded(&bytes), loaded(clean.as_bytes()));
    }
}

#[test]
fn a_pasted_file_is_the_clean_file() {
    let clean = "---\ndescription: “Docs”\ntier: fast\naccess:\n  shell: true\ntools: [read, edit]\n---\nWrite.\n";
    let loaded = |text: &str| load(None, Some(folder(&[("a.md", text.as_bytes())]).path())).unwrap();
    for pasted in [clean.replace(' ', "\u{a0}"), format!("\n{clean}"), clean.replace("fast", "FAST")] {
        assert_eq!(loaded(&pasted), loaded(clean));
    }
}
