//! Words for what the tamper guard suspects. In English, each completes "the change …".

use crate::{Describe, Wording, say};
use greenrail_types::snapshot::{Suspicion, SuspicionReason};

impl Describe for SuspicionReason {
    fn describe(&self, w: Wording) -> String {
        match self {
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
