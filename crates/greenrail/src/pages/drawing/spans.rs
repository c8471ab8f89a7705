//! Turns a run's calls and checks into spans of time, for the timeline, the list of logs and the Chrome trace.

use crate::pages::{Language, say};
use greenrail_core::cause::CheckEnd;
use greenrail_types::text;
use greenrail_view::{Activity, ActivityKind, CallView, CheckPurpose, CheckView, Cost, Report, StoppedCheckView};
use std::slice;

pub(crate) struct Span<'a> {
    pub job: u32,
    /// `call` for a task's agent, `aide` for a planner or a judge, or `check`. It is also a CSS class, and the category
    /// in a Chrome trace.
    pub kind: &'static str,
    /// The label of the timeline's row: the task for a call, and the purpose for a check.
    pub track: &'a str,
    pub tasks: &'a [String],
    pub name: String,
    /// How the job ended, and what it cost.
    pub outcome: String,
    pub state: SpanState,
    pub start_ms: u64,
    pub end_ms: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SpanState {
    Running,
    Finished,
    /// It was ended from outside, and so has no verdict.
    Stopped,
    Failed,
}

impl Span<'_> {
    pub(crate) fn is_check(&self) -> bool {
        self.kind == "check"
    }

    pub(crate) fn took_ms(&self) -> u64 {
        self.end_ms.saturating_sub(self.start_ms)
    }
}

/// The spans of a run, by their start. A job that is still running lasts until `now_ms`, or without that until the last
/// recorded time.
pub(crate) fn spans<'a>(report: &'a Report, active: &'a [Activity], now_ms: Option<u64>) -> Vec<Span<'a>> {
    let language = report.language;
    let checking = active.iter().filter(|job| matches!(job.kind, ActivityKind::Check | ActivityKind::Hooks));
    let mut spans: Vec<_> = report.calls.iter().map(|view| call(view, language)).collect();
    spans.extend(report.checks.iter().map(|view| check(view, language)));
    spans.extend(report.stopped_checks.iter().map(|view| stopped_check(view, language)));
    spans.extend(checking.map(open_check));
    let end = spans.iter().map(|span| span.end_ms).chain(now_ms).max().unwrap_or(0);
    for span in spans.iter_mut().filter(|span| span.state == SpanState::Running) {
        span.end_ms = end;
    }
    spans.sort_by_key(|span| (span.start_ms, span.job));
    spans
}

fn call(call: &CallView, language: Language) -> Span<'_> {
    let cost = Cost::of_call(call).in_language(language);
    let (state, end) = match call.failure {
        _ if call.ended_ms.is_none() => (SpanState::Running, language.pick("under way", "実行中").to_owned()),
        _ if call.stopped => (SpanState::Stopped, language.pick("stopped", "停止").to_owned()),
        Some(class) => (SpanState::Failed, class.to_string()),
        None => (SpanState::Finished, language.pick("finished", "終了").to_owned()),
    };
    let CallView { role, model, .. } = call;
    Span {
        job: call.job,
        kind: if call.is_internal { "aide" } else { "call" },
        track: &call.task,
        tasks: slice::from_ref(&call.task),
        name: say!(language, "{role} on {model}", "{role}（{model}）"),
        outcome: format!("{end}, {cost}"),
        state,
        start_ms: call.started_ms,
        end_ms: call.ended_ms.unwrap_or(call.started_ms),
    }
}

fn track(purpose: CheckPurpose, language: Language) -> &'static str {
    match purpose {
        CheckPurpose::Base => language.pick("Base", "ベース"),
        CheckPurpose::Car => language.pick("Cars", "マージ候補"),
        CheckPurpose::TamperGuard => language.pick("Tamper guard", "改ざんガード"),
        CheckPurpose::Gate => language.pick("Final gate", "最終ゲート"),
        CheckPurpose::Repeat => language.pick("Repeats", "繰り返し"),
    }
}

/// Adds the tasks that were ahead in the merge train, because their changes may be why a check failed or was stopped.
fn outcome(words: &str, behind: &[String], language: Language) -> String {
    let ahead = language.list(behind);
    if behind.is_empty() {
        words.into()
    } else {
        say!(language, "{words} behind {ahead}", "{words}（先行: {ahead}）")
    }
}

fn check(check: &CheckView, language: Language) -> Span<'_> {
    let end = match check.end {
        CheckEnd::Passed if check.flaky => language.pick("passed, flaky", "合格（不安定）"),
        CheckEnd::Passed if check.remembered => language.pick("passed in an earlier run", "以前の実行で合格"),
        CheckEnd::Passed => language.pick("passed", "合格"),
        CheckEnd::Failed => language.pick("failed", "失敗"),
        CheckEnd::TimedOut => language.pick("timed out", "タイムアウト"),
        CheckEnd::CannotStart => language.pick("could not start", "起動できず"),
        CheckEnd::SetupFailed => language.pick("its set-up failed", "セットアップが失敗"),
    };
    Span {
        job: check.job,
        kind: "check",
        track: track(check.purpose, language),
        tasks: &check.tasks,
        name: format!("{} {}", language.pick("check", "チェック"), text::headline(&check.name, 80)),
        outcome: outcome(end, &check.behind, language),
        state: if check.end == CheckEnd::Passed { SpanState::Finished } else { SpanState::Failed },
        start_ms: check.ended_ms.saturating_sub(check.took_ms),
        end_ms: check.ended_ms,
    }
}

fn stopped_check(check: &StoppedCheckView, language: Language) -> Span<'_> {
    Span {
        job: check.job,
        kind: "check",
        track: track(check.purpose, language),
        tasks: &check.tasks,
        name: format!("{} {}", language.pick("stopped check", "停止したチェック"), text::headline(&check.name, 80)),
        outcome: outcome(language.pick("stopped with no verdict", "停止、判定なし"), &check.behind, language),
        state: SpanState::Stopped,
        start_ms: check.started_ms,
        end_ms: check.ended_ms,
    }
}

fn open_check(job: &Activity) -> Span<'_> {
    Span {
        job: job.job,
        kind: "check",
        track: if job.tasks.is_empty() { "Run branch" } else { "Cars" },
        tasks: &job.tasks,
        name: text::headline(&job.title, 100),
        outcome: "under way".into(),
        state: SpanState::Running,
        start_ms: job.started_ms,
        end_ms: job.started_ms,
    }
}

/// Splits spans into the rows of a timeline. Each track gets as many lanes as it needs so that no spans in a lane
/// overlap, and the lanes of checks come last. The spans must be sorted by their start.
pub(crate) fn lanes<'a, 'b>(spans: impl IntoIterator<Item = &'a Span<'b>>) -> Vec<Vec<&'a Span<'b>>> {
    let mut tracks = Vec::<Vec<Vec<&Span>>>::new();
    let mut index = std::collections::HashMap::new();
    for span in spans {
        let at = *index.entry(span.track).or_insert(tracks.len());
        tracks.resize_with(tracks.len().max(at + 1), Vec::new);
        match tracks[at].iter_mut().find(|lane| lane.last().is_some_and(|last| last.end_ms <= span.start_ms)) {
            Some(lane) => lane.push(span),
            None => tracks[at].push(vec![span]),
        }
    }
    let mut lanes: Vec<_> = tracks.into_iter().flatten().collect();
    lanes.sort_by_key(|lane| lane.first().is_some_and(|span| span.is_check()));
    lanes
}
