//! The "Status" section of a report: the state of the run, and a table of its tasks.

use super::ReportPage;
use crate::{
    document::{Section, Style, Text},
    pages::{
        LINE_CHARS, MAX_ENTRIES, one_line, say, short_commit,
        words::{Words, count},
    },
};
use greenrail_core::proof::ProofLevel;
use greenrail_types::{graph::TaskKind, time::Millis};
use greenrail_view::{Cost, RunState, TaskState, TaskView};
use std::collections::HashSet;

/// When a table cannot hold all tasks, it shows them in this order of states.
const DISPLAY_ORDER: [TaskState; 8] = [
    TaskState::Failed,
    TaskState::Waiting,
    TaskState::Running,
    TaskState::Checking,
    TaskState::Cancelled,
    TaskState::Blocked,
    TaskState::Pending,
    TaskState::Done,
];

impl ReportPage<'_> {
    pub(super) fn state(&self) -> Section {
        let mut section = self.section("Status", "状態");
        self.headline(&mut section);
        let goal = one_line(&self.report.run.goal, LINE_CHARS);
        section.line(say!(self.language, "Goal: {goal}", "目的: {goal}"));
        self.tasks(&mut section);
        section
    }

    /// Adds the run's state, and what that means for the user's branch.
    pub(super) fn headline(&self, section: &mut Section) {
        let run = &self.report.run;
        let language = self.language;
        let id = &run.id;
        let worked = Millis(run.worked_ms);
        let Text { text: state, style } = language.run_state(run);
        let time = match run.state {
            // Show no time for an active run: `worked` is as of the last event, which may be long ago.
            RunState::Planning | RunState::Running => String::new(),
            _ => say!(language, " ({worked} of work)", "（作業時間 {worked}）"),
        };
        section.line(style.on(format!("{id}: {state}{time}")));
        self.standing(section);
    }

    pub(super) fn standing(&self, section: &mut Section) {
        let run = &self.report.run;
        let language = self.language;
        let branch = &run.branch;
        let head = short_commit(&run.head);
        if let Some(proof) = self.report.proof_headline() {
            let style = if run.proof.level >= ProofLevel::Check { Style::Good } else { Style::Warning };
            section.line(style.on(format!("{proof}{}", language.pick(".", "。"))));
        }
        let target = run.target.as_deref().unwrap_or(language.pick("your branch", "ブランチ"));
        match run.landed.as_deref().map(short_commit) {
            _ if run.state == RunState::Undone => section.line(say!(
                language,
                "The landing on {target} was taken back. The work is still on {branch}.",
                "{target} への反映を取り消しました。変更は {branch} に残っています。"
            )),
            _ if run.merged => section.line(say!(
                language,
                "{target} already has this work, so there is nothing to land.",
                "この変更はすでに {target} に含まれているため、反映するものはありません。"
            )),
            Some(landed) if run.state == RunState::Landed => {
                section.line(say!(language, "{target} moved to {landed}.", "{target} を {landed} に進めました。"));
            }
            Some(landed) => section.line(say!(
                language,
                "{target} moved to {landed} earlier. The run is on {branch}, at {head}.",
                "{target} は {landed} まで反映済みです。実行の内容は {branch}（{head}）にあります。"
            )),
            None if run.head != run.base => section.line(say!(
                language,
                "The work is on {branch}, at {head}. It has not landed on {target}.",
                "変更は {branch}（{head}）にあります。{target} には未反映です。"
            )),
            None if run.state == RunState::Verified => {
                section.line(language.pick(
                    "No file was changed, so there is nothing to land.",
                    "ファイルの変更はなく、反映するものはありません。",
                ));
            }
            None => {}
        }
        match &run.pull_request {
            Some(url) => section.line(say!(language, "Its pull request is {url}", "プルリクエスト: {url}")),
            None if run.state == RunState::Published => {
                section.line(language.pick("The branch is pushed.", "ブランチをプッシュしました。"));
            }
            None => {}
        }
        if let Some(reason) = &run.publish_failure {
            let (reason, detail) = reason.split_once('\n').unwrap_or((reason, ""));
            let reason = one_line(reason, 10 * LINE_CHARS);
            section.line(Style::Bad.on(say!(language, "Publishing failed: {reason}", "公開に失敗しました: {reason}")));
            section.quote(&super::unresolved::last_lines(detail));
        }
        if run.state == RunState::Aborted
            && let Some(reason) = &run.abort_reason
        {
            let reason = one_line(reason, LINE_CHARS);
            section.line(say!(language, "Why: {reason}", "理由: {reason}"));
        }
        if run.dismissed {
            section.line(language.pick("You have dismissed this run.", "この実行は対応不要とされています。"));
        }
        let has_landed = run.merged || matches!(run.state, RunState::Landed | RunState::Undone);
        if run.base_moved && run.head != run.base && !has_landed {
            section.line(Style::Warning.on(say!(
                language,
                "{target} has moved since; landing replays the work on it, and checks it again.",
                "{target} が更新されています。反映時に変更を載せ直し、再検証します。"
            )));
        }
    }

    fn tasks(&self, section: &mut Section) {
        let language = self.language;
        let mut tasks: Vec<_> = self.report.run.tasks.iter().collect();
        if tasks.len() > MAX_ENTRIES {
            section.line(self.task_counts());
            tasks.sort_by_key(|task| DISPLAY_ORDER.iter().position(|state| *state == task.state));
        }
        let calls = &self.report.calls;
        let unpriced: HashSet<_> = calls.iter().filter(|call| call.cost_usd.is_none()).map(|call| &call.task).collect();
        let row = |task: &&TaskView| {
            let cost =
                Cost { usd: task.cost_usd, assumed_usd: task.assumed_usd, has_unpriced: unpriced.contains(&task.id) };
            let has_cost = cost.has_unpriced || task.cost_usd > 0.0;
            vec![
                task.id.as_str().into(),
                if task.skipped {
                    Style::Warning.on(language.pick("skipped", "スキップ"))
                } else {
                    language.task_state(task.state)
                },
                task.model.clone().unwrap_or_default().into(),
                if task.invocations > 0 { task.invocations.to_string() } else { String::new() }.into(),
                if has_cost { cost.in_language(language) } else { String::new() }.into(),
                self.result(task).into(),
            ]
        };
        let head = language.pick(
            ["task", "state", "model", "calls", "cost", "result"],
            ["タスク", "状態", "モデル", "回数", "費用", "結果"],
        );
        section.table(&head, tasks.iter().take(MAX_ENTRIES).map(row));
        section.note_omitted(language, tasks.len().saturating_sub(MAX_ENTRIES));
    }

    /// One line with the number of tasks in each state.
    fn task_counts(&self) -> String {
        let tasks = &self.report.run.tasks;
        let parts = DISPLAY_ORDER.iter().filter_map(|state| {
            let number = tasks.iter().filter(|task| task.state == *state).count();
            let state = self.language.task_state(*state).text;
            (number > 0).then(|| say!(self.language, "{number} {state}", "{state} {number}"))
        });
        let all = tasks.len();
        let parts = parts.collect::<Vec<_>>().join(self.language.pick(", ", "、"));
        say!(self.language, "{all} tasks: {parts}", "タスク {all} 件: {parts}")
    }

    /// The text for a task in the "result" column.
    fn result(&self, task: &TaskView) -> String {
        let changed = task.files_changed;
        let files = count(task.files_changed, "file");
        match (task.state, task.commit.as_deref().map(short_commit), &task.failure) {
            (TaskState::Done, Some(commit), _) => {
                say!(self.language, "{files}, {commit}", "{changed} ファイル、{commit}")
            }
            (TaskState::Done, None, _) if task.kind == TaskKind::Text => self.language.pick("an answer", "回答").into(),
            (TaskState::Done, None, _) => self.language.pick("no change", "変更なし").into(),
            (TaskState::Failed, _, Some(failure)) => failure.class.to_string(),
            _ => String::new(),
        }
    }
}
