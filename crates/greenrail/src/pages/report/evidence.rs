//! The sections of a report that give evidence: what greenrail verified itself, warnings, and what agents only claim.

use super::ReportPage;
use crate::{
    document::{Section, Style, Text},
    pages::{LINE_CHARS, MAX_ENTRIES, one_line, say},
};
use greenrail_core::cause::CheckEnd;
use greenrail_types::{graph::TaskKind, text, time::Millis};
use greenrail_view::{
    CheckPurpose, CheckView, CriterionView, FindingView, ModelReview, RunState, TaskOrigin, TaskView,
};
use std::collections::HashSet;

/// The most characters shown of an answer that is not the purpose of the run, and of a review.
const SECONDARY_ANSWER_CHARS: usize = 600;

impl ReportPage<'_> {
    pub(super) fn verified(&self) -> Section {
        let report = self.report;
        let language = self.language;
        let mut section = self.section("Verified", "完了");
        if !report.run.proof.tests.is_empty() {
            section.line(language.pick(
                "These tests fail without the change, and pass with it:",
                "次のテストは、変更がなければ失敗し、あれば合格します:",
            ));
        }
        section.limited_list(language, &report.run.proof.tests, |section, test| {
            section.item(one_line(test.as_str(), LINE_CHARS));
        });
        if !report.verified_by.is_empty() {
            let tree = match report.run.state {
                RunState::Landed => language.pick("the tree that landed", "反映したツリー"),
                RunState::Verified | RunState::Published => language.pick("the final tree", "最終ツリー"),
                _ => language.pick("the run branch as it stands", "現時点の実行ブランチ"),
            };
            section.line(say!(language, "These checks passed on {tree}:", "{tree}で次のチェックに合格しました:"));
            section.table(&[], report.verified_by.iter().take(MAX_ENTRIES).map(|check| self.check_row(check)));
            section.note_omitted(language, report.verified_by.len().saturating_sub(MAX_ENTRIES));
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
        section.limited_list(language, report.valid_judgments(), |section, judgment| {
            let task = &judgment.task;
            let model = judgment.model.as_deref().unwrap_or_default();
            let criterion = one_line(&judgment.criterion, LINE_CHARS);
            section.item(if judgment.tamper_guard {
                Style::Warning.on(say!(
                    language,
                    "{task}: the tamper guard flagged its edits to tests or checks, and {model} passed them",
                    "{task}: テストまたはチェックの変更を改ざんガードが検出し、{model} が合格と判定"
                ))
            } else {
                say!(language, "{task}: judged by {model}: {criterion}", "{task}: {model} が合格と判定: {criterion}")
                    .into()
            });
        });
        section
    }

    /// The changed code that the proof does not cover.
    pub(super) fn read_first(&self) -> Section {
        let mut section = self.section("Read first", "最初に読む箇所");
        let unnoticed = &self.report.run.proof.unnoticed;
        if !unnoticed.is_empty() {
            section.line(self.language.pick(
                "No test of this change notices if these changed functions do nothing:",
                "変更された次の関数が何もしなくても、この変更のテストは検知しません:",
            ));
        }
        section.limited_list(self.language, unnoticed, |section, function| {
            section.item(one_line(&format!("{}:{} {}", function.path, function.line, function.name), LINE_CHARS));
        });
        section
    }

    /// What [`Self::verified`] does not have: the words of reviews, and the findings of judges that refused.
    pub(super) fn reviews(&self) -> Section {
        let language = self.language;
        let mut section = self.section("What reviewers said", "レビューの内容");
        let reviews = self.report.model_reviews().into_iter().filter(|review| !review.words.is_empty());
        section.limited_list(language, reviews, |section, ModelReview { task, model, has_passed, words, .. }| {
            section.item(if has_passed {
                say!(language, "{task}: passed by {model}", "{task}: {model} が合格と判定")
            } else {
                say!(language, "{task}: refused by {model}", "{task}: {model} が不合格と判定")
            });
            section.quote(&text::head(&words.join("\n"), SECONDARY_ANSWER_CHARS));
        });
        section
    }

    fn check_row(&self, check: &CheckView) -> Vec<Text> {
        let mut runs = self.report.checks.iter().filter(|other| other.command == check.command);
        let base = runs.clone().rfind(|run| run.purpose == CheckPurpose::Base);
        let mut notes = Vec::new();
        if runs.any(|run| run.flaky) {
            notes.push(self.language.pick("flaky", "不安定"));
        }
        if base.is_some_and(|run| run.end != CheckEnd::Passed) {
            notes.push(self.language.pick("was red on the base", "変更前は失敗"));
        }
        let command = if check.command == check.name { "" } else { &check.command };
        vec![
            Style::Good.on(self.language.pick("  pass", "  合格")),
            check.name.as_str().into(),
            Style::Faint.on(one_line(command, 60)),
            Style::Faint.on(Millis(check.took_ms).to_string()),
            Style::Warning.on(notes.join(", ")),
        ]
    }

    pub(super) fn warnings(&self) -> Section {
        let mut section = self.section("Warnings", "注意");
        let add = |section: &mut Section, warning: &String| section.item(Style::Warning.on(one_line(warning, 1000)));
        section.limited_list(self.language, &self.report.run.warnings, add);
        section
    }

    pub(super) fn claimed(&self) -> Section {
        let tasks = &self.report.run.tasks;
        let language = self.language;
        let mut section = self.section("What agents say (not verified)", "エージェントの申告（未検証）");
        let changes = self.report.done().filter(|task| task.kind == TaskKind::Changeset);
        section.limited_list(
            language,
            changes.filter_map(|task| Some((&task.id, task.summary.as_ref()?))),
            |section, (task, summary)| {
                section.item(format!("{task}: {}", one_line(summary, LINE_CHARS)));
            },
        );
        let reasons = self.report.done().filter_map(|task| Some((&task.id, task.no_test_reason.as_ref()?)));
        section.limited_list(language, reasons, |section, (task, reason)| {
            let reason = one_line(reason, LINE_CHARS);
            section.item(say!(
                language,
                "{task}: no test can show it: {reason}",
                "{task}: テストでは示せません: {reason}"
            ));
        });
        section.limited_list(language, self.findings(&CriterionView::Confirmed), |section, (task, finding)| {
            let what = criterion(task, finding);
            section.item(say!(
                language,
                "{what} (the files and commands in its evidence were seen)",
                "{what}（根拠のファイルとコマンドを確認）"
            ));
        });
        section.limited_list(language, self.findings(&CriterionView::Claimed), |section, (task, finding)| {
            section.item(format!("{} ({})", criterion(task, finding), one_line(&finding.evidence, LINE_CHARS)));
        });
        // Leave out an answer that another task used as its input: it was not written for the user.
        let inputs: HashSet<_> = tasks.iter().flat_map(|task| &task.context_from).collect();
        let answers = self.report.done().filter(|task| {
            !inputs.contains(&task.id) && task.origin != TaskOrigin::Experiment && !self.report.is_review(task)
        });
        let only_reads = tasks.iter().all(|task| task.kind == TaskKind::Text);
        section.limited_list(
            language,
            answers.filter_map(|task| Some((&task.id, task.output.as_ref()?))),
            |section, (task, answer)| {
                section.item(say!(language, "{task} answers:", "{task} の回答:"));
                section.quote(&text::head(answer, if only_reads { usize::MAX } else { SECONDARY_ANSWER_CHARS }));
            },
        );
        section
    }

    /// The acceptance criteria of finished tasks whose evidence has this status.
    fn findings<'a>(&'a self, standing: &'a CriterionView) -> impl Iterator<Item = (&'a TaskView, &'a FindingView)> {
        let all = self.report.done().flat_map(|task| task.acceptance.iter().map(move |finding| (task, finding)));
        all.filter(move |(_, finding)| finding.state == *standing)
    }
}

fn criterion(task: &TaskView, finding: &FindingView) -> String {
    format!("{} {}: {}", task.id, finding.id, one_line(&finding.criterion, LINE_CHARS))
}
