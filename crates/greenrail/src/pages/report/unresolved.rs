//! The sections of a report that list what is still open: failures, unfinished tasks, and questions for the user.

use super::ReportPage;
use crate::{
    document::{Section, Style},
    pages::{LINE_CHARS, one_line, options, say, words::Words},
};
use greenrail_core::{cause::WaitKind, result::Severity};
use greenrail_types::text;
use greenrail_view::{FailureView, RunState, TaskState, TaskView, WaitView};

/// How many of the last lines of a check's output the report shows.
const DETAIL_LINES: usize = 12;
/// How many failures are shown with their output.
const FAILURES_IN_DETAIL: usize = 3;

impl ReportPage<'_> {
    pub(super) fn unresolved(&self) -> Section {
        let run = &self.report.run;
        let language = self.language;
        let mut section = self.section("Unresolved", "未解決");
        if let Some(failure) = &run.failure {
            add_failure(&mut section, language.pick("The final gate is red", "最終ゲートが不合格"), failure);
            add_output(&mut section, failure);
        }
        let in_state = |state| run.tasks.iter().filter(move |task| task.state == state);
        section.limited_list(language, in_state(TaskState::Failed).enumerate(), |section, (index, task)| {
            let id = &task.id;
            let what = say!(language, "{id} failed", "{id} が失敗");
            match &task.failure {
                Some(failure) => {
                    add_failure(section, &what, failure);
                    if index < FAILURES_IN_DETAIL {
                        add_output(section, failure);
                    }
                }
                None => section.item(Style::Bad.on(what)),
            }
            self.saved(section, task);
        });
        let setbacks = run.tasks.iter().filter_map(|task| Some((&task.id, task.setback()?)));
        section.limited_list(language, setbacks.enumerate(), |section, (index, (id, failure))| {
            add_failure(section, &say!(language, "{id} is being corrected", "{id} を修正中"), failure);
            if index < FAILURES_IN_DETAIL {
                add_output(section, failure);
            }
        });
        let is_idle = !matches!(run.state, RunState::Planning | RunState::Running);
        let unfinished = |task: &&TaskView| is_idle && !matches!(task.state, TaskState::Done | TaskState::Failed);
        section.limited_list(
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
            section.item(format!("{why}: {}", language.list(tasks.iter().map(|task| &task.id))));
        }
        let mut issues: Vec<_> =
            run.tasks.iter().flat_map(|task| task.issues.iter().map(move |issue| (&task.id, issue))).collect();
        issues.sort_by_key(|(_, issue)| issue.severity as u8);
        section.limited_list(language, issues, |section, (task, issue)| {
            let severity = match issue.severity {
                Severity::Blocking => language.pick("blocking", "致命的"),
                Severity::Major => language.pick("major", "重大"),
                Severity::Minor => language.pick("minor", "軽微"),
            };
            let issue = one_line(&issue.text, 2 * LINE_CHARS);
            section.item(say!(
                language,
                "{task} reports a {severity} issue: {issue}",
                "{task} の指摘（{severity}）: {issue}"
            ));
        });
        section
    }

    fn saved(&self, section: &mut Section, task: &TaskView) {
        if task.files_changed > 0
            && let Some(saved) = &task.saved
        {
            section.line(say!(
                self.language,
                "  Its files are saved at {saved}",
                "  ファイルは {saved} に保存されています"
            ));
        }
    }

    pub(super) fn needs_user(&self) -> Section {
        let mut section = self.section("Needs you", "ユーザー判断が必要");
        section.limited_list(self.language, &self.report.run.waiting, |section, wait| self.wait(section, wait));
        section
    }

    fn wait(&self, section: &mut Section, wait: &WaitView) {
        let language = self.language;
        let version = self.report.run.version;
        let (question, detail) = wait.question.trim().split_once('\n').unwrap_or((&wait.question, ""));
        let kind = language.wait_kind(wait.kind);
        let about = match wait.kind {
            WaitKind::Decision if wait.is_from_greenrail => wait.id.to_string(),
            WaitKind::Decision => format!("{}, {}", wait.id, language.list(&wait.tasks)),
            WaitKind::Plan | WaitKind::Delivery | WaitKind::Publish => {
                say!(language, "{kind}, version {version}", "{kind}、バージョン {version}")
            }
            _ => kind,
        };
        section.item(Style::Warning.on(format!("{about}: {}", one_line(question, 10 * LINE_CHARS))));
        section.quote(&last_lines(detail));
        options(section, language, wait, |_| "*".into());
        let decision = self.report.decisions.iter().find(|decision| decision.id == wait.id.as_str());
        if let Some(gates) =
            decision.map(|decision| language.hard_gates(&decision.hard_gates)).filter(|gates| !gates.is_empty())
        {
            section.line(say!(
                language,
                "  Only you can decide this: {gates}",
                "  ユーザーのみが判断できます: {gates}"
            ));
        }
        match wait.until {
            Some(until) if wait.is_slept_through => {
                section.line(say!(language, "  This ends by itself at {until}", "  {until} に自動で解除されます"));
            }
            Some(until) => section.line(say!(
                language,
                "  The limit ends at {until}. The run goes on only if you resume it.",
                "  制限は {until} に解除されます。続行するには再開してください。"
            )),
            None => {}
        }
    }
}

/// Adds the first line of a failure's message, which gives the reason.
fn add_failure(section: &mut Section, what: &str, failure: &FailureView) {
    let (reason, _) = failure.message.split_once('\n').unwrap_or((&failure.message, ""));
    section.item(Style::Bad.on(format!("{what} ({}): {}", failure.class, one_line(reason, 2 * LINE_CHARS))));
}

/// Adds the end of the rest of a failure's message, which holds the output of the program that failed.
fn add_output(section: &mut Section, failure: &FailureView) {
    if let Some((_, output)) = failure.message.split_once('\n') {
        section.quote(&last_lines(output));
    }
}

/// The last lines of a text, after a line with `…` if there were more.
pub(super) fn last_lines(text: &str) -> String {
    let mut lines: Vec<_> =
        text.trim_end().lines().rev().take(DETAIL_LINES + 1).map(|line| text::head(line, LINE_CHARS)).collect();
    if let Some(first) = lines.get_mut(DETAIL_LINES) {
        *first = "…".into();
    }
    lines.reverse();
    lines.join("\n")
}
