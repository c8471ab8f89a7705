//! The question that a run asks where its network cannot be limited.

use super::*;
use greenrail_core::{
    cause::{AbortReason, NetworkObstacle, Problem},
    job::Outcome,
    run::rules::config_for_jobs,
};
use greenrail_types::{config::NetworkMode, ids::WaitId};

fn reply(text: &str, via: FrontEnd) -> Command {
    Command::Answer { decision: WaitId::new("network"), text: text.into(), via }
}

fn asking() -> Scenario {
    let mut scenario = Scenario::with(independent(&["a"]), |spec| spec.config.sandbox.network = NetworkMode::Limited);
    scenario.refuse(reply("yes", FrontEnd::CommandLine), "network");
    let problem = Problem::NetworkCannotBeLimited { obstacle: NetworkObstacle::SandboxOff };
    scenario.harness.end(scenario.open("a").0, Outcome::Broken { problem });
    scenario.settle();
    assert_eq!(scenario.waits(), [WaitKind::Decision]);
    scenario
}

#[test]
fn only_a_persons_yes_lets_the_jobs_go_without_the_limit() {
    let mut scenario = asking();
    scenario.refuse(reply("yes", FrontEnd::McpClient), "only a person");
    scenario.refuse(reply("if you must", FrontEnd::CommandLine), "yes or no");
    assert!(!config_for_jobs(&scenario.harness.run).run.may_lack_network_limit);
    scenario.tell(reply("yes", FrontEnd::Dashboard));
    scenario.restart();
    assert!(config_for_jobs(&scenario.harness.run).run.may_lack_network_limit);
    assert_eq!((scenario.finish(), scenario.task("a").attempts), (RunState::Verified, 0));
}

#[test]
fn a_no_aborts_the_run() {
    let mut scenario = asking();
    scenario.tell(reply("no", FrontEnd::CommandLine));
    assert_eq!((scenario.state(), scenario.task("a").invocations), (RunState::Aborted, 0));
}

#[test]
fn it_can_be_answered_for_the_landing_of_a_part_of_an_aborted_run() {
    let mut scenario = Scenario::of(independent(&["a", "b"]));
    scenario.succeed("a");
    scenario.tell(Command::Abort { reason: AbortReason::Given("Enough.".into()), version: None });
    scenario.user_writes(C, Sound);
    scenario.holds_checks = true;
    scenario.tell(landing::LAND_PART);
    let check = scenario.harness.unfinished().next().unwrap().0;
    let problem = Problem::NetworkCannotBeLimited { obstacle: NetworkObstacle::SandboxOff };
    scenario.harness.end(check, Outcome::Broken { problem });
    scenario.holds_checks = false;
    scenario.settle();
    scenario.tell(reply("yes", FrontEnd::CommandLine));
    assert_eq!(scenario.state(), RunState::Landed);
}
