//! The sections of a report that list decisions: those that greenrail made itself, and the user's answers and
//! approvals.

use super::ReportPage;
use crate::{
    document::Section,
    pages::{LINE_CHARS, one_line, say, words::Words},
};
use greenrail_core::{approval::Approval, decisions::DecisionStep};
use greenrail_types::time::Timestamp;
use greenrail_view::DecisionView;

impl ReportPage<'_> {
    pub(super) fn decisions(&self) -> Section {
        let mut section = self.section("Decided automatically", "自動判断");
        let decisions = self.report.decisions.iter();
        let automatic = decisions
            .filter_map(|decision| Some((decision, decision.step.filter(|step| *step != DecisionStep::User)?)));
        section.limited_list(self.language, automatic, |section, (decision, step)| {
            self.decision(section, decision, &self.language.step(step));
        });
        section
    }

    /// Unlike the other lists, this one is never shortened: the user must see everything that was said in their name.
    pub(super) fn answers_and_approvals(&self) -> Section {
        let language = self.language;
        let mut section = self.section("Answers and approvals", "回答と承認");
        for decision in self.report.decisions.iter().filter(|decision| decision.step == Some(DecisionStep::User)) {
            let mut how = language.front_end(decision.via).to_owned();
            if !decision.hard_gates.is_empty() {
                let gates = language.hard_gates(&decision.hard_gates);
                how += &say!(language, "; hard gate: {gates}", "、ハードゲート: {gates}");
            }
            self.decision(&mut section, decision, &how);
        }
        for given in &self.report.approvals {
            let what = match given.approval {
                Approval::Plan => language.pick("The plan", "計画"),
                Approval::Delivery => language.pick("The delivery", "成果物"),
                Approval::Publication => language.pick("The publication", "公開"),
            };
            let when = Timestamp(given.at_ms);
            let how = language.front_end(given.via);
            section.item(say!(language, "{what} was approved at {when} ({how})", "{what}を {when} に承認（{how}）"));
        }
        section
    }

    fn decision(&self, section: &mut Section, decision: &DecisionView, how: &str) {
        section.item(format!("{}, {}: {}", decision.id, decision.task, one_line(&decision.question, LINE_CHARS)));
        let answer = one_line(decision.answer.as_deref().unwrap_or_default(), LINE_CHARS);
        section.line(say!(self.language, "  → {answer} ({how})", "  → {answer}（{how}）"));
    }
}
