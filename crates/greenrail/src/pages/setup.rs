//! The pages of `init`, `trust` and `doctor`.

use super::words::count;
use crate::document::{Document, Section, Style};
use greenrail_engine::{Finding, Import, Init, InitOutcome, Severity, TrustRequest, WrittenFile};
use std::collections::BTreeMap;

/// How many of the last lines of a failed program's output are shown. `--json` has more.
const OUTPUT_LINES: usize = 20;

pub(crate) fn init(init: &Init) -> Document {
    let mut done = Section::default();
    for file in files(init) {
        let path = file.path.display();
        done.line(match file.outcome {
            InitOutcome::Unchanged => Style::Plain.on(format!("{path} already holds what init would write.")),
            _ => Style::Good.on(format!("Wrote {path}.")),
        });
        if let Some(backup) = &file.backup {
            done.line(format!("The earlier file is now {}.", backup.display()));
        }
    }
    let mut found = Section::new("Found");
    let rows = |name: &'static str, items: &[String], if_empty: Option<&str>| match if_empty {
        Some(warning) if items.is_empty() => vec![vec![Style::Faint.on(name), Style::Warning.on(warning)]],
        _ => items.iter().map(|item| vec![Style::Faint.on(name), item.into()]).collect(),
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
    for note in &init.notes {
        why.item(note);
    }
    let mut next = Section::new("Next");
    if init.import.iter().any(|import| import.needs_trust || import.roles.iter().any(|role| role.needs_trust)) {
        next.command("greenrail trust");
    }
    next.command("greenrail doctor");
    next.command("greenrail run \"GOAL\"");
    Document::of([done, found, why].into_iter().chain(init.import.iter().flat_map(import)).chain([next]))
}

/// The files that `init --dry-run` would write. Without `--import` there is only one, printed with no heading so that
/// it can be piped to a file.
pub(crate) fn init_preview(init: &Init) -> Document {
    let content = |file: &WrittenFile| {
        let mut section =
            if init.import.is_some() { Section::new(file.path.display().to_string()) } else { Section::default() };
        for line in file.content.lines() {
            section.line(line);
        }
        section
    };
    Document::of(files(init).map(content).chain(init.import.iter().flat_map(import)))
}

fn files(init: &Init) -> impl Iterator<Item = &WrittenFile> {
    [&init.file].into_iter().chain(init.import.iter().flat_map(|import| &import.roles).map(|role| &role.file))
}

fn import(import: &Import) -> Vec<Section> {
    let mut read = Section::new(format!("Imported from {}", import.systems.join(", ")));
    for file in &import.read {
        read.item(file.display().to_string());
    }
    let mut trust = Section::new("Trust");
    if import.needs_trust {
        trust.item(Style::Warning.on("Some sources are committed here, so the agents, models and limits need trust"));
    }
    for role in &import.roles {
        let path = role.file.path.display();
        for setting in &role.trusted {
            trust.item(format!("{path} is trusted with {setting}"));
        }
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
        for (why, keys) in reasons {
            section.item(format!("{}: {why}", keys.join(", ")));
        }
        section
    });
    [read, trust].into_iter().chain(dropped).collect()
}

/// Lists the settings that need trust. Each is shown in full, so that the user never accepts what they have not seen.
pub(crate) fn trust_request(request: &TrustRequest) -> Document {
    if request.files.is_empty() {
        return Document::line("Nothing in this repository needs trust.");
    }
    Document::of(request.files.iter().map(|file| {
        let status = if file.trusted { "trusted" } else { "not trusted" };
        let mut section = Section::new(format!("{} ({status})", file.file));
        for setting in &file.settings {
            section.line(setting);
        }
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

pub(crate) fn doctor_summary(problems: usize) -> Document {
    let summary = match problems {
        0 => Style::Good.on("Ready. Start with greenrail run \"GOAL\"."),
        _ => Style::Bad.on(format!("{} to fix. Then run greenrail doctor again.", count(problems, "problem"))),
    };
    let mut section = Section::default();
    section.line("");
    section.line(summary);
    Document::of([section])
}
