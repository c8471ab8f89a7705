//! What `init`, `trust` and `doctor` show.

use super::words::count;
use crate::document::{Document, Section, Style};
use greenrail_engine::{Finding, Import, Init, InitOutcome, Severity, TrustRequest, WrittenFile};
use std::collections::BTreeMap;

/// Of what a failing program printed. `--json` has more.
const OUTPUT_LINES: usize = 20;

pub(crate) fn init(init: &Init) -> Document {
    let mut done = Section::default();
    for file in files(init) {
        let path = file.path.display();
        done.line(match file.outcome {
            InitOutcome::Unchanged => Style::Plain.on(format!("{path} already holds what init would write.")),
            _ => Style::Good.on(format!("Wrote {path}.")),
        });
        file.backup.iter().for_each(|backup| done.line(format!("The earlier file is now {}.", backup.display())));
    }
    let mut found = Section::new("Found");
    let rows = |name: &'static str, items: &[String], lack: Option<&str>| {
        let lack = lack.filter(|_| items.is_empty()).map(|lack| Style::Warning.on(lack));
        let items = items.iter().map(Into::into).chain(lack);
        items.map(|item| vec![Style::Faint.on(name), item]).collect::<Vec<_>>()
    };
    let table = [
        rows(
            "agent",
            &init.agents,
            Some("none; install codex, claude, pi, opencode or gemini, or declare one under [agents]"),
        ),
        rows("model", init.import.as_ref().map_or(&[], |import| &import.models), None),
        rows("set-up", &init.setup, None),
        rows("check", &init.checks, Some("none; add one under [[checks]]")),
    ];
    found.table(&[], table.concat());
    let mut why = Section::new("Why");
    init.notes.iter().for_each(|note| why.item(note));
    let mut next = Section::new("Next");
    if init.import.iter().any(|import| import.needs_trust || import.roles.iter().any(|role| role.needs_trust)) {
        next.command("greenrail trust");
    }
    next.command("greenrail doctor");
    next.command("greenrail run \"GOAL\"");
    Document::of([done, found, why].into_iter().chain(init.import.iter().flat_map(import)).chain([next]))
}

/// Without an import it is the file alone, for a pipe.
pub(crate) fn init_preview(init: &Init) -> Document {
    let content = |file: &WrittenFile| {
        let named = init.import.as_ref().map(|_| Section::new(file.path.display().to_string()));
        let mut section = named.unwrap_or_default();
        file.content.lines().for_each(|line| section.line(line));
        section
    };
    Document::of(files(init).map(content).chain(init.import.iter().flat_map(import)))
}

fn files(init: &Init) -> impl Iterator<Item = &WrittenFile> {
    [&init.file].into_iter().chain(init.import.iter().flat_map(|import| &import.roles).map(|role| &role.file))
}

fn import(import: &Import) -> Vec<Section> {
    let mut read = Section::new(format!("Imported from {}", import.systems.join(", ")));
    import.read.iter().for_each(|file| read.item(file.display().to_string()));
    let mut trust = Section::new("Trust");
    if import.needs_trust {
        trust.item(Style::Warning.on("Some sources are committed here, so the agents, models and limits need trust"));
    }
    for role in &import.roles {
        let path = role.file.path.display();
        role.trusted.iter().for_each(|setting| trust.item(format!("{path} is trusted with {setting}")));
        if role.needs_trust {
            trust.item(Style::Warning.on(format!("{path} came with the repository, so its extensions need trust")));
        }
    }
    let mut by_file: BTreeMap<_, BTreeMap<_, Vec<_>>> = BTreeMap::new();
    for dropped in &import.dropped {
        by_file.entry(&dropped.file).or_default().entry(&dropped.why).or_default().push(dropped.key.as_str());
    }
    let dropped = by_file.into_iter().map(|(file, reasons)| {
        let mut section = Section::new(format!("Dropped from {file}"));
        reasons.into_iter().for_each(|(why, keys)| section.item(format!("{}: {why}", keys.join(", "))));
        section
    });
    [read, trust].into_iter().chain(dropped).collect()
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
    let (style, label) = match finding.severity {
        Severity::Ok => (Style::Good, "ok"),
        Severity::Note => (Style::Faint, "note"),
        Severity::Warning => (Style::Warning, "warning"),
        Severity::Problem => (Style::Bad, "problem"),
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
