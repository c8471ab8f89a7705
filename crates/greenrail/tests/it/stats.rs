//! Tests of `greenrail stats`, over runs of scripted agents that report made-up usage.

use crate::world::{World, assert_has};
use serde_json::json;

#[test]
fn it_counts_each_model_and_role_and_never_shows_unpriced_as_free() {
    let world = World::new(
        r#"[ $GREENRAIL_MODEL = own ] || echo '{"type": "usage", "input": 100, "cached": 300, "output": 10}'
        case "$GREENRAIL_MODEL $task $attempt" in
        "cheap slip 1") touch bad ;;
        "cheap garbled "*) result '{"status": "perhaps"}' ;;
        "cheap silent "*) ;;
        *) rm -f bad; echo done | tee "$task" ;;
        esac"#,
    );
    world.check("ok", "test ! -e bad");
    world.configure("[models.cheap]\nprice = { input = 1000, cached = 0, output = 0 }\n[models.own]\n[tiers]\nbalanced = ['cheap', 'own']");
    assert_eq!(world.json("stats", 0)["models"], json!([]));
    world.json(&world.graph(json!({"id": "one", "tasks": [{"id": "clean"}, {"id": "slip"}]})), 0);
    let priced = world.json("stats", 0);
    assert_eq!(
        (&priced["total"]["cost_usd"], &priced["total"]["cost_per_verified_task_usd"]),
        (&json!(0.3), &json!(0.15))
    );

    world.json(
        &world.graph(
            json!({"id": "two", "tasks": [{"id": "garbled"}, {"id": "silent", "kind": "text", "tier": "balanced"}]}),
        ),
        0,
    );
    let stats = world.json("stats", 0);
    let keys = "model role calls first_tries first_try_passes verified_tasks cost_usd cost_per_verified_task_usd";
    let rows = stats["models"].as_array().unwrap().iter();
    let rows: Vec<Vec<_>> = rows.map(|row| keys.split(' ').map(|key| &row[key]).collect()).collect();
    let expected = json!([
        ["cheap", "implementer", 4, 3, 1, 2, 0.4, 0.2],
        ["cheap", "scout", 1, 1, 0, 0, 0.1, null],
        ["own", "implementer", 1, 0, 0, 1, null, null],
        ["own", "scout", 1, 0, 0, 1, null, null],
    ]);
    assert_eq!(json!(rows), expected);
    let total = &stats["total"];
    assert_eq!(total["protocol_failures"], json!({"malformed": 1, "empty": 1, "turn_limit": 0}));
    assert_eq!(
        (&stats["runs"], &total["tokens"]["cached"], &total["cache_share"]),
        (&json!(2), &json!(1500), &json!(0.75))
    );
    assert_eq!((&total["first_try_pass_rate"], &total["cost_per_verified_task_usd"]), (&json!(0.25), &json!(null)));

    let page = world.greenrail("stats").exits(0).stdout;
    assert!(!page.contains("$0.00"), "{page}");
    for part in ["33% (1/3)", "1 malformed", "$0.50 + unpriced"] {
        assert_has(&page, part);
    }
    world.sh("git clone -q . ../other");
    assert_eq!(
        ["stats", "stats --all"].map(|args| world.json(&format!("-C ../other {args}"), 0)["runs"].clone()),
        [0, 2]
    );
}

#[test]
fn a_refusal_is_no_first_try_and_unchecked_work_is_not_verified() {
    let world = World::new(
        r#"case $GREENRAIL_MODEL in
        refuses) echo '{"type": "error", "message": "rate limit; retry in 1h"}'; exit 1 ;;
        circles) yes '{"type": "turn"}' | head -300; hold never ;;
        *) spend 0.25; echo x >x ;;
        esac"#,
    );
    world.configure("[models.refuses]\n[models.circles]\n[models.works]");
    world.json("run Goal --planner single --unchecked", 0);
    let stats = world.json("stats", 0);
    let row = |model: &str| {
        let row = stats["models"].as_array().unwrap().iter().find(|row| row["model"] == model).unwrap();
        json!([row["first_tries"], row["protocol_failures"]["turn_limit"], row["verified_tasks"]])
    };
    assert_eq!(json!(["refuses", "circles", "works"].map(row)), json!([[0, 0, 0], [1, 1, 0], [0, 0, 0]]));
}
