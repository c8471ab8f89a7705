use super::*;
use greenrail_types::{
    check::{Argv, Check},
    graph::Judgment,
    role::Role,
};
use std::sync::LazyLock;

mod adaptive;

static LIMITS: LazyLock<Limits> = LazyLock::new(Limits::default);
static ROLES: LazyLock<Roles> = LazyLock::new(|| {
    let tiers =
        [("scout", "fast"), ("implementer", "mine"), ("tester", "fast"), ("browser", "fast"), ("reviewer", "frontier")];
    tiers.map(Role::plain).into()
});

fn request(goal: &str) -> PlanRequest<'_> {
    PlanRequest { goal, risk: Risk::Low, read_only: false, roles: &ROLES, limits: &LIMITS }
}

/// A plan in a line: `*` marks a changeset, and a task's inputs follow `<`.
fn outline(tasks: &[TaskSpec]) -> String {
    let task = |task: &TaskSpec| {
        let inputs: String = task.inputs().map(|id| format!("<{id}")).collect();
        format!("{}{}{inputs}", task.id, if task.is_changeset() { "*" } else { "" })
    };
    tasks.iter().map(task).collect::<Vec<_>>().join(" ")
}

/// The reverse of `outline`. A text task whose id starts with `review` has the reviewer's role.
fn plan(outline: &str) -> Vec<TaskSpec> {
    let task = |text: &str| {
        let mut names = text.split('<');
        let name = names.next().unwrap();
        let role = if name.starts_with("review") { RoleName::reviewer() } else { RoleName::scout() };
        let task = match name.strip_suffix('*') {
            Some(id) => request("").implementer(id, format!("Do {id}.")),
            None => request("").task(name, TaskKind::Text, role, "Look."),
        };
        TaskSpec { depends_on: names.map(TaskId::from).collect(), ..task }
    };
    outline.split(' ').map(task).collect()
}

#[test]
fn single_is_one_task_and_a_review_when_risky() {
    assert_eq!(outline(&single(&PlanRequest { risk: Risk::Medium, ..request("Fix it") })), "implement*");
    let risky = PlanRequest { risk: Risk::High, ..request("Fix it") };
    let tasks = single(&risky);
    assert_eq!(outline(&tasks), "implement* review<implement");
    assert_eq!(
        [tasks[0].tier.as_str(), tasks[1].tier.as_str(), &tasks[0].requirements],
        ["mine", "frontier", "Fix it"]
    );
    assert!(tasks.iter().all(|task| task.risk == Risk::High));
    assert_eq!(outline(&single(&PlanRequest { read_only: true, ..risky })), "investigate");
}

#[test]
fn rules_follow_the_verb_of_the_goal() {
    let implement = "scout implement*<scout test<implement review<implement<test";
    for (goal, expected) in [
        ("Fix the failing test", implement),
        ("The review page crashes", implement),
        ("Find why login fails, and fix it", implement),
        ("原因を調査して修正して", implement),
        ("修正してレビューして", implement),
        ("プレビューが落ちる", implement),
        ("Could you please review the fix?", "scout review<scout"),
        ("この修正をコードレビューして", "scout review<scout"),
        ("Explain how to add a prefix. Do not change anything.", "investigate"),
        ("修正はしないで、原因を調べて", "investigate"),
        ("Investigate the commit history and the UI", "scout-history scout-ui synthesis<scout-history<scout-ui"),
        ("コミット履歴と画面の実装を調査", "scout-history scout-ui synthesis<scout-history<scout-ui"),
        (
            "Fix the CSS in the browser",
            "scout implement*<scout test<implement visual<implement browser<implement review<implement<test<visual<browser",
        ),
    ] {
        assert_eq!(outline(&rules(&request(goal))), expected, "{goal}");
    }
}

#[test]
fn rules_keep_to_read_only_and_to_the_task_limit() {
    for goal in ["Fix the UI in the browser", "Review it", "Explain the history, UI, API and tests"] {
        assert!(!rules(&PlanRequest { read_only: true, ..request(goal) }).iter().any(TaskSpec::is_changeset));
        for made_tasks in 1..7 {
            let tasks = rules(&PlanRequest { limits: &Limits { made_tasks, ..Limits::default() }, ..request(goal) });
            assert!((1..=made_tasks).contains(&tasks.len()), "{}", outline(&tasks));
            assert!(tasks.iter().flat_map(TaskSpec::inputs).all(|id| tasks.iter().any(|task| task.id == *id)));
        }
    }
}

#[test]
fn a_review_is_added_unless_one_covers_every_changeset() {
    for (before, after) in [
        ("a* b*", "a* b* review<a<b"),
        ("a* b* review<a", "a* b* review<a review-2<a<b"),
        ("a* b* review<a<b", "a* b* review<a<b"),
        ("a* test<a", "a* test<a review<a"),
        ("look", "look"),
    ] {
        let mut tasks = plan(before);
        require_review(&mut tasks, &request(""));
        assert_eq!(outline(&tasks), after);
    }
}

#[test]
fn admission_collapses_then_drops_but_keeps_the_review() {
    let wide = "look a*<look b* test<a<b review<test";
    for (before, room, after, collapsed, fits) in [
        (wide, 5, wide, false, true),
        (wide, 4, "look implement*<look test<implement review<test", true, true),
        (wide, 3, "look implement*<look review<implement", true, true),
        (wide, 2, "implement* review<implement", true, true),
        (wide, 1, "implement* review<implement", true, false),
        ("look a*<look", 1, "a*", false, true),
        ("a*", 0, "a*", false, false),
        ("review-idea a*<review-idea", 1, "a*", false, true),
        ("a* review<a b*<review", 2, "implement* review<implement", true, true),
        ("implement a*<implement b*<a", 2, "implement implement-2*<implement", true, true),
        ("x y answer<x<y", 2, "x answer<x", false, true),
        ("x y answer<x<y", 0, "answer", false, false),
    ] {
        let by_ceiling = admit(plan(before), room, &|_| true);
        assert_eq!(
            (outline(&by_ceiling.tasks).as_str(), by_ceiling.collapsed, by_ceiling.fits),
            (after, collapsed, fits)
        );
        assert_eq!(admit(plan(before), usize::MAX, &|tasks| tasks.len() <= room), by_ceiling);
    }
}

#[test]
fn a_collapsed_task_is_held_to_all_that_its_parts_were() {
    let mut parts = plan("a* b*");
    for part in &mut parts {
        let id = part.id.to_string();
        part.owned_paths = vec![id.clone()];
        part.acceptance = vec![id.clone(), "both".into()];
        part.checks = vec![Check::new(Argv(vec![id.clone()])), Check::new(Argv(vec!["both".into()]))];
        part.judgment = Some(Judgment { role: RoleName::reviewer(), tier: Tier::fast(), criterion: id });
    }
    parts[0].tier = Tier::frontier();
    parts[0].risk = Risk::High;
    parts[0].may_edit_tests = true;
    let whole = admit(parts.clone(), 1, &|_| true).tasks.remove(0);
    assert!(whole.requirements.contains("Do a.") && whole.requirements.contains("Do b."));
    assert_eq!((whole.owned_paths.join(" "), whole.acceptance.join(" ")), ("a b".into(), "a both b".into()));
    assert_eq!((whole.checks.len(), whole.judgment.unwrap().criterion.as_str()), (3, "a\nb"));
    assert_eq!((whole.tier, whole.risk, whole.may_edit_tests), (Tier::frontier(), Risk::High, false));

    parts[1].owned_paths.clear();
    assert!(admit(parts, 1, &|_| true).tasks[0].owned_paths.is_empty(), "one part could write anywhere");
}

#[test]
fn admission_of_random_plans_leaves_no_cycle_and_keeps_reviews() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut tasks = plan("first*");
        for number in 0..rng.usize(0..8) {
            let name = rng.choice(["change#*", "look#", "review#"]).unwrap().replace('#', &number.to_string());
            let mut edges = String::new();
            for task in &tasks {
                if rng.bool() {
                    edges += &format!("<{}", task.id);
                }
            }
            tasks.extend(plan(&format!("{name}{edges}")));
        }
        let changes = |id: &TaskId| tasks.iter().any(|task| task.id == *id && task.is_changeset());
        let admitted = admit(tasks.clone(), rng.usize(0..8), &|_| true).tasks;
        for (index, task) in admitted.iter().enumerate() {
            assert!(task.inputs().all(|id| admitted[..index].iter().any(|earlier| earlier.id == *id)), "seed {seed}");
        }
        for review in tasks.iter().filter(|task| is_reviewer(task) && task.inputs().any(changes)) {
            assert!(admitted.iter().any(|task| task.id == review.id), "seed {seed}");
        }
    }
}
