//! Several cars in flight. Here the test ends each check of a car itself.

use super::*;
use crate::model::repo::OLD;
use greenrail_types::time::Millis;
use greenrail_view::{Live, ProgressFormatter, Train};

/// `a`, `b` and `c` at work, with four check slots, on a base that has been checked.
fn three(tasks: impl FnOnce(&mut RunSpec), base: &[(usize, Content)]) -> Scenario {
    let mut spec = spec(independent(&["a", "b", "c"]));
    spec.config.run.check_parallel = 4;
    tasks(&mut spec);
    let mut scenario = Scenario::on(spec, base, &[]);
    scenario.holds_checks = true;
    scenario
}

impl Scenario {
    /// The cars that are being checked, each as its members.
    fn checking(&self) -> Vec<String> {
        self.open_checks().map(|(_, car)| car).collect()
    }

    fn open_checks(&self) -> impl Iterator<Item = (JobId, String)> {
        self.harness.unfinished().filter_map(|(id, job)| match &job.order.job {
            Job::Check(job) => Some((id, greenrail_types::text::list(&job.tasks))),
            _ => None,
        })
    }

    #[track_caller]
    fn end_check_of(&mut self, car: &str) {
        let found = self.open_checks().find(|(_, tasks)| tasks == car);
        self.harness.carry_out(found.unwrap_or_else(|| panic!("{car} is not among {:?}", self.checking())).0);
        self.settle();
    }

    /// Each task finishes a while after the last, and so gets a car of its own.
    fn board(&mut self, acts: impl IntoIterator<Item = (&'static str, Act)>) {
        for (task, act) in acts {
            self.harness.pass_time(Millis::seconds(1));
            self.act(task, act);
        }
    }

    fn train(&self) -> Train {
        Live::of(&self.harness.run, self.report(), greenrail_view::Holder::Coordinator).train
    }

    fn lines(&self) -> Vec<String> {
        let mut formatter =
            ProgressFormatter::after(&greenrail_core::run::Run::open(&self.harness.journal[0]).unwrap());
        let lines = self.harness.journal.iter().filter_map(|record| formatter.format(record));
        lines.map(|line| format!("{} {}", line.label, line.text)).collect()
    }
}

fn sound() -> [(&'static str, Act); 3] {
    [("a", writes(A, Sound)), ("b", writes(B, Sound)), ("c", writes(C, Sound))]
}

#[test]
fn a_green_car_moves_the_branch_only_after_those_ahead_even_across_a_crash() {
    let mut scenario = three(|_| {}, &[]);
    scenario.board(sound());
    let behind = vec![vec!["b".into()], vec!["c".into()]];
    assert_eq!(scenario.train(), Train { car: vec!["a".into()], behind, queued: Vec::new() });
    scenario.end_check_of("c");
    scenario.restart();
    scenario.end_check_of("b");
    assert_eq!(scenario.branch(), "");
    scenario.end_check_of("a");
    assert_eq!(
        (scenario.state(), scenario.branch().as_str(), scenario.checks().len()),
        (RunState::Verified, "a, b, c", 4)
    );
    let done: Vec<_> = scenario.lines().into_iter().filter(|line| line.starts_with("done")).collect();
    assert_eq!(done, ["done a", "done b", "done c"]);
}

#[test]
fn the_cars_behind_a_red_one_are_stopped_and_rebuilt_and_their_red_blames_nobody() {
    let mut scenario = three(|_| {}, &[]);
    scenario.board([("a", writes(A, Bug)), ("b", writes(B, Sound)), ("c", writes(C, Sound))]);
    scenario.end_check_of("b");
    assert_eq!((scenario.checking(), scenario.running().len()), (vec!["a".into(), "c".into()], 0));
    scenario.end_check_of("a");
    scenario.end_check_of("a");
    assert_eq!((scenario.checking(), scenario.running()), (vec!["b, c".into()], vec!["a"]));
    scenario.end_check_of("b, c");
    assert_eq!((scenario.branch().as_str(), scenario.task("b").attempts), ("b, c", 0));
    let lines = scenario.lines().join("\n");
    assert!(lines.contains("red `unit` on b behind a") && lines.contains("stopped `unit` on c behind a, b"), "{lines}");
    assert_eq!(scenario.report().stopped_checks[0].tasks, ["c"]);
}

#[test]
fn a_red_car_behind_a_green_one_gets_its_second_chance_in_its_turn() {
    let mut scenario = three(|_| {}, &[]);
    scenario.board([("a", writes(A, Sound)), ("b", writes(B, Bug))]);
    scenario.end_check_of("b");
    scenario.board([("c", writes(C, Sound))]);
    assert_eq!((scenario.checking(), scenario.train().queued), (vec!["a".into()], vec!["c".into()]), "none follows it");
    scenario.end_check_of("a");
    scenario.end_check_of("b");
    assert_eq!((scenario.correction("b").0, scenario.checking()), (Class::CheckFailed, vec!["c".into()]));
}

#[test]
fn a_conflict_with_a_car_ahead_counts_only_if_that_car_arrives() {
    for (ahead, called) in [(Sound, "b"), (Bug, "a")] {
        let mut scenario = three(|spec| spec.graph.tasks.truncate(2), &[]);
        scenario.board([("a", writes(A, ahead)), ("b", writes(A, Sound))]);
        assert_eq!((scenario.checking(), scenario.running().len()), (vec!["a".into()], 0));
        scenario.holds_checks = false;
        scenario.settle();
        assert_eq!(scenario.running(), [called]);
    }
}

#[test]
fn a_follow_up_takes_its_task_off_the_train_and_leaves_the_cars_ahead() {
    let mut scenario = three(|_| {}, &[]);
    scenario.board(sound());
    scenario.tell(follow_up(Some("b"), "And more."));
    assert_eq!((scenario.checking(), scenario.running()), (vec!["a".into(), "c".into()], vec!["b"]));
    assert_eq!(scenario.checks(), ["unit", "unit: a", "unit: b", "unit: c", "unit: c"]);
}

#[test]
fn a_car_runs_the_checks_of_those_ahead_but_pays_no_judge_before_its_turn() {
    let mut scenario = three(
        |spec| {
            spec.graph.tasks[0].checks = vec![own_check(&"a".into())];
            spec.graph.tasks[1].judgment = Some(judgment());
        },
        &[],
    );
    scenario.board([("a", writes(A, Sound)), ("b", writes(B, Sound))]);
    (0..2).for_each(|_| scenario.end_check_of("b"));
    assert_eq!((scenario.checks().last().unwrap().as_str(), scenario.running()), ("own src/a: b", vec!["c"]));
    (0..2).for_each(|_| scenario.end_check_of("a"));
    assert_eq!((scenario.checking().len(), scenario.running()), (0, vec!["c", "b"]));
}

#[test]
fn no_car_follows_another_with_one_slot_an_exclusive_check_or_a_red_base() {
    let one_slot = three(|spec| spec.config.run.check_parallel = 1, &[]);
    let exclusive = three(|spec| spec.config.checks[0].exclusive = true, &[]);
    for mut scenario in [one_slot, exclusive, three(|_| {}, &[(OLD, Bug)])] {
        scenario.board(sound());
        assert_eq!(scenario.checking(), ["a"]);
    }
}

#[test]
fn a_car_full_of_culprits_is_not_searched_from_the_top_for_each() {
    let mut scenario = Scenario::with(independent(&EIGHT), |spec| spec.config.run.parallel = 8);
    scenario.act_together(EIGHT.into_iter().enumerate().map(|(file, id)| (id, writes(file, Bug))));
    assert_eq!(scenario.running(), EIGHT);
    assert!(scenario.checks().len() <= 28, "{:?}", scenario.checks());
}
