//! Words for a run's warnings.

use crate::{Describe, Wording, advice_for_suspended, say};
use greenrail_core::cause::{NewTasksProblem, NoticeFailure, Warning};
use greenrail_types::text;

impl Describe for Warning {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::UncommittedChanges { paths } => {
                let paths = w.language.short_list(paths);
                say!(
                    w,
                    "uncommitted changes stay out of the run ({paths}); --include-dirty shows them to the agents",
                    "未コミットの変更（{paths}）はこの実行に含まれません。エージェントに見せるには --include-dirty を指定してください"
                )
            }
            Self::TicketClosed { url } => {
                say!(w, "{url} is closed", "{url} はクローズされています")
            }
            Self::UntrustedSettings { file, keys } => {
                let keys = w.language.short_list(keys);
                say!(
                    w,
                    "{file}: left out until you trust them: {keys}; see and accept them with greenrail trust",
                    "{file}: 次の設定は信頼されるまで使われません: {keys}。greenrail trust で確認して承認してください"
                )
            }
            Self::UntrustedRole { role } => {
                say!(
                    w,
                    "the repository's role {role} brings extensions, MCP servers or tiers of its own, which are \
                     left out until greenrail trust",
                    "リポジトリの役割 {role} が持つ独自の拡張、MCP サーバー、ティアは、greenrail trust で承認するまで使われません"
                )
            }
            Self::MisnamedConfigFile { name, expected } => {
                say!(
                    w,
                    "{name} is not read; settings belong in {expected}, as TOML",
                    "{name} は読み込まれません。設定は TOML 形式で {expected} に書いてください"
                )
            }
            Self::UsageOnlyAtEnd { agent } => {
                say!(
                    w,
                    "{agent} reports its usage only when a call ends, so one call can go past the cap",
                    "{agent} は呼び出しの終了時にしか使用量を報告しないため、1 回の呼び出しで上限を超えることがあります"
                )
            }
            Self::AssumedPrice { agent, output, .. } if output.is_zero() => say!(
                w,
                "a model of {agent} has no price and is served on this machine, so it counts as free; if it is billed, give it a `price`",
                "{agent} に価格が未設定のモデルがあり、このマシン上で動作するため無料とみなします。課金される場合は `price` を設定してください"
            ),
            Self::AssumedPrice { agent, input, output } => say!(
                w,
                "a model of {agent} has no price, so {input} for a million input tokens and {output} for output is assumed; give it a `price`",
                "{agent} に価格が未設定のモデルがあるため、100 万トークンあたり入力 {input}、出力 {output} と仮定します。`price` を設定してください"
            ),
            Self::NoSandbox { lack } => {
                let lack = lack.describe(w);
                say!(
                    w,
                    "agents and checks run without a sandbox: {lack}",
                    "エージェントとチェックはサンドボックスなしで実行されます: {lack}"
                )
            }
            Self::FewOpenFiles { limit, calls, checks, asked_calls, asked_checks } => {
                say!(
                    w,
                    "only {limit} files may be open, so the calls and checks at once are {calls} and {checks}, \
                     not {asked_calls} and {asked_checks}; for more, raise `ulimit -n`",
                    "開けるファイルが {limit} 個までのため、同時に行う呼び出しを {asked_calls} から {calls} に、チェックを {asked_checks} から {checks} にしました。増やすには `ulimit -n` を引き上げてください"
                )
            }
            Self::HolderSuspended { pid } => {
                let run = w.run;
                let advice = advice_for_suspended(w.language, *pid);
                say!(
                    w,
                    "the process that holds {run} (pid {pid}) is suspended; {advice}",
                    "{run} を担当するプロセス（pid {pid}）は一時停止しています。{advice}"
                )
            }
            Self::UnverifiedCommits { branch, tip } => {
                let tip = tip.short();
                say!(
                    w,
                    "you have moved {branch} to {tip}, which is not verified yet; land, publish and resume put \
                     it through the final gate",
                    "{branch} が手動で {tip} に動かされており、まだ検証されていません。land、publish、resume のいずれかで最終ゲートにかけられます"
                )
            }
            Self::NoticeNotSent { failure } => {
                let failure = failure.describe(w);
                say!(w, "notices: {failure}", "通知: {failure}")
            }
            Self::PaneNotOpened { failure } => {
                let failure = failure.describe(w);
                say!(
                    w,
                    "panes: {failure}. The run is not affected; fix that, or take `host` out of [run]",
                    "ペイン: {failure}。実行には影響しません。原因を取り除くか、[run] から `host` を削除してください"
                )
            }
            Self::RedOnBase { check } => {
                say!(
                    w,
                    "check `{check}` is red on the base, before any change",
                    "チェック `{check}` は変更前のベースで既に不合格です"
                )
            }
            Self::FaultOnBase { check, fault } => {
                let fault = fault.describe(w);
                say!(
                    w,
                    "Why `{check}` seems to fail on the base: {fault}.",
                    "`{check}` がベースで失敗する理由と思われるもの: {fault}。"
                )
            }
            Self::HostRefused { host } => say!(
                w,
                "The limited network refused {host}. If the work needs it, add it to `sandbox.hosts`, and resume with \
                 --reload-config.",
                "制限されたネットワークが {host} への接続を拒否しました。必要であれば `sandbox.hosts` に追加し、\
                 --reload-config を付けて再開してください。"
            ),
            Self::RunsWithout { secrets } => {
                let names = crate::machine::all_of(secrets);
                say!(
                    w,
                    "The checks run without {names}, as you answered, so tests that need that may skip or fail. To be \
                     asked again in later runs, see greenrail memory.",
                    "回答に従い、チェックは {names} なしで実行されます。それを必要とするテストはスキップされるか失敗します。今後の実行で再び尋ねるには greenrail memory を参照してください。"
                )
            }
            Self::CheckLeftOut { check, could_run, end, is_suite } => {
                let mut end = end.as_ref().map(|end| format!(" ({})", end.describe(w))).unwrap_or_default();
                if *is_suite {
                    end += &say!(
                        w,
                        "; it counts again if the work changes the code that it tests",
                        "。その対象のコードが変更された場合は除外しません"
                    );
                }
                if *could_run {
                    say!(
                        w,
                        "check `{check}` is left out: it is red on the base, before any change{end}",
                        "チェック `{check}` は変更前のベースで既に不合格のため、除外します{end}"
                    )
                } else {
                    say!(
                        w,
                        "check `{check}` is left out: it cannot run here{end}",
                        "チェック `{check}` はこの環境で実行できないため、除外します{end}"
                    )
                }
            }
            Self::SetupLeftOut { command } => say!(
                w,
                "the inferred set-up `{command}` is left out, since its program is not installed; once it is, \
                 resume with --reload-config",
                "推定したセットアップ `{command}` は、プログラムが未インストールのため除外します。インストール後に --reload-config を付けて再開してください"
            ),
            Self::Flaky { check } => say!(
                w,
                "check `{check}` is flaky: it failed and then passed on the same tree",
                "チェック `{check}` は不安定です。同じツリーで失敗した後に合格しました"
            ),
            Self::KnownFailures { check, tests } => {
                let tests = w.language.short_list(tests);
                say!(
                    w,
                    "check `{check}` counts as passed though these tests fail, as they did before: {tests}",
                    "チェック `{check}` は合格として扱いますが、次のテストは変更前と同様に失敗します: {tests}"
                )
            }
            Self::NoTests { check } => say!(
                w,
                "check `{check}` finds no test, so it shows little about the work",
                "チェック `{check}` はテストを見つけられないため、変更をほとんど検査していません"
            ),
            Self::TeardownFailed { end } => {
                let end = end.describe(w);
                say!(
                    w,
                    "the teardown failed ({end}), so something may still be running; greenrail logs shows its output",
                    "teardown が失敗したため ({end})、何かが動いたままの可能性があります。出力は greenrail logs で確認できます"
                )
            }
            Self::ProjectedCostOverCap { cost, cap } => say!(
                w,
                "the projected cost, {cost}, is over the cap of {cap}; --max-cost raises that",
                "見込み費用 {cost} が上限 {cap} を超えています。--max-cost で引き上げられます"
            ),
            Self::CapBuysUnderTwoAttempts { cap, needed } => say!(
                w,
                "the cap of {cap} buys fewer than two attempts, which may need {needed}; --max-cost raises it",
                "上限 {cap} では 2 回の試行に足りません（約 {needed} が必要）。--max-cost で引き上げられます"
            ),
            Self::ProjectedTokensOverCap { tokens, cap } => say!(
                w,
                "the projected {tokens} tokens are over the cap of {cap}; --max-tokens raises that",
                "見込みの {tokens} トークンが上限 {cap} を超えています。--max-tokens で引き上げられます"
            ),
            Self::PlannerFailed { failure } => {
                let why = failure.as_ref().map(|failure| text::headline(&failure.describe(w), 200)).unwrap_or_default();
                say!(
                    w,
                    "the planner gave no valid plan, so the rules planner took over ({why})",
                    "プランナーが有効な計画を返さなかったため、rules プランナーが引き継ぎました（{why}）"
                )
            }
            Self::NewTasksLeftOut { task, problem } => {
                let why = problem.describe(w);
                say!(
                    w,
                    "the new tasks that {task} proposed were left out: {why}",
                    "{task} が提案した新しいタスクは採用しませんでした: {why}"
                )
            }
            Self::SuspicionsPassed { task, suspicions } => {
                let who = task.as_ref().map_or(w.language.pick("the run", "この実行"), |task| task.as_str());
                let what = suspicions.describe(w);
                say!(
                    w,
                    "{who} {what}. A reviewer passed that; have a look yourself",
                    "{who} は{what}。レビュアーは合格としましたが、ご自身でも確認してください"
                )
            }
            Self::CheckedUnfinished { task, limit } => {
                let limit = limit.describe(w);
                say!(
                    w,
                    "{task} did not finish by itself ({limit}), so its checks were run on what it left",
                    "{task} は自力で終了しなかったため（{limit}）、残されたファイルでチェックを実行しました"
                )
            }
            Self::FilesLeftOut { task, files } => {
                let mut kinds = Vec::new();
                if !files.litter.first.is_empty() {
                    let paths = w.language.short_list(&files.litter);
                    kinds.push(say!(w, "litter ({paths})", "不要ファイル（{paths}）"));
                }
                if !files.untracked.first.is_empty() {
                    let paths = w.language.short_list(&files.untracked);
                    kinds.push(say!(w, "edits to your untracked files ({paths})", "未追跡ファイルへの編集（{paths}）"));
                }
                let kinds = kinds.join(w.language.pick(" and ", "と"));
                let saved = &files.saved;
                say!(
                    w,
                    "left out of the work of {task}: {kinds}; to read one: git show {saved}:PATH",
                    "{task} の作業から{kinds}を除外しました。内容を見るには git show {saved}:PATH"
                )
            }
            Self::PushesOwnCommits { commits } => {
                let commits = w.list(commits);
                say!(
                    w,
                    "publishing also pushes these commits of yours: {commits}",
                    "公開すると、あなたの次のコミットもプッシュされます: {commits}"
                )
            }
            Self::WorkNotSaved { problem } => problem.describe(w),
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for NoticeFailure {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::ConfigUnreadable => {
                say!(
                    w,
                    "none was sent while the configuration could not be read; see greenrail doctor",
                    "設定を読み込めなかった間は送信していません。greenrail doctor で確認してください"
                )
            }
            Self::NoSender { error } => {
                say!(
                    w,
                    "no process could be started to send one: {error}",
                    "送信用のプロセスを起動できませんでした: {error}"
                )
            }
            Self::Desktop { failure } => {
                let failure = failure.describe(w);
                say!(w, "{failure}; check `desktop` in [notify]", "{failure}。[notify] の `desktop` を確認してください")
            }
            Self::Command { failure } => {
                let failure = failure.describe(w);
                say!(w, "{failure}; check `command` in [notify]", "{failure}。[notify] の `command` を確認してください")
            }
            Self::WebhookFailed { detail } => {
                say!(
                    w,
                    "the webhook failed: {detail}; check `webhook` in [notify]",
                    "Webhook の送信に失敗しました: {detail}。[notify] の `webhook` を確認してください"
                )
            }
            Self::WebhookRefused { status } => {
                say!(
                    w,
                    "the webhook answered {status}; check `webhook` in [notify]",
                    "Webhook が {status} を返しました。[notify] の `webhook` を確認してください"
                )
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for NewTasksProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::TooManyGenerations { limit } => {
                say!(
                    w,
                    "tasks may make tasks for {limit} generations",
                    "タスクがタスクを作れるのは {limit} 世代までです"
                )
            }
            Self::Invalid { problems } => {
                let problems = problems.join("; ");
                say!(w, "{problems}", "内容が不正です（{problems}）")
            }
            Self::DependsOnInternalTask { task } => {
                say!(
                    w,
                    "`{task}` depends on a task that is not in the graph",
                    "`{task}` がグラフにないタスクに依存しています"
                )
            }
            Self::Unchecked { task } => {
                say!(w, "no check would cover `{task}`", "`{task}` を検証するチェックがありません")
            }
        }
    }
}
