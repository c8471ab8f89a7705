//! Words for what proves a change, for why nothing does, and for the questions about a suite.

use crate::{Describe, Language, Wording, say};
use greenrail_core::{
    cause::SuiteQuestion,
    proof::{NoProof, ProofLevel},
};

/// The first thing that a report says. `tests` is how many prove the work, and `is_checked` whether checks have passed.
pub fn proof_headline(language: Language, level: ProofLevel, tests: usize, is_checked: bool) -> String {
    match level {
        ProofLevel::Tests if tests == 1 => {
            say!(language, "Proven by 1 test that failed before", "変更前に失敗していた 1 件のテストで証明済み")
        }
        ProofLevel::Tests => {
            say!(
                language,
                "Proven by {tests} tests that failed before",
                "変更前に失敗していた {tests} 件のテストで証明済み"
            )
        }
        ProofLevel::Check => {
            say!(language, "Proven by a check that failed before", "変更前に失敗していたチェックで証明済み")
        }
        ProofLevel::Review => say!(language, "Reviewed, not proven", "レビュー済み（証明はなし）"),
        ProofLevel::None if is_checked => say!(
            language,
            "Checks pass; nothing shows that the goal was met",
            "チェックは合格しましたが、目的の達成を示すものはありません"
        ),
        ProofLevel::None => say!(language, "Nothing shows that the goal was met", "目的の達成を示すものはありません"),
    }
}

impl Describe for NoProof {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::NoTest => say!(
                w,
                "the checks run no test that it adds, edits or fixes",
                "この変更が追加、編集、修正したテストをチェックは実行していません"
            ),
            Self::PassWithoutChange => say!(
                w,
                "its tests pass without the rest of the change too",
                "この変更のテストは、残りの変更がなくても合格します"
            ),
            Self::AssertNothing { tests } => {
                let tests = w.language.short_list(tests);
                say!(w, "these tests assert nothing: {tests}", "次のテストにはアサーションがありません: {tests}")
            }
            Self::NoticeNothing { tests, functions } => {
                let tests = w.language.short_list(tests);
                let functions = w.language.short_list(functions);
                say!(
                    w,
                    "with {functions} made to return at once, these tests still pass: {tests}",
                    "{functions} を何もせずに戻るようにしても、次のテストは合格します: {tests}"
                )
            }
        }
    }
}

impl Describe for SuiteQuestion {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::OldFailures { tests } => {
                let tests = w.list(tests);
                say!(
                    w,
                    "These tests failed before any change, and still do: {tests}. Does the goal include fixing them? \
                     With yes, the agent has to. With no, they may fail, in later runs too.",
                    "次のテストは変更前から失敗しており、今も失敗します: {tests}。これらの修正は目的に含まれますか？ yes ならエージェントが修正します。no なら、今後の実行でも失敗を許容します。"
                )
            }
            Self::NoTests { checks } => {
                let checks = w.list(checks.iter().map(|name| format!("`{name}`")));
                say!(
                    w,
                    "No test is found by {checks}, with or without the change, so nothing checks it. Go on without \
                     tests? With yes, later runs do too. With no, the agent has to add some.",
                    "{checks} は変更の有無にかかわらずテストを見つけられず、変更を検査するものがありません。テストなしで続行しますか？ yes なら今後の実行も同様です。no ならエージェントがテストを追加します。"
                )
            }
        }
    }
}
