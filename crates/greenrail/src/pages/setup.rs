//! What `init`, `trust` and `doctor` show.

use super::words::count;
use crate::document::{Document, Section, Style};
use greenrail_engine::{Finding, Init, InitOutcome, Standing, TrustRequest};

/// Of what a failing program printed. `--json` has more.
const OUTPUT_LINES: usize = 20;

pub(crate) fn init(init: &Init) -> Document {
    let (path, mut done) = (init.path.display(), Section::default());
    done.line(match init.outcome {
        InitOutcome::Unchanged => Style::Plain.on(format!("{path} already holds what init would write.")),
        _ => Style::Good.on(format!("Wrote {path}.")),
    });
    init.backup.iter().for_each(|backup| done.line(format!("The earlier file is now {}.", backup.display())));
    let mut found = Section::new("Found");
    let rows = |name: &'static str, items: &[String], lack: Option<&str>| {
        let lack = lack.filter(|_| items.is_empty()).map(|lack| Style::Warning.on(lack));
        let items = items.iter().map(Into::into).chain(lack);
        items.map(|item| vec![Style::Faint.on(name), item]).collect::<Vec<_>>()
    };
    let table = [
        rows("agent", &init.agents, Some("none; install codex, claude or pi, or declare one under [agents]")),
        rows("set-up", &init.setup, None),
        rows("check", &init.checks, Some("none; add one under [[checks]]")),
    ];
    found.table(&[], table.concat());
    let mut why = Section::new("Why");
    init.notes.iter().for_each(|note| why.item(note));
    let mut next = Section::new("Next");
    next.command("greenrail doctor");
    next.command("greenrail run \"GOAL\"");
    Document::of([done, found, why, next])
}

/// Every setting in full: nothing is accepted that was not shown.
pub(crate) fn trust_request(request: &TrustRequest) -> Document {
    if request.files.is_empty() {
        return Document::line("Nothing in this repository needs trust.");
    }
    Document::of(request.files.iter().map(|file| {
        let standing = if file.trusted { "trusted" } else { "not trusted" };
        let mut section = Section::new(format!("{} ({standing})", file.file));
        file.settings.iter().for_each(|setting| section.line(setting));
        section
    }))
}

pub(crate) fn finding(finding: &Finding) -> Document {
    let (style, label) = match finding.standing {
        Standing::Ok => (Style::Good, "ok"),
        Standing::Note => (Style::Faint, "note"),
        Standing::Warning => (Style::Warning, "warning"),
        Standing::Problem => (Style::Bad, "problem"),
    };
    let topic = finding.topic.to_string().replace('_', "-").replace("setup", "set-up");
    let mut section = Section::default();
    section.table(&[], [vec![style.on(format!("{label:<7}")), format!("{topic:<13}").into(), (&finding.text).into()]]);
    let lines: Vec<_> = finding.output.iter().flat_map(|output| output.lines()).collect();
    section.quote(&lines[lines.len().saturating_sub(OUTPUT_LINES)..].join("\n"));
    Document::of([section])
}

pub(crate) fn verdict(problems: usize) -> Document {
    let verdict = match problems {
        0 => Style::Good.on("Ready. Start with greenrail run \"GOAL\"."),
        _ => Style::Bad.on(format!("{} to mend. Then run greenrail doctor again.", count(problems, "problem"))),
    };
    let mut section = Section::default();
    section.line("");
    section.line(verdict);
    Document::of([section])
}
