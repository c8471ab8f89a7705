//! The explanations that `demo` prints before, during and after its run.

use crate::document::{Document, Section, Style};
use greenrail_core::cause::FailureClass;
use greenrail_engine::demo::Demo;
use greenrail_view::{Report, RunState};

/// The commands that the user can try on the demo's run, each with what it shows.
pub(crate) const TO_TRY: [(&str, &str); 4] = [
    ("report", "what was verified, and what proves it"),
    ("diff", "the change"),
    ("logs demo discount", "the failure, and the correction"),
    ("land", "move the sample's main to it"),
];

pub(crate) fn opening() -> Document {
    let mut about = Section::new("A demo: the real engine, with scripted agents. No model is called.");
    about.line("The sample is a till that prints receipts. Five tasks change it:");
    let mut tasks = Section::default();
    let row = |task, what| vec![" ".into(), Style::Strong.on(task), Style::Plain.on(what)];
    tasks.table(
        &[],
        [
            row("tax", "works out the tax, but its agent first leaves only a TODO"),
            row("points", "adds loyalty points"),
            row("rename", "renames the function cash to format_price"),
            row("discount", "adds discounts, which call cash"),
            row("readme", "describes points and discounts, so it waits for both"),
        ],
    );
    let mut watch = Section::default();
    watch.line("  The first four start at once. The TODO passes the tests, but nothing proves it.");
    watch.line("  rename and discount each pass the tests alone, and git merges them cleanly,");
    watch.line("  but together they are broken. Watch for the two setbacks.");
    watch.line("");
    Document::of([about, tasks, watch])
}

/// Explains why a task was sent back to its agent.
pub(crate) fn setback(report: &Report) -> Document {
    let mut section = Section::default();
    for (task, failure) in report.run.tasks.iter().filter_map(|task| Some((task, task.failure.as_ref()?))) {
        section.line("");
        let why = if failure.class == FailureClass::Unproven {
            "passes the tests, but is hollow: no test fails without it"
        } else {
            "passed in its own workspace, but fails on top of the work that arrived meanwhile"
        };
        section.line(format!("  {} {why}.", task.id));
        section.line("  The branch stays where it is, and the agent gets its work back with this:");
        section.quote(&failure.message);
        section.line("");
    }
    Document::of([section])
}

pub(crate) fn ending(demo: &Demo, report: &Report) -> Document {
    let run = &report.run;
    let mut page = Document::default();
    page.sections.push(Section::default());
    let mut look = Section::new("Look round");
    look.table(
        &[],
        TO_TRY.map(|(args, why)| vec![Style::Strong.on(demo.command_line(args)), Style::Faint.on(format!("# {why}"))]),
    );
    if run.state != RunState::Verified {
        let mut stopped = Section::new(format!("The demo did not finish: its run is {}.", run.state));
        stopped.command(demo.command_line("status"));
        page.sections.push(stopped);
        return page;
    }
    let mut result = Section::new("What happened");
    let commits = run.tasks.iter().filter(|task| task.commit.is_some()).count();
    result.line(
        Style::Good.on(format!("Verified: {commits} commits on the branch {}, which was never red.", run.branch)),
    );
    for call in report.calls.iter().filter(|call| call.failure == Some(FailureClass::Unproven)) {
        result.line(format!("{} was hollow at first, went back for a test, and was then proven.", call.task));
    }
    let proven = run.proof.tests.len();
    result.line(format!("{proven} tests went from red to green. What no test can show went to a scripted reviewer."));
    for task in run.tasks.iter().filter(|task| task.attempts > 0) {
        result.line(format!(
            "{} was red on top of the others' work, went back with the test output, and was corrected.",
            task.id
        ));
    }
    result.line(format!("The sample is in {}. Its main has not moved.", demo.repository().display()));
    result.line(format!("The demo keeps all it made in {}; delete that when you are done.", demo.dir().display()));
    let mut own = Section::new("Then, in a repository of your own");
    let steps = [
        ("init", "find agents, set-up and checks"),
        ("doctor", "try them"),
        ("run \"GOAL\"", "this calls real models"),
    ];
    own.table(
        &[],
        steps.map(|(args, why)| {
            vec![Style::Strong.on(format!("greenrail {args}")), Style::Faint.on(format!("# {why}"))]
        }),
    );
    page.sections.extend([result, look, own]);
    page
}
