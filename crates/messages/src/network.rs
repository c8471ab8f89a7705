//! The words for the limit on a run's network.

use crate::{Describe, Wording, say};
use greenrail_core::cause::NetworkObstacle;

impl Describe for NetworkObstacle {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::SandboxOff => say!(w, "the sandbox is off", "サンドボックスが無効です"),
            Self::NoNamespaces => say!(w, "the sandbox has no namespaces here", "ここでは名前空間を使えません"),
            Self::ContainerEngine => say!(
                w,
                "calls may use a container engine (`sandbox.containers`)",
                "呼び出しがコンテナエンジンを使えます（`sandbox.containers`）"
            ),
        }
    }
}

pub(crate) fn question(obstacle: NetworkObstacle, backlog: usize, w: Wording) -> String {
    let obstacle = obstacle.describe(w);
    let runs = match backlog {
        0 => say!(w, "this run", "この実行"),
        _ => say!(w, "this run and the rest of its backlog ({backlog} more)", "この実行と残りの {backlog} 件"),
    };
    say!(
        w,
        "May {runs} use the whole network? It cannot be limited, because {obstacle}.\n\
         A ticket or a review can tell an agent to send your code elsewhere, so read it first. No aborts the run. To \
         never be asked, set `sandbox.network = \"open\"`.",
        "{runs}でネットワーク全体の使用を許可しますか？{obstacle}ので、制限できません。\n\
         チケットやレビューには、コードを外部へ送らせる指示が含まれることがあります。先に内容を確認してください。\
         「いいえ」の場合は実行を中止します。今後確認しないようにするには `sandbox.network = \"open\"` を設定してください。"
    )
}
