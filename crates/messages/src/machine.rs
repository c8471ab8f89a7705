//! Words for the faults of the machine that a program's output shows, and for secrets that a suite needs.

use crate::{Describe, Wording, say};
use greenrail_core::cause::{MachineFault, Need, Output, SignOfNeed};
use greenrail_types::withheld::Withheld;

impl Describe for MachineFault {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::MissingProgram { program } => say!(
                w,
                "`{program}` is not installed; install it, or have `setup` in [workspace] install it",
                "`{program}` がインストールされていません。インストールするか、[workspace] の `setup` でインストールしてください"
            ),
            Self::RefusedWrite { path, existing } if path == existing => say!(
                w,
                "the sandbox refused a write to {path}; add it to `sandbox.writable`",
                "サンドボックスが {path} への書き込みを拒否しました。`sandbox.writable` に追加してください"
            ),
            Self::RefusedWrite { path, .. } => say!(
                w,
                "the sandbox refused a write to {path}; point the program at $TMPDIR, or add a folder that exists and \
                 holds that path to `sandbox.writable`",
                "サンドボックスが {path} への書き込みを拒否しました。$TMPDIR を使わせるか、そのパスを含む既存のフォルダーを `sandbox.writable` に追加してください"
            ),
            Self::NoPermission { path } => say!(
                w,
                "your user may not write to {path}, even outside the sandbox; change its owner or mode, and add it to \
                 `sandbox.writable`",
                "サンドボックスの外でも、このユーザーは {path} に書き込めません。所有者か権限を変更し、`sandbox.writable` に追加してください"
            ),
            Self::Withheld { secrets } => {
                let names = all_of(secrets);
                let settings = settings_for(secrets);
                say!(
                    w,
                    "it seems to need {names}, which greenrail withholds; allow that in {settings}",
                    "greenrail が渡していない {names} が必要なようです。{settings} で許可してください"
                )
            }
            Self::ReadsCheckout { path } => say!(
                w,
                "it uses {path} in your checkout, and not the workspace's files, as after `pip install -e .`; install \
                 the project into each workspace with `setup` in [workspace], or set PYTHONPATH or the like in its `env`",
                "`pip install -e .` の後のように、ワークスペースではなくチェックアウトの {path} を使っています。[workspace] の `setup` で各ワークスペースにインストールするか、その `env` で PYTHONPATH などを設定してください"
            ),
            Self::MissingPathDependency { path } => say!(
                w,
                "it depends on {path}, which is outside the repository and not beside the workspace; put it beside your \
                 checkout if it is missing there, or else depend on it by an absolute path or a version",
                "リポジトリの外の {path} に依存していますが、ワークスペースの隣にありません。チェックアウトの隣になければそこに置き、あれば絶対パスかバージョンで指定してください"
            ),
            Self::NoContainerEngine => say!(
                w,
                "it cannot reach a container engine; start Docker or Podman, and if one is running, set \
                 `sandbox.containers = true`",
                "コンテナエンジンに接続できません。Docker か Podman を起動し、起動済みなら `sandbox.containers = true` を設定してください"
            ),
            Self::ServiceDown { service, address } => {
                let service = service.as_deref().unwrap_or(w.language.pick("a service", "サービス"));
                let place = address.as_ref().map(|it| say!(w, " at {it}", "（{it}）")).unwrap_or_default();
                say!(
                    w,
                    "{service}{place} refuses connections; start it, by hand or with `setup` in [workspace]",
                    "{service}{place}に接続できません。手動で、または [workspace] の `setup` で起動してください"
                )
            }
            Self::HostUnreachable { host } => {
                let host =
                    host.as_deref().unwrap_or(w.language.pick("a registry or another host", "レジストリなどのホスト"));
                say!(
                    w,
                    "{host} cannot be reached; check the network, your proxy and the registry's address",
                    "{host} に到達できません。ネットワーク、プロキシ、レジストリのアドレスを確認してください"
                )
            }
            Self::HostRefused { host } => say!(
                w,
                "the limited network refused {host}; add it to `sandbox.hosts`, and resume with --reload-config",
                "制限されたネットワークが {host} への接続を拒否しました。`sandbox.hosts` に追加し、--reload-config を付けて再開してください"
            ),
            Self::DiskFull => say!(
                w,
                "a disk is full; free some space, for example with greenrail gc",
                "ディスクがいっぱいです。greenrail gc などで空きを作ってください"
            ),
            Self::WrongToolchain { line } => say!(
                w,
                "the project needs another version of a tool ({line}); install that version, and put it first on PATH",
                "プロジェクトには別のバージョンのツールが必要です（{line}）。インストールして PATH の先頭に置いてください"
            ),
            Self::MissingDevelopmentFile { name } => say!(
                w,
                "the system header or library {name} is missing; install the development package that has it",
                "システムのヘッダーまたはライブラリ {name} がありません。それを含む開発用パッケージをインストールしてください"
            ),
            Self::MissingSharedLibrary { name } => say!(
                w,
                "the shared library {name} is missing; install the package that has it",
                "共有ライブラリ {name} がありません。それを含むパッケージをインストールしてください"
            ),
        }
    }
}

/// Every name. A person who lets secrets through has to see them all.
pub(crate) fn all_of(secrets: &[Withheld]) -> String {
    secrets.iter().map(Withheld::to_string).collect::<Vec<_>>().join(", ")
}

/// The settings that let these through.
pub(crate) fn settings_for(secrets: &[Withheld]) -> String {
    let setting = |secret: &Withheld| match secret {
        Withheld::Variable(_) => "`workspace.pass_env`",
        Withheld::File(_) => "`sandbox.readable`",
        Withheld::Dotenv(_) => "`workspace.copy`",
    };
    let mut settings: Vec<_> = secrets.iter().map(setting).collect();
    settings.sort_unstable();
    settings.dedup();
    settings.join(", ")
}

/// A line with the diagnosis of a failure, to stand after its output. Empty if there is none.
pub(crate) fn likely_cause(output: &Output, w: Wording) -> String {
    let fault = output.fault().map(|fault| fault.describe(w));
    fault.map(|fault| say!(w, "\nThe likely cause: {fault}.", "\n考えられる原因: {fault}。")).unwrap_or_default()
}

impl Describe for Need {
    fn describe(&self, w: Wording) -> String {
        let names = all_of(&self.secrets);
        match &self.sign {
            SignOfNeed::ReadBy { path } => say!(w, "{path} needs {names}", "{path} には {names} が必要です"),
            SignOfNeed::Configured => say!(
                w,
                "the configuration of set-up or a check refers to {names}",
                "セットアップかチェックの設定が {names} を参照しています"
            ),
            SignOfNeed::FailedCheck { name } => {
                say!(w, "check `{name}` fails without {names}", "チェック `{name}` は {names} がないと失敗します")
            }
            SignOfNeed::FailedHook => {
                say!(w, "a commit hook fails without {names}", "コミットフックは {names} がないと失敗します")
            }
            SignOfNeed::FailedSetup => {
                say!(w, "set-up fails without {names}", "セットアップは {names} がないと失敗します")
            }
        }
    }
}

pub(crate) fn question(needs: &[Need], w: Wording) -> String {
    let secrets: Vec<_> = needs.iter().flat_map(|need| need.secrets.clone()).collect();
    let names = all_of(&secrets);
    let signs = needs.iter().map(|need| need.describe(w)).collect::<Vec<_>>().join("; ");
    let mut copies = String::new();
    if secrets.iter().any(|secret| matches!(secret, Withheld::Dotenv(_))) {
        copies = say!(
            w,
            " A .env file is copied into every workspace, where agents can read it too.",
            ".env ファイルはすべてのワークスペースにコピーされ、エージェントも読めます。"
        );
    }
    say!(
        w,
        "May set-up, checks and hooks have {names}?\ngreenrail withholds secrets, and it seems that {signs}. Checks run \
         code that agents have written.{copies} Answer yes, or no to go on without.",
        "セットアップ、チェック、フックに {names} を渡しますか？\ngreenrail は秘密情報を渡しませんが、{signs}。チェックはエージェントが書いたコードを実行します。{copies}渡すなら yes、渡さずに続けるなら no と答えてください。"
    )
}

/// What follows the cause when a run waits for a fault of the machine.
pub(crate) fn ways_on(w: Wording) -> String {
    say!(
        w,
        "No correction is paid for. Fix that and resume, with --reload-config if you change a setting. If it is the agent's \
         job to fix it, resume as it is.",
        "修正の呼び出しは行っていません。原因を直して再開してください（設定を変えた場合は --reload-config を付けます）。エージェントに直させる場合は、そのまま再開してください。"
    )
}
