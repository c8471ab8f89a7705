//! Diffs, merges, commits and replays.

use std::time::Duration;

use greenrail_git::{Error, FileChangeStatus, FileKind, Merge, Replayed, Sign};
use greenrail_types::ids::Oid;

use crate::fixture::{Fixture, eventually, paths, try_sh};

const SIGN: Sign = Sign::AsUser { timeout: Duration::from_secs(60) };

#[track_caller]
fn done(replayed: greenrail_git::Result<Replayed>) -> Oid {
    match replayed.unwrap() {
        Replayed::Done(commit) => commit,
        conflict => panic!("{conflict:?}"),
    }
}

#[test]
fn changes_tell_kind_size_and_renames() {
    let f = Fixture::new("seq 100 > old; echo 1 > edit; mkdir d; touch d/keep");
    let base = f.head();
    let head = f.commit(&format!(
        "mv old renamed; echo 1234 > edit; ln -s /etc abs; ln -s ../edit d/in; ln -s ../../x d/out; ln -s d/in/.. chain
         ln -s .git/config conf; mkdir sub; git update-index --add --cacheinfo 160000,{base},sub"
    ));
    let changes = f.repo().changes(&base, &head).unwrap();
    let told: Vec<_> = changes.iter().map(|it| (it.path.to_str().unwrap(), it.status, it.kind, it.size)).collect();
    let link = |leaves_tree| FileKind::Symlink { leaves_tree };
    use FileChangeStatus::{Added, Deleted, Modified};
    let expected = [
        ("abs", Added, link(true), 4),
        ("chain", Added, link(true), 7),
        ("conf", Added, link(true), 11),
        ("d/in", Added, link(false), 7),
        ("d/out", Added, link(true), 7),
        ("edit", Modified, FileKind::File, 5),
        ("old", Deleted, FileKind::File, 0),
        ("renamed", Added, FileKind::File, 292),
        ("sub", Added, FileKind::Gitlink, 0),
    ];
    assert_eq!(told, expected);
    assert_eq!((&changes[7].renamed_from, &changes[7].new_blob), (&Some("old".into()), &changes[6].old_blob));
}

#[test]
fn a_patch_is_bounded_and_free_of_the_users_settings() {
    let f = Fixture::new("echo 1 > a");
    let base = f.head();
    let head = f.commit("yes 日本語 | head -100000 > a; head -c 9 /dev/zero > bin");
    let plain = f.repo().patch(&base, &head, 300).unwrap();
    assert!(plain.truncated && plain.text.contains("--- a/a\n+++ b/a\n") && plain.text.contains("+日本語"));
    f.commit("echo '* -diff' > .gitattributes");
    f.sh("git config diff.noprefix true; git config diff.external false; git config color.ui always
          git config diff.x.textconv false; echo 'bin diff=x' > .git/info/attributes");
    let repo = f.repo();
    assert_eq!(repo.patch(&base, &head, 300).unwrap(), plain);
    for limit in 300..304 {
        let text = repo.patch(&base, &head, limit).unwrap().text;
        assert!(text.len() <= limit && !text.contains('\u{fffd}'), "{text}");
    }
    assert!(!repo.patch(&base, &head, usize::MAX).unwrap().truncated);
    assert!(repo.patch(&base, &"1".repeat(40).parse().unwrap(), 300).is_err());

    repo.write_patch(&base, &head, &mut std::fs::File::create(f.top.join("patch")).unwrap()).unwrap();
    let applied = f.commit_aside(&base, "git apply ../patch");
    assert_eq!(repo.tree_of(&applied).unwrap(), repo.tree_of(&head).unwrap());
}

#[test]
fn a_patch_id_follows_the_change_not_its_place() {
    let f = Fixture::new("seq 20 > a");
    let base = f.head();
    let shifted = f.commit("seq -5 20 > a");
    let id = |base, script| f.repo().patch_id(base, &f.commit_aside(base, script)).unwrap();
    assert_eq!(id(&base, "echo x >> a"), id(&shifted, "echo x >> a"));
    assert_ne!(id(&base, "echo x >> a"), id(&base, "echo ' x' >> a"));
    assert_ne!(id(&base, r"printf '\0a' > b"), id(&base, r"printf '\0b' > b"));
}

#[test]
fn a_conflict_gives_its_paths_and_a_tree_with_markers() {
    let f = Fixture::new("echo 1 > a; echo 1 > b");
    let repo = f.repo();
    let base = f.head();
    let theirs = f.commit_aside(&base, "echo 2 > a; echo 2 > b");
    let onto = f.commit_aside(&base, "echo 3 > a");
    let before = f.users_bytes();
    let Merge::Conflicted { tree, paths: conflicts } = repo.merge(&base, &theirs, &onto).unwrap() else {
        panic!("clean")
    };
    assert_eq!(conflicts, paths(&["a"]));
    assert_eq!(repo.conflict_markers(&tree, &["a", "b", "gone"]).unwrap(), [("a".into(), 2)].into());
    assert!(repo.conflict_markers(&onto, &["a"]).unwrap().is_empty());
    assert_eq!(f.users_bytes(), before);
}

#[test]
fn a_merge_obeys_the_attributes_of_the_tip_not_of_the_checkout() {
    let f = Fixture::new("mkdir d; echo 1 > d/log");
    let base = f.head();
    let theirs = f.commit_aside(&base, "echo theirs >> d/log");
    let union = f.commit_aside(&base, "echo ours >> d/log; echo 'log merge=union' > d/.gitattributes");
    let plain = f.commit_aside(&base, "echo ours >> d/log");
    let Merge::Clean { tree } = f.repo().merge(&base, &theirs, &union).unwrap() else { panic!("conflict") };
    assert_eq!(f.sh(&format!("git show {tree}:d/log")), "1\nours\ntheirs");
    f.commit("echo 'log merge=union' > .gitattributes");
    assert!(matches!(f.repo().merge(&base, &theirs, &plain).unwrap(), Merge::Conflicted { .. }));
}

#[test]
fn restored_paths_are_as_they_were() {
    let f = Fixture::new("mkdir tests; for n in code tests/edited tests/gone swap; do echo old > $n; done");
    let base = f.head();
    let head = f.commit(
        "for n in code tests/edited tests/new; do echo new > $n; done; rm tests/gone swap; mkdir swap; touch swap/x",
    );
    let restored = f.repo().restore_paths(&head, &base, &["tests", "swap"]).unwrap();
    assert_eq!(
        f.sh(&format!("git diff --name-only {base} {restored}; git rev-parse {restored}^")),
        format!("code\n{head}")
    );
}

#[test]
fn a_commit_is_in_the_users_name_and_keeps_its_message() {
    let f = Fixture::new("touch a");
    let repo = f.repo();
    let base = f.head();
    let message = format!("--not an option\n\n# 日本語 {}\n\nGreenrail-Run: r\n", "x".repeat(300_000));
    let id = repo.commit(&repo.tree_of(&base).unwrap(), &[&base], &message, SIGN).unwrap();
    let commit = repo.read_commit(&id).unwrap();
    assert_eq!((&commit.message, &*commit.author.name, &commit.parents), (&message, "Ada", &vec![base.clone()]));
    assert_eq!(repo.commits_between(&base, &id).unwrap(), [commit]);
    assert!(!repo.signs_commits());
}

#[test]
fn commits_are_signed_as_the_users_git_would() {
    let f = Fixture::new("touch a");
    // A stand-in signer that speaks gpg's status protocol.
    let signer = f.program(
        "signer",
        "cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED D\\n' >&2
         printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n-----END PGP SIGNATURE-----\\n'",
    );
    f.sh(&format!("git config commit.gpgSign yes; git config gpg.program {}", signer.display()));
    let repo = f.repo();
    let head = f.head();
    let signed =
        |sign| f.sh(&format!("git cat-file -p {}", repo.commit(&head, &[], "m", sign).unwrap())).contains("gpgsig");
    assert!(repo.signs_commits() && signed(SIGN) && !signed(Sign::No));
    f.sh("git config gpg.program false");
    assert!(matches!(repo.commit(&head, &[], "m", SIGN), Err(Error::SigningFailed { .. })));
}

#[test]
fn a_hanging_signer_is_killed() {
    let f = Fixture::new("touch a");
    let signer = f.program("signer", "echo $$ > ../pid; trap '' TERM; exec sleep 600");
    f.sh(&format!("git config commit.gpgSign true; git config gpg.program {}", signer.display()));
    let repo = f.repo();
    let head = f.head();
    eventually(|| {
        let signed = repo.commit(&head, &[], "m", Sign::AsUser { timeout: Duration::from_millis(500) });
        assert!(matches!(signed, Err(Error::SigningTimedOut { .. })));
        f.top.join("pid").metadata().is_ok_and(|pid| pid.len() > 0)
    });
    let pid = f.sh("cat ../pid");
    eventually(|| {
        let state = try_sh(&f.top, &format!("kill -0 {pid} && ! grep -qs ') Z' /proc/{pid}/stat"));
        !state.status.success()
    });
}

#[test]
fn a_replay_keeps_messages_and_authors_and_drops_what_is_already_there() {
    let f = Fixture::new("touch a");
    let repo = f.repo();
    let base = f.head();
    f.sh("for n in one two three; do echo $n > $n; git add .
          git commit -qm $n -m 'Greenrail-Task: t' --author 'Bo <bo@example.invalid>' --date '2020-01-01T00:00:00+09:00'; done");
    let head = f.head();
    let onto = f.commit_aside(&base, "echo two > two; touch theirs");
    let replayed = done(repo.replay(&base, &head, &onto, SIGN));
    let told = |base, head| repo.commits_between(base, head).unwrap().into_iter().map(|it| (it.message, it.author));
    let expected: Vec<_> = told(&base, &head).filter(|(message, _)| !message.starts_with("two")).collect();
    assert_eq!((told(&onto, &replayed).collect::<Vec<_>>(), expected.len()), (expected, 2));

    let squashed = repo.read_commit(&done(repo.squash(&base, &head, &onto, "all", SIGN))).unwrap();
    assert_eq!((squashed.tree, squashed.parents), (repo.tree_of(&replayed).unwrap(), vec![onto]));
    assert_eq!(done(repo.squash(&base, &head, &replayed, "all", SIGN)), replayed);
    let clash = f.commit_aside(&base, "echo other > three");
    assert_eq!(repo.replay(&base, &head, &clash, SIGN).unwrap(), Replayed::Conflicted { paths: paths(&["three"]) });
}

#[test]
fn a_revert_undoes_nothing_that_came_later() {
    let f = Fixture::new("echo 1 > a");
    let base = f.head();
    let head = f.commit("echo 2 > a; touch run");
    let later = f.commit("echo later > later");
    let reverted = done(f.repo().revert(&base, &head, &later, "Undo", SIGN));
    assert_eq!(
        f.sh(&format!("git diff --name-only {base} {reverted}; git rev-parse {reverted}^")),
        format!("later\n{later}")
    );
    let clash = f.commit("echo 3 > a");
    assert_eq!(
        f.repo().revert(&base, &head, &clash, "Undo", SIGN).unwrap(),
        Replayed::Conflicted { paths: paths(&["a"]) }
    );
}
