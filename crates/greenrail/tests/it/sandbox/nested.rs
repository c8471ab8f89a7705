//! greenrail's own commands, when a call starts them.

use super::*;

#[test]
fn a_command_that_cannot_see_the_runs_says_that_it_is_inside_one() {
    let commands = ["status", "list", "answer x d1 yes", "land x", "resume", "followup x More", "run More", "gc"];
    for sandbox in BOTH {
        let world = world_with(sandbox, "true");
        world.add_greenrail();
        let tries = commands.map(|command| format!(r#"greenrail {command} >>"$SHARED/said" 2>&1 || :"#));
        world.agent("scripted", &format!("{}\ntouch x", tries.join("\n")));
        world.check("passes", "true");
        run(&world, "x", 0);
        let said = noted(&world, "said");
        assert_eq!(said.matches("inside a greenrail run").count(), commands.len(), "{sandbox:?}: {said}");
    }
}
