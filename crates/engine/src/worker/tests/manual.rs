//! Tests of opening a directory for a person, and of saving a person's fix.

use super::*;
use crate::worker::{Source, opened_at};

fn capture(world: &World, source: Source) -> Result<String, String> {
    let worker = world.run("r").worker;
    let snapshot =
        worker.capture(source, &world.base, "refs/greenrail/r/a/1", &Default::default(), &world.run_config())?;
    assert_eq!(world.sh("git rev-parse refs/greenrail/r/a/1^"), world.base.as_str());
    Ok(paths(&snapshot).join(" "))
}

#[test]
fn an_opened_directory_is_set_up_keeps_its_edits_and_can_be_captured() {
    let mut world = World::new();
    world.config.workspace.setup = vec![sh("touch made").into()];
    let work = world.side_commit(&world.base, "touch b");
    let open = |commit| world.run("r").worker.open("fix", commit, &world.run_config()).unwrap();
    let dir = open(&work);
    assert!(dir.join("made").exists());
    fs::write(dir.join("a.txt"), "by hand").unwrap();

    assert_ne!(open(&world.base), dir);
    assert_eq!((open(&work), read(dir.join("a.txt"))), (dir.clone(), "by hand".into()));
    assert_eq!((opened_at(&dir), opened_at(&world.repo)), (Some(work.clone()), None));
    assert_eq!(capture(&world, Source::Dir { dir: dir.clone(), earlier: None }).unwrap(), "a.txt b");

    fs::remove_dir_all(&dir).unwrap();
    assert_eq!(read(open(&work).join("a.txt")), "one\n");
}

#[test]
fn a_checkout_a_copy_and_a_commit_are_captured_untouched() {
    let world = World::new();
    assert_eq!(capture(&world, Source::Commit(world.side_commit(&world.base, "touch b"))).unwrap(), "b");

    world.sh("git clone -q . ../copy; cd ../copy; rm a.txt; touch new .env");
    assert_eq!(capture(&world, Source::Dir { dir: world.repo.join("../copy"), earlier: None }).unwrap(), "a.txt new");

    let status = world.sh("echo two >a.txt; git add a.txt; mkdir sub; touch sub/c; git status --porcelain");
    assert_eq!(capture(&world, Source::Dir { dir: world.repo.clone(), earlier: None }).unwrap(), "a.txt sub/c");
    assert_eq!(world.sh("git status --porcelain"), status);
    assert!(
        capture(&world, Source::Dir { dir: world.repo.join("sub"), earlier: None })
            .unwrap_err()
            .contains("only a part")
    );
    assert!(
        capture(&world, Source::Dir { dir: world.repo.join("absent"), earlier: None })
            .unwrap_err()
            .contains("not a folder")
    );
}
