//! What a person gives a real agent directly: a picture, and their own words in its interactive program.

use super::{Subject, rig::Rig};
use crate::world::Tmux;
use greenrail_testkit::{ScriptedModel, Step};
use std::fs;

/// One grey pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0\x3a\x7e\x9b\x55\
    \0\0\0\nIDAT\x78\x9c\x63\x68\0\0\0\x82\0\x81\x77\xcd\x72\xb6\0\0\0\0IEND\xae\x42\x60\x82";
/// How every PNG begins in Base64.
const ENCODED: &str = "iVBORw0KGgo";

pub(super) fn a_picture_arrives_and_a_person_goes_on_in_the_session(subject: &Subject) {
    // An interactive program makes requests of its own on the side, so the script cannot just count them.
    let model =
        ScriptedModel::answering(|request| match (request.tool_results().len(), request.mentions("Try once more")) {
            (0, false) => Step::shell("echo wrong >b.txt"),
            (_, false) => Step::say("I gave up."),
            (1, true) => Step::shell("sed s/wrong/right/ b.txt >c; mv c b.txt"),
            (2, true) => Step::say("Now it is right."),
            (_, true) => Step::say("A title"),
        });
    let mut rig = Rig::new(subject.prepare, model);
    rig.world.env.insert("SHELL".into(), "/bin/sh".into());
    let world = &rig.world;
    world.configure("run.attempts = 1\nlimits.flake_reruns = 0");
    world.check("right", "test ! -e b.txt || grep right b.txt");
    fs::write(world.path("mock.png"), PNG).unwrap();
    world.json(&format!("{} --attach ../mock.png", rig.one_task()), 1);
    assert!(rig.model.requests()[0].mentions(ENCODED));

    let tmux = Tmux::new(world);
    tmux.start_greenrail(world, "takeover");
    tmux.wait_for("I gave up.");
    tmux.type_line("Try once more");
    tmux.wait_for("Now it is right.");
    tmux.type_line(subject.quit);
    tmux.wait_for("EXIT 0");
    assert!(
        rig.model.requests().iter().any(|request| request.mentions("Try once more") && request.mentions("echo wrong"))
    );
    assert_eq!(world.sh("git diff --name-only main greenrail/r; git show greenrail/r:b.txt"), "b.txt\nright");
}
