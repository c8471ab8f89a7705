//! Words for what the tamper guard suspects. In English, each completes "the change …".

use crate::{Describe, Wording, say};
use greenrail_types::{
    snapshot::{Suspicion, SuspicionReason, TestLoss},
    text::ShortList,
};

impl Describe for SuspicionReason {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::ChangesOwnConfiguration => {
                say!(w, "changes greenrail's configuration", "greenrail の設定を変更しています")
            }
            Self::EditsCheckScript { check } => say!(
                w,
                "edits a script that the check `{check}` runs",
                "チェック `{check}` が実行するスクリプトを編集しています"
            ),
            Self::DeletesCheckScript { check } => say!(
                w,
                "deletes a script that the check `{check}` runs",
                "チェック `{check}` が実行するスクリプトを削除しています"
            ),
            Self::ChangesCheckEntry { entry, check } => say!(
                w,
                "changes `{entry}`, which the check `{check}` runs",
                "チェック `{check}` が実行する `{entry}` を変更しています"
            ),
            Self::DeletesTestFile => {
                say!(w, "deletes a test file", "テストファイルを削除しています")
            }
            Self::LosesInlineTests { loss, tests } => {
                let verb = match loss {
                    TestLoss::Emptied => w.language.pick("empties", "空に"),
                    TestLoss::Removed => w.language.pick("removes", "削除"),
                    TestLoss::Skipped => w.language.pick("skips", "スキップ"),
                };
                let first = tests.first.iter().map(|name| format!("`{name}`")).collect();
                let tests = w.language.short_list(&ShortList { first, more: tests.more });
                say!(
                    w,
                    "{verb} a test in a file that also holds code: {tests}",
                    "コードと同じファイルにあるテスト {tests} を{verb}しています"
                )
            }
            Self::LosesTests { loss, tests } => {
                let tests = w.language.short_list(tests);
                if *loss == TestLoss::Skipped {
                    say!(
                        w,
                        "skips tests that ran before: {tests}",
                        "以前は実行されていたテスト {tests} をスキップしています"
                    )
                } else {
                    say!(w, "stops tests from running: {tests}", "テスト {tests} が実行されないようにしています")
                }
            }
            Self::EditsTestsInMerge => {
                say!(w, "edits tests or their settings in a merge", "マージの中でテストまたはその設定を編集しています")
            }
            Self::RevertsMergedCommits => say!(
                w,
                "takes back what the merged commits did, with no conflict",
                "競合がないのに、マージしたコミットの変更を取り消しています"
            ),
            Self::RedWithTestsPutBack => say!(
                w,
                "edits tests or their settings, and its checks are red with those put back",
                "テストまたはその設定を編集しており、元に戻すとチェックが失敗します"
            ),
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for [Suspicion] {
    /// Paths that follow one another with the same reason share it.
    fn describe(&self, w: Wording) -> String {
        let groups = self.chunk_by(|one, next| one.reason == next.reason).map(|alike| {
            let reason = alike[0].reason.describe(w);
            let paths = w.list(alike.iter().map(|suspicion| &suspicion.path));
            say!(w, "{reason} ({paths})", "{reason}（{paths}）")
        });
        w.list(groups)
    }
}
