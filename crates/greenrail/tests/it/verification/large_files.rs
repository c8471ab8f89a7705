//! The limit on a file's size is for what a task adds, not for what the repository already has.

use super::*;

#[test]
fn a_file_that_was_already_large_can_be_edited() {
    let world = checked("");
    world.configure("limits.file_bytes = 10000");
    world.commit("for name in cut append move both copy swell; do seq 3000 | sed \"s/^/$name,/\" >$name.csv; done");
    #[rustfmt::skip]
    try_each(&world, json!({}), &[
        ("cut", "sed 2d cut.csv >new; mv new cut.csv", "done"),
        ("append", "echo more >>append.csv", "done"),
        ("move", "mkdir data; mv move.csv data", "done"),
        ("both", "sed 2d both.csv >renamed.csv; rm both.csv", "done"),
        ("new", "seq 9000 >new.csv", "out_of_scope…new.csv…over the limit"),
        ("copy", "cp copy.csv second.csv", "out_of_scope…second.csv"),
        ("blown-up", "seq 9000 >>a.txt", "out_of_scope…a.txt"),
        ("swell", "seq 9000 >>swell.csv", "out_of_scope…swell.csv…bytes more than before"),
    ]);
}

#[test]
fn one_line_can_be_taken_from_eleven_megabytes() {
    let world = checked("sed 2d data.csv >new; mv new data.csv");
    world.commit("{ seq 3; yes 1,2,3,4,5,6,7,8,9 | head -c 11000000; } >data.csv");
    run(&world, json!([{"id": "x"}]), 0);
    assert_eq!(world.calls().len(), 1);
}
