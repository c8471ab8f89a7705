use super::*;
use serde_json::{Value, json};

const NOTHING: Known = Known { in_run: None, memory: &[], now: Timestamp(100), experimented: false };
const UNDECIDED: Ruling = Ruling::Ask { gates: Vec::new() };

fn question(value: Value) -> Question {
    serde_json::from_value(value).unwrap()
}

fn between(mut a: Value, mut b: Value) -> Question {
    a["id"] = json!("a");
    a["text"] = json!("SQLite");
    b["id"] = json!("b");
    b["text"] = json!("Files");
    question(json!({"key": "storage", "question": "Which storage?", "options": [a, b]}))
}

fn open() -> Question {
    between(json!({}), json!({}))
}

fn ruling(question: &Question) -> Ruling {
    decide(question, &DecisionSettings::default(), &NOTHING)
}

fn with(settings: &str, question: &Question, known: &Known) -> Ruling {
    decide(question, &toml::from_str(settings).unwrap(), known)
}

fn decided(step: DecisionStep, answer: &str) -> Ruling {
    Ruling::Decided { step, answer: answer.into() }
}

fn remembered(key: &str, answer: &str, scope: Scope, expires: Option<u64>) -> Remembered {
    Remembered { key: key.into(), answer: answer.into(), scope, expires: expires.map(Timestamp) }
}

#[test]
fn flags_numbers_and_keywords_raise_hard_gates() {
    for (value, gate) in [
        (json!({"flags": ["External-Publish"]}), HardGate::ExternalPublish),
        (json!({"flags": ["destructive"]}), HardGate::DestructiveAction),
        (json!({"flags": ["userValueJudgment"]}), HardGate::UserValueJudgement),
        (json!({"cost_usd": 50}), HardGate::HighCost),
        (json!({"weeks": 2}), HardGate::MajorDirectionChange),
        (json!({"question": "本番環境で試しますか"}), HardGate::ProductionRisk),
        (json!({"options": [{"text": "Cancel the project"}]}), HardGate::ProjectCancellation),
    ] {
        assert_eq!(ruling(&question(value)), Ruling::Ask { gates: vec![gate] });
    }
}

#[test]
fn near_misses_and_gates_that_are_off_pass() {
    let near = json!({"question": "Rename the publisher in production_notes?", "flags": ["style", ""],
                      "cost_usd": 49.99, "weeks": 1.9, "options": [{"id": "yes"}]});
    assert_eq!(ruling(&question(near)), decided(DecisionStep::OnlyOption, "yes"));
    let dear = question(json!({"question": "Publish?", "cost_usd": 60, "options": [{"id": "yes"}]}));
    for settings in [
        "high_cost_usd = 100\nkeywords.external_publish = []",
        "hard_gates = { high_cost = false, external_publish = false }",
    ] {
        assert_eq!(with(settings, &dear, &NOTHING), decided(DecisionStep::OnlyOption, "yes"));
    }
}

#[test]
fn this_run_comes_before_memory_and_an_answer_is_not_matched() {
    let memory = [remembered("storage", "old", Scope::Repo, None)];
    let known = Known { in_run: Some("Deploy and publish"), memory: &memory, ..NOTHING };
    assert_eq!(with("", &open(), &known), decided(DecisionStep::ThisRun, "Deploy and publish"));
    assert_eq!(with("this_run = false", &open(), &known), decided(DecisionStep::Memory, "old"));
    assert_eq!(with("this_run = false\nmemory = false", &open(), &known), UNDECIDED);
}

#[test]
fn memory_takes_the_narrowest_live_answer_to_the_same_key() {
    let memory = [
        remembered("other", "another key", Scope::Repo, None),
        remembered("storage", "expired", Scope::Repo, Some(100)),
        remembered("storage", "older", Scope::Project, None),
        remembered("storage", "project", Scope::Project, Some(101)),
        remembered("storage", "global", Scope::Global, None),
    ];
    assert_eq!(with("", &open(), &Known { memory: &memory, ..NOTHING }), decided(DecisionStep::Memory, "project"));
    assert_eq!(with("", &open(), &Known { memory: &memory[..2], ..NOTHING }), UNDECIDED);
}

#[test]
fn the_only_option_is_taken() {
    let one = question(json!({"options": [{"id": "a", "text": "SQLite"}, {}]}));
    assert_eq!(ruling(&one), decided(DecisionStep::OnlyOption, "a: SQLite"));
    assert_eq!(with("only_option = false", &one, &NOTHING), UNDECIDED);
}

#[test]
fn the_best_reversible_option_is_taken() {
    let both = between(json!({"reversible": true}), json!({"reversible": true, "recommended": true}));
    assert_eq!(ruling(&both), decided(DecisionStep::Reversible, "b: Files"));
    assert_eq!(with("reversible = false", &both, &NOTHING), UNDECIDED);
    let one = between(json!({"reversible": true, "risk": "high"}), json!({"recommended": true}));
    assert_eq!(ruling(&one), decided(DecisionStep::Reversible, "a: SQLite"));
    let tie = between(json!({"reversible": true}), json!({"reversible": true}));
    assert_eq!(ruling(&tie), decided(DecisionStep::Reversible, "a: SQLite"));
}

#[test]
fn the_score_counts_every_quality() {
    let best = json!({"recommended": true, "uses_existing": true, "reversible": true, "maintainable": true,
                      "risk": "low", "cost": "low"});
    let scored = between(best, json!({"maintainable": false, "risk": "high", "cost": "medium"}));
    assert_eq!(scored.options.iter().map(score).collect::<Vec<_>>(), [5, -4]);
}

#[test]
fn the_best_option_of_low_risk_and_cost_is_taken() {
    let low = between(json!({"risk": "low", "recommended": true}), json!({"risk": "low", "cost": "low"}));
    assert_eq!(ruling(&low), decided(DecisionStep::LowRisk, "b: Files"));
    assert_eq!(with("low_risk = false", &low, &NOTHING), UNDECIDED);
    assert_eq!(ruling(&between(json!({"risk": "low", "cost": "medium"}), json!({"cost": "low"}))), UNDECIDED);
}

#[test]
fn policy_needs_one_winner() {
    let existing = between(json!({}), json!({"uses_existing": true}));
    assert_eq!(ruling(&existing), decided(DecisionStep::Policy, "b: Files"));
    assert_eq!(with("policy = []", &existing, &NOTHING), UNDECIDED);
    assert_eq!(ruling(&between(json!({"maintainable": true}), json!({"uses_existing": true}))), UNDECIDED);
}

#[test]
fn a_short_experiment_is_made_once() {
    let estimated = |hours| Question { experiment_hours: Some(hours), ..open() };
    assert_eq!(ruling(&estimated(2.0)), Ruling::Experiment);
    assert_eq!(with("", &estimated(2.0), &Known { experimented: true, ..NOTHING }), UNDECIDED);
    assert_eq!(with("experiment = false", &estimated(2.0), &NOTHING), UNDECIDED);
    for hours in [2.1, 0.0, -1.0, f64::NAN] {
        assert_eq!(ruling(&estimated(hours)), UNDECIDED);
    }
}

#[test]
fn a_question_with_no_options_goes_to_the_user_unless_it_has_an_answer() {
    let bare = Question { options: Vec::new(), experiment_hours: Some(1.0), ..open() };
    assert_eq!(ruling(&bare), UNDECIDED);
    assert_eq!(with("", &bare, &Known { in_run: Some("x"), ..NOTHING }), decided(DecisionStep::ThisRun, "x"));
    assert_eq!((DecisionStep::ThisRun.number(), DecisionStep::User.number()), (2, 9));
}

#[test]
fn keys_ignore_case_and_spacing_but_not_meaning() {
    let asked = |text: &str| key(&question(json!({"question": text})));
    assert_eq!(key(&question(json!({"key": " Storage_Engine\n"}))), "storage-engine");
    assert_eq!(asked("Use  C++?"), asked("use c++"));
    assert_ne!(asked("Use C++?"), asked("Use C#?"));
    let long = "保存先".repeat(100);
    assert_ne!(asked(&format!("{long}A")), asked(&format!("{long}B")));
    assert!(asked(&long).chars().count() <= KEY_CHARS);
}

#[test]
fn nothing_but_the_user_passes_a_hard_gate() {
    for seed in 0..500 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut question = Question { experiment_hours: Some(rng.f64()), ..open() };
        question.options.truncate(rng.usize(0..=2));
        for option in &mut question.options {
            option.reversible = rng.bool();
            option.uses_existing = rng.bool();
            option.recommended = rng.bool();
            option.risk = rng.bool().then_some(Level::Low);
            option.cost = rng.bool().then_some(Level::Low);
        }
        let settings = DecisionSettings { reversible: rng.bool(), low_risk: rng.bool(), ..Default::default() };
        let memory = [remembered("storage", "yes", Scope::Repo, None)];
        let known = Known { in_run: rng.bool().then_some("yes"), memory: &memory[..rng.usize(0..=1)], ..NOTHING };
        assert!(!matches!(decide(&question, &settings, &known), Ruling::Ask { gates } if !gates.is_empty()));

        let raised = rng.choice(HardGate::ALL).unwrap();
        let huge = rng.choice([f64::NAN, f64::INFINITY, f64::MAX, 50.0]).unwrap();
        let keyword = rng.choice(settings.keywords.of(raised)).unwrap().to_uppercase();
        let flag = raised.to_string().chars().map(|c| if rng.bool() { c.to_ascii_uppercase() } else { c }).collect();
        match (rng.u8(0..4), raised, question.options.last_mut()) {
            (0, HardGate::HighCost, _) => question.cost_usd = huge,
            (0, HardGate::MajorDirectionChange, _) => question.weeks = huge,
            (1, _, Some(option)) => option.text = format!("Just {keyword}."),
            (2, ..) => question.question = format!("Shall I {keyword}?"),
            _ => question.flags.push(flag),
        }
        let ruling = decide(&question, &settings, &known);
        assert!(matches!(&ruling, Ruling::Ask { gates } if gates.contains(&raised)), "seed {seed}: {ruling:?}");
    }
}
