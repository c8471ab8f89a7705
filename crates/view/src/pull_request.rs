//! The report that a pull request or a project board carries. It leaves this machine, so it has no prompt, transcript, output or local path.

use crate::{
    cost::Cost,
    report::Report,
    run::RunView,
    run_state::{Holder, RunState},
    tasks::CriterionView,
};
use greenrail_core::{
    decisions::DecisionStep,
    run::{Run, rules},
};
use greenrail_input::summary::CommitText;
use greenrail_messages::{Describe, Language, Wording};
use greenrail_types::{
    ids::Oid,
    publication::{BodySection, PullRequestBody, Topic},
};
use std::collections::BTreeSet;

/// The report on the run branch's tip, in the run's language. It stays the same until the run has done more.
/// The caller adds the repository's template.
pub fn pull_request_body(run: &Run) -> PullRequestBody {
    let goal = run.spec().graph.goal.clone();
    let language = Language::of_run(run.config(), &goal);
    let mut view = RunView::in_language(run, Holder::Coordinator, language);
    if run.gate().has_passed() {
        view.state = RunState::Published;
    }
    let report = Report::on_tree(run, view, run.train().head_tree(), language);
    let say = |english, japanese| language.pick(english, japanese);
    let section =
        |topic, english, japanese, entries: Vec<String>| BodySection::new(topic, say(english, japanese), entries);
    let unnoticed = report.run.proof.unnoticed.iter().map(|it| format!("{}:{} {}", it.path, it.line, it.name));
    let decisions = report.automatic_decisions(Wording { language, run: run.id() });
    let changes = changes(run);
    let title = match &changes[..] {
        [only] => only.subject.clone(),
        _ => CommitText::of(&goal).subject,
    };
    let described =
        section(Topic::Change, "Changes, as agents describe them", "変更（エージェントの申告）", Vec::new());
    let parts = [
        section(Topic::Testing, "Proof", "証明", report.proof().collect()),
        section(
            Topic::Testing,
            "Read first: changed code that no test of this change notices",
            "最初に読む箇所（この変更のテストが検知しないコード）",
            unnoticed.collect(),
        ),
        BodySection { prose: prose(changes), ..described },
        BodySection { quote: Some(goal.clone()), ..section(Topic::Reason, "Goal", "目的", Vec::new()) },
        section(
            Topic::Ticket,
            "Ticket",
            "チケット",
            run.spec().options.ticket.iter().map(|it| it.url.clone()).collect(),
        ),
        section(Topic::Testing, "Verified by greenrail", "greenrail による検証", report.evidence()),
        section(
            Topic::Other,
            "Claimed by agents, not verified",
            "エージェントの申告（未検証）",
            report.claims().collect(),
        ),
        section(Topic::Other, "Decided automatically", "自動で行った判断", decisions.collect()),
        section(Topic::Other, "Cost", "費用", vec![report.cost()]),
    ];
    PullRequestBody { title, parts: parts.into_iter().filter(|part| !part.is_empty()).collect(), template: None }
}

/// For each commit, its subject and the agent's whole summary, or else the commit's body.
fn changes(run: &Run) -> Vec<CommitText> {
    let tasks = run.tasks().with_ids(run.train().merged_tasks()).filter(|task| task.commit.is_some());
    let texts = tasks.map(|task| {
        let text = rules::commit_text(run, task);
        CommitText { body: task.attempt.summary().map_or(text.body, str::to_owned), subject: text.subject }
    });
    texts.collect()
}

fn prose(changes: Vec<CommitText>) -> Vec<String> {
    let is_alone = changes.len() == 1;
    let paragraphs = changes.into_iter().map(|CommitText { subject, body }| match body.trim_end_matches('.') {
        "" => subject,
        words if is_alone || words.starts_with(&subject) => body,
        _ => format!("**{subject}**\n\n{body}"),
    });
    paragraphs.collect()
}

impl Report {
    fn pick(&self, english: &'static str, japanese: &'static str) -> &'static str {
        self.language.pick(english, japanese)
    }

    fn proof(&self) -> impl Iterator<Item = String> {
        let proof = &self.run.proof;
        let names = proof.tests.iter().map(ToString::to_string).chain(proof.checks.iter().cloned());
        let lead = self.pick("Red, then green", "失敗から合格へ");
        let names = (!proof.tests.is_empty() || !proof.checks.is_empty())
            .then(|| format!("{lead}: {}", self.language.list(names)));
        self.proof_headline().into_iter().chain(names)
    }

    fn claims(&self) -> impl Iterator<Item = String> {
        let lead = self.pick("why no test can show it", "テストで示せない理由");
        let reasons =
            self.done().filter_map(move |task| Some(format!("{}, {lead}: {}", task.id, task.no_test_reason.as_ref()?)));
        self.criteria(&CriterionView::Confirmed).chain(self.criteria(&CriterionView::Claimed)).chain(reasons)
    }

    /// What weakens the evidence comes first, so that it is never what is cut for size.
    fn evidence(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.run.checked {
            lines.push(
                self.pick("Unchecked: no check covers some of the changes.", "チェックなしの変更があります。").into(),
            );
        }
        if self.run.partial {
            lines.push(self.pick("Partial: some tasks were skipped.", "一部のタスクはスキップされました。").into());
        }
        let mut judgments = self.valid_judgments();
        judgments.sort_by_key(|judgment| !judgment.tamper_guard);
        let guarded = judgments.iter().filter(|judgment| judgment.tamper_guard).count();
        let mut judged = judgments.into_iter().map(|judgment| {
            let task = &judgment.task;
            let model = judgment.model.as_deref().unwrap_or_default();
            let what = if judgment.tamper_guard {
                self.pick("its edits to tests or checks", "テストまたはチェックの変更")
            } else {
                &judgment.criterion
            };
            format!("{task}: {} {model}: {what}", self.pick("passed by the model", "合格と判定したモデル"))
        });
        lines.extend(judged.by_ref().take(guarded));
        let head = Oid::shorten(&self.run.head);
        lines.extend(self.verified_by.iter().map(|check| {
            let is_flaky = self.checks.iter().any(|run| run.flaky && run.command == check.command);
            let flaky = if is_flaky { self.pick(" (flaky)", "（不安定）") } else { "" };
            format!("{} {}: {}{flaky}", self.pick("Check passed on", "チェック合格"), head, check.name)
        }));
        lines.into_iter().chain(judged).collect()
    }

    fn criteria<'a>(&'a self, state: &'a CriterionView) -> impl Iterator<Item = String> {
        let findings = self.done().flat_map(|task| &task.acceptance).filter(move |it| it.state == *state);
        let label = match state {
            CriterionView::Confirmed => self.pick("files and commands seen", "ファイルとコマンドを確認"),
            _ => self.pick("evidence", "根拠"),
        };
        findings.map(move |finding| format!("{} ({label}: {})", finding.criterion, finding.evidence))
    }

    fn automatic_decisions(&self, wording: Wording) -> impl Iterator<Item = String> {
        self.decisions.iter().filter_map(move |decision| {
            let step = decision.step.filter(|step| *step != DecisionStep::User)?.describe(wording);
            Some(format!("{}: {} → {} ({step})", decision.task, decision.question, decision.answer.as_ref()?))
        })
    }

    fn cost(&self) -> String {
        let run = &self.run;
        let mut facts = vec![Cost { has_unpriced: false, ..Cost::of_run(run) }.in_language(self.language)];
        if run.subscription_usd > 0.0 {
            facts.push(self.pick("in part an estimate", "一部は概算").into());
        }
        if run.unpriced_calls > 0 {
            facts.push(format!(
                "{}: {}",
                self.pick("unpriced calls besides", "価格未設定の呼び出し"),
                run.unpriced_calls
            ));
        }
        let models: BTreeSet<_> = self.calls.iter().map(|call| call.model.as_str()).collect();
        facts.push(format!("{}: {}", self.pick("calls", "呼び出し"), self.calls.len()));
        facts.push(format!("{}: {}", self.pick("tokens", "トークン"), run.tokens.total()));
        facts.push(format!("{}: {}", self.pick("models", "モデル"), self.language.list(models)));
        facts.join("; ")
    }
}
