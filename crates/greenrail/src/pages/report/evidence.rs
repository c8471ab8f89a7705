//! What greenrail saw for itself, kept apart from what agents only say.

use super::Page;
use crate::{
    document::{Section, Style, Text},
    pages::{LINE_CHARS, MOST_ENTRIES, clipped, say},
};
use greenrail_core::{
    evidence::{Finding, Standing},
    job::CheckEnd,
    view::{CheckPurpose, CheckView, RunState, TaskView},
};
use greenrail_types::{graph::TaskKind, text, time::Millis};
use std::collections::HashSet;

/// Of an answer that is not what the run was for, such as a reviewer's.
const ASIDE_CHARS: usize = 600;

impl Page<'_> {
    pub(super) fn verified(&self) -> Section {
        let report = self.report;
        let language = self.language;
        let mut section = self.section("Verified", "完了");
        if !report.verified_by.is_empty() {
            let tree = match report.run.state {
                RunState::Landed => language.pick("the tree that landed", "反映したツリー"),
                RunState::Verified | RunState::Published => language.pick("the final tree", "最終ツリー"),
                _ => language.pick("the run branch as it stands", "現時点の実行ブランチ"),
            };
            section.line(say!(language, "These checks passed on {tree}:", "{tree}で次のチェックに合格しました:"));
            section.table(&[], report.verified_by.iter().take(MOST_ENTRIES).map(|check| self.check_row(check)));
            section.left_out(language, report.verified_by.len().saturating_sub(MOST_ENTRIES));
        }
        if !report.run.checked {
            section.line(Style::Warning.on(language.pick(
                "Unchecked: this run has changes that no check covers.",
                "チェックなし: どのチェックも対象としていない変更があります。",
            )));
        }
        if report.run.partial {
            section.line(Style::Warning.on(language.pick(
                "Partial: some tasks are left out, so the goal may not be met.",
                "一部のみ: 除外されたタスクがあり、目的を満たしていない可能性があります。",
            )));
        }
        section.bounded(language, report.standing_judgments(), |section, judgment| {
            let task = &judgment.task;
            let model = judgment.model.as_deref().unwrap_or_default();
            let criterion = clipped(&judgment.criterion, LINE_CHARS);
            section.item(match judgment.tamper_guard {
                true => Style::Warning.on(say!(
                    language,
                    "{task}: the tamper guard flagged its edits to tests or checks, and {model} passed them",
                    "{task}: テストまたはチェックの変更を改ざんガードが検出し、{model} が合格と判定"
                )),
                false => say!(
                    language,
                    "{task}: judged by {model}: {criterion}",
                    "{task}: {model} が合格と判定: {criterion}"
                )
                .into(),
            });
        });
        section.bounded(language, self.findings(&Standing::Confirmed), |section, (task, finding)| {
            let what = criterion(task, finding);
            section.item(say!(
                language,
                "{what} (the files and commands in its evidence were seen)",
                "{what}（根拠のファイルとコマンドを確認）"
            ));
        });
        section
    }

    fn check_row(&self, check: &CheckView) -> Vec<Text> {
        let mut runs = self.report.checks.iter().filter(|other| other.command == check.command);
        let base = runs.clone().rfind(|run| run.purpose == CheckPurpose::Base);
        let notes = [
            runs.any(|run| run.flaky).then(|| self.language.pick("flaky", "不安定")),
            base.filter(|run| run.end != CheckEnd::Passed)
                .map(|_| self.language.pick("was red on the base", "変更前は失敗")),
        ];
        let command = if check.command == check.name { "" } else { &check.command };
        vec![
            Style::Good.on(self.language.pick("  pass", "  合格")),
            check.name.as_str().into(),
            Style::Faint.on(clipped(command, 60)),
            Style::Faint.on(Millis(check.took_ms).to_string()),
            Style::Warning.on(notes.into_iter().flatten().collect::<Vec<_>>().join(", ")),
        ]
    }

    pub(super) fn warnings(&self) -> Section {
        let mut section = self.section("Warnings", "注意");
        let add = |section: &mut Section, warning: &String| section.item(Style::Warning.on(clipped(warning, 1000)));
        section.bounded(self.language, &self.report.run.warnings, add);
        section
    }

    pub(super) fn claimed(&self) -> Section {
        let tasks = &self.report.run.tasks;
        let language = self.language;
        let mut section = self.section("What agents say (not verified)", "エージェントの申告（未検証）");
        let changes = self.report.done().filter(|task| task.kind == TaskKind::Changeset);
        section.bounded(
            language,
            changes.filter_map(|task| Some((&task.id, task.summary.as_ref()?))),
            |section, (task, summary)| {
                section.item(format!("{task}: {}", clipped(summary, LINE_CHARS)));
            },
        );
        section.bounded(language, self.findings(&Standing::Claimed), |section, (task, finding)| {
            section.item(format!("{} ({})", criterion(task, finding), clipped(&finding.evidence, LINE_CHARS)));
        });
        // An answer that another task went on from was not meant for the user.
        let inputs: HashSet<_> = tasks.iter().flat_map(|task| &task.context_from).collect();
        let answers = self.report.done().filter(|task| !inputs.contains(&task.id) && task.origin != "experiment");
        let only_reads = tasks.iter().all(|task| task.kind == TaskKind::Text);
        section.bounded(
            language,
            answers.filter_map(|task| Some((&task.id, task.output.as_ref()?))),
            |section, (task, answer)| {
                section.item(say!(language, "{task} answers:", "{task} の回答:"));
                section.quote(&text::head(answer, if only_reads { usize::MAX } else { ASIDE_CHARS }));
            },
        );
        section
    }

    fn findings<'a>(&'a self, standing: &'a Standing) -> impl Iterator<Item = (&'a TaskView, &'a Finding)> {
        let all = self.report.done().flat_map(|task| task.acceptance.iter().map(move |finding| (task, finding)));
        all.filter(move |(_, finding)| finding.standing == *standing)
    }
}

fn criterion(task: &TaskView, finding: &Finding) -> String {
    format!("{} {}: {}", task.id, finding.id, clipped(&finding.criterion, LINE_CHARS))
}
