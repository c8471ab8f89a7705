//! What is unresolved, and what needs the user.

use super::Page;
use crate::{
    document::{Section, Style},
    pages::{LINE_CHARS, clipped, options, say},
};
use greenrail_core::{
    failure::Failure,
    result::Severity,
    run::{Wait, WaitKind},
    view::{RunState, TaskState, TaskView},
};
use greenrail_types::text;

/// How much of the end of a check's output stands in the report, and for how many failures.
const DETAIL_LINES: usize = 12;
const FAILURES_IN_DETAIL: usize = 3;

impl Page<'_> {
    pub(super) fn unresolved(&self) -> Section {
        let run = &self.report.run;
        let language = self.language;
        let mut section = self.section("Unresolved", "未解決");
        if let Some(failure) = &run.failure {
            explain(&mut section, language.pick("The final gate is red", "最終ゲートが不合格"), failure, true);
        }
        let in_state = |state| run.tasks.iter().filter(move |task| task.state == state);
        section.bounded(language, in_state(TaskState::Failed).enumerate(), |section, (index, task)| {
            let id = &task.id;
            let what = say!(language, "{id} failed", "{id} が失敗");
            match &task.failure {
                Some(failure) => explain(section, &what, failure, index < FAILURES_IN_DETAIL),
                None => section.item(Style::Bad.on(what)),
            }
            self.saved(section, task);
        });
        let is_at_rest = !matches!(run.state, RunState::Planning | RunState::Running);
        let unfinished = |task: &&TaskView| is_at_rest && !matches!(task.state, TaskState::Done | TaskState::Failed);
        section.bounded(
            language,
            run.tasks.iter().filter(unfinished).filter(|task| task.files_changed > 0),
            |section, task| {
                let id = &task.id;
                section.item(say!(language, "{id} is unfinished", "{id} は未完了"));
                self.saved(section, task);
            },
        );
        let left_out = [
            (
                language.pick("Blocked by a task that failed", "失敗したタスクに依存するため未実行"),
                in_state(TaskState::Blocked).collect::<Vec<_>>(),
            ),
            (language.pick("Skipped", "スキップ"), run.tasks.iter().filter(|task| task.skipped).collect()),
            (language.pick("Cancelled", "中止"), in_state(TaskState::Cancelled).filter(|task| !task.skipped).collect()),
        ];
        for (why, tasks) in left_out.into_iter().filter(|(_, tasks)| !tasks.is_empty()) {
            section.item(format!("{why}: {}", text::list(tasks.iter().map(|task| &task.id))));
        }
        let mut issues: Vec<_> =
            run.tasks.iter().flat_map(|task| task.issues.iter().map(move |issue| (&task.id, issue))).collect();
        issues.sort_by_key(|(_, issue)| issue.severity as u8);
        section.bounded(language, issues, |section, (task, issue)| {
            let severity = match issue.severity {
                Severity::Blocking => language.pick("blocking", "致命的"),
                Severity::Major => language.pick("major", "重大"),
                Severity::Minor => language.pick("minor", "軽微"),
            };
            let issue = clipped(&issue.text, 2 * LINE_CHARS);
            section.item(say!(
                language,
                "{task} reports a {severity} issue: {issue}",
                "{task} の指摘（{severity}）: {issue}"
            ));
        });
        section
    }

    fn saved(&self, section: &mut Section, task: &TaskView) {
        if let Some(saved) = task.saved.as_ref().filter(|_| task.files_changed > 0) {
            section.line(say!(
                self.language,
                "  Its files are saved at {saved}",
                "  ファイルは {saved} に保存されています"
            ));
        }
    }

    pub(super) fn needs_user(&self) -> Section {
        let mut section = self.section("Needs you", "ユーザー判断が必要");
        section.bounded(self.language, &self.report.run.waiting, |section, wait| self.wait(section, wait));
        section
    }

    fn wait(&self, section: &mut Section, wait: &Wait) {
        let language = self.language;
        let version = self.report.run.version;
        let (question, detail) = wait.question.trim().split_once('\n').unwrap_or((&wait.question, ""));
        let about = match wait.kind {
            WaitKind::Decision => format!("{}, {}", wait.id, text::list(&wait.tasks)),
            WaitKind::Plan | WaitKind::Delivery | WaitKind::Publish => format!("{}, version {version}", wait.kind),
            kind => kind.to_string(),
        };
        section.item(Style::Warning.on(format!("{about}: {}", clipped(question, 10 * LINE_CHARS))));
        section.quote(&last_lines(detail));
        options(section, language, wait, |_| "*".into());
        let decision = self.report.decisions.iter().find(|decision| decision.id == wait.id.as_str());
        if let Some(gates) = decision.map(|decision| text::list(&decision.hard_gates)).filter(|gates| !gates.is_empty())
        {
            section.line(say!(
                language,
                "  Only you can decide this: {gates}",
                "  ユーザーのみが判断できます: {gates}"
            ));
        }
        if let Some(until) = wait.until {
            section.line(say!(language, "  This ends by itself at {until}", "  {until} に自動で解除されます"));
        }
    }
}

fn explain(section: &mut Section, what: &str, failure: &Failure, in_detail: bool) {
    let (reason, detail) = failure.message.split_once('\n').unwrap_or((&failure.message, ""));
    section.item(Style::Bad.on(format!("{what} ({}): {}", failure.class, clipped(reason, 2 * LINE_CHARS))));
    if in_detail {
        section.quote(&last_lines(detail));
    }
}

pub(super) fn last_lines(text: &str) -> String {
    let mut lines: Vec<_> =
        text.trim_end().lines().rev().take(DETAIL_LINES + 1).map(|line| text::head(line, LINE_CHARS)).collect();
    if let Some(first) = lines.get_mut(DETAIL_LINES) {
        *first = "…".into();
    }
    lines.reverse();
    lines.join("\n")
}
