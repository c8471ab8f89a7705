//! Words for a run's notes.

use crate::{Describe, Wording, agent_settings, say};
use greenrail_core::cause::{Note, ParallelProblem, ReviewNeed, ShapeProblem};

impl Describe for Note {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::SecretsAllowed { secrets } => {
                let names = crate::machine::all_of(secrets);
                say!(
                    w,
                    "Set-up, checks and hooks get {names}, as you answered. To take that back, see greenrail memory.",
                    "回答に従い、セットアップ、チェック、フックに {names} を渡します。取り消すには greenrail memory を参照してください。"
                )
            }
            Self::GoalFromTicket { url } => {
                say!(w, "The goal is from {url}.", "目的は {url} から取得しました。")
            }
            Self::Constraint { rule } => {
                say!(w, "Constraint: {rule}", "制約: {rule}")
            }
            Self::Attached { names } => {
                let names = w.language.short_list(names);
                say!(
                    w,
                    "Agents also get these files, which are not committed: {names}.",
                    "エージェントには次のファイルも渡します（コミットはしません）: {names}。"
                )
            }
            Self::InferredChecks { commands } => {
                let commands = in_backticks(commands);
                say!(
                    w,
                    "No check is given, so these are inferred: {commands}. greenrail init writes them down.",
                    "チェックの指定がないため、次のものを推定しました: {commands}。greenrail init で設定に書き出せます。"
                )
            }
            Self::NotRun { commands } => {
                let mut list: Vec<_> = commands.first.iter().map(|command| command.describe(w)).collect();
                let more = commands.more;
                list.extend((more > 0).then(|| say!(w, "and {more} more", "ほか {more} 件")));
                let list = list.join("; ");
                say!(
                    w,
                    "The project also has these checks, which greenrail does not run: {list}.",
                    "プロジェクトには次のチェックもありますが、greenrail は実行しません: {list}。"
                )
            }
            Self::InferredSetup { commands } => {
                let commands = in_backticks(commands);
                say!(w, "Inferred set-up: {commands}.", "推定したセットアップ: {commands}。")
            }
            Self::AgentSettings { agent, payers, own_model } => {
                agent_settings::describe(agent, payers, own_model.as_ref(), w)
            }
            Self::Sandbox { caveat } => caveat.describe(w),
            Self::NetworkLimited => say!(
                w,
                "Programs may reach only the provider, package registries, loopback and `sandbox.hosts`.",
                "プログラムが接続できるのは、プロバイダー、パッケージレジストリ、ループバック、`sandbox.hosts` のみです。"
            ),
            Self::OpenNetworkAllowed => say!(
                w,
                "As you answered, programs have the whole network where it cannot be limited.",
                "回答に従い、制限できない環境ではプログラムがネットワーク全体を使えます。"
            ),
            Self::RunsOnWorkers => {
                say!(
                    w,
                    "Agents and checks run on workers, with the workers' own keys.",
                    "エージェントとチェックはワーカー上で、各ワーカーのキーを使って実行されます。"
                )
            }
            Self::CopyFilesStayHere => {
                say!(
                    w,
                    "`copy` files stay on this machine; each worker brings its own.",
                    "`copy` のファイルはこのマシンから送られません。各ワーカーは自分のものを使います。"
                )
            }
            Self::OneScoutForReadOnlyRun => {
                say!(
                    w,
                    "The run is read-only, so one scout answers it.",
                    "読み取り専用の実行のため、スカウト 1 つが回答します。"
                )
            }
            Self::ScoutAnswerUnusable { problem } => {
                let why = problem.describe(w);
                say!(
                    w,
                    "The scout's answer could not be used ({why}), so one implementer works, with a reviewer.",
                    "スカウトの回答を使えなかったため（{why}）、実装者 1 つとレビュアーで作業します。"
                )
            }
            Self::ScoutProposed { mode, confidence, rationale } => {
                let text = say!(
                    w,
                    "The scout proposed {mode} with confidence {confidence:.2}. {rationale}",
                    "スカウトは確信度 {confidence:.2} で {mode} を提案しました。{rationale}"
                );
                text.trim_end().to_owned()
            }
            Self::OneImplementerInstead { problem } => {
                let why = problem.describe(w);
                say!(w, "One implementer works instead, because {why}.", "{why}ため、代わりに実装者 1 つで作業します。")
            }
            Self::ReviewerAdded { need } => {
                let why = need.describe(w);
                say!(w, "A reviewer was added, because {why}.", "{why}ため、レビュアーを追加しました。")
            }
            Self::PlanCollapsed => say!(
                w,
                "The plan did not fit the caps or the agent ceiling, so its implementers became one.",
                "計画が費用またはエージェント数の上限に収まらないため、実装者を 1 つにまとめました。"
            ),
            Self::PlanTrimmed => say!(
                w,
                "The plan did not fit the caps or the agent ceiling, so optional tasks were left out.",
                "計画が費用またはエージェント数の上限に収まらないため、任意のタスクを省きました。"
            ),
            Self::WorkerIsBack { worker, task, cost, saved_at } => {
                let mut text = say!(
                    w,
                    "Worker {worker} is back. Its call of {task} cost {cost}, and its result is not used.",
                    "ワーカー {worker} が復帰しました。{task} の呼び出しの費用は {cost} で、その結果は使われません。"
                );
                if let Some(name) = saved_at {
                    text += &say!(
                        w,
                        " Its files are in the exchange, at {name}.",
                        "ファイルは交換用リポジトリの {name} にあります。"
                    );
                }
                text
            }
            Self::TakenOver { task } => say!(
                w,
                "You took {task} over. What its agent spends with you is not measured, and no cap binds it.",
                "{task} を引き継ぎました。その間のエージェントの費用は計測されず、上限も適用されません。"
            ),
            Self::Relocked { task } => say!(
                w,
                "A lockfile of {task} conflicted, and its package manager made it anew.",
                "{task} のロックファイルが競合したため、パッケージマネージャーで作り直しました。"
            ),
            Self::LandedWith { run } => say!(
                w,
                "It landed together with {run}, whose report has the checks of the tree that landed.",
                "{run} と一緒に反映しました。反映したツリーのチェックは、そのレポートにあります。"
            ),
            Self::LandingRemoved { branch, commit } => {
                let commit = commit.short();
                say!(
                    w,
                    "The landing as {commit} was taken off {branch} with git.",
                    "{commit} としての反映は、git で {branch} から取り除かれました。"
                )
            }
            Self::RunBranchMoved { tip, dropped } => {
                let branch = w.run.branch();
                let tip = tip.short();
                let mut text = say!(w, "You moved {branch} to {tip}.", "あなたが {branch} を {tip} に移動しました。");
                if !dropped.is_empty() {
                    let tasks = w.list(dropped);
                    text += &say!(
                        w,
                        " That replaces or removes the commits of {tasks}.",
                        "これにより {tasks} のコミットは置き換えまたは削除されます。"
                    );
                }
                text
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

fn in_backticks(commands: &[String]) -> String {
    commands.iter().map(|command| format!("`{command}`")).collect::<Vec<_>>().join(", ")
}

impl Describe for ShapeProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::NoAnswer => say!(w, "there was none", "回答がありません"),
            Self::NoJson => say!(w, "it holds no JSON", "JSON が含まれていません"),
            Self::Malformed { detail } => say!(w, "{detail}", "形式が不正です: {detail}"),
            Self::UnknownMode => {
                say!(w, "its mode is neither single nor parallel", "mode が single でも parallel でもありません")
            }
            Self::ConfidenceOutOfRange => {
                say!(w, "its confidence is not between 0 and 1", "確信度が 0 から 1 の範囲にありません")
            }
        }
    }
}

impl Describe for ParallelProblem {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::WrongNumberOfTasks { tasks } => {
                say!(
                    w,
                    "parallel work takes two or three tasks, not {tasks}",
                    "並列作業のタスクは 2 つか 3 つのところ、{tasks} 件だった"
                )
            }
            Self::TooManyAgents { agents, limit } => {
                say!(
                    w,
                    "{agents} agents are more than the {limit} allowed",
                    "エージェント数 {agents} が上限 {limit} を超える"
                )
            }
            Self::Incomplete { task } => {
                say!(w, "`{task}` lacks requirements or owned paths", "`{task}` に要件または担当パスがない")
            }
            Self::HasDependencies { task } => {
                say!(w, "`{task}` depends on another task", "`{task}` が他のタスクに依存している")
            }
            Self::UnsafePath { task } => {
                say!(w, "`{task}` names an unsafe or invalid path", "`{task}` に危険または不正なパスがある")
            }
            Self::PathsOverlap { task, other } => {
                say!(w, "the paths of `{other}` and `{task}` overlap", "`{other}` と `{task}` のパスが重なっている")
            }
        }
    }
}

impl Describe for ReviewNeed {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::HighRisk => say!(w, "the risk is high or critical", "リスクが high または critical である"),
            Self::LowConfidence { threshold } => {
                say!(w, "the confidence is under {threshold}", "確信度が {threshold} 未満である")
            }
            Self::ManyImplementers { implementers } => {
                say!(w, "{implementers} implementers work side by side", "{implementers} つの実装者が並行して作業する")
            }
        }
    }
}
