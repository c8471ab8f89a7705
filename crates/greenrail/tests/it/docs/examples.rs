//! `examples/`, run as its README says. The agent is a script.

use super::page::{Page, root};
use crate::world::{World, assert_has, rows, text};

#[test]
fn the_three_graphs_land_one_after_another() {
    let world = World::new(include_str!("shop_agent.sh"));
    world.add_python();
    world.add_greenrail();
    let lines = Page::read("examples/README.md").block("new-shop.sh").to_owned();
    world.sh(&format!("cd '{}'\n{lines}", text(&root().join("examples"))));

    let runs = world.json("-C ../home/shop list", 0);
    assert_eq!(
        rows(&runs, "id state checked"),
        ["migration landed true", "feature landed true", "bug-fix landed true"]
    );
    assert_eq!(runs[0]["tasks"].as_array().unwrap().len(), 40);
    assert_has(world.prompt("fix implementer 1"), "rounds each price");
    // The check in the graph caught the first try, whose tests pass.
    assert_has(world.prompt("fix implementer 2"), "AssertionError");

    let in_shop = |script: &str| world.sh(&format!("cd ~/shop; {script}"));
    assert_eq!(in_shop("git status --porcelain; git rev-list --count HEAD"), (1 + 1 + 4 + 40).to_string());
    assert_has(in_shop("python3 -m shop.export csv"), "2,\"Smith, Jones & Co\",1250");
    assert_eq!(in_shop("python3 -m unittest; grep -l logger shop/jobs/*.py | wc -l").trim(), "38");
}
