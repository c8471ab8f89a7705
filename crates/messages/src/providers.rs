//! Words for a provider's refusal to serve a model, and for its fix.

use crate::{Describe, Wording, call_ends::subject, say};
use greenrail_core::cause::{AgentProgram, ProviderError, RefusalCause, RefusalReason};

/// A refusal without its fix, for while the agent is still retrying and there is nothing to do yet.
pub struct RefusalSummary<'a>(pub &'a RefusalCause);

impl Describe for RefusalSummary<'_> {
    fn describe(&self, w: Wording) -> String {
        match self.0 {
            RefusalCause::Reported { agent, reason, error } => {
                let agent = subject(*agent, w);
                let what = what_happened(*reason, w);
                let error = error.describe(w);
                say!(w, "{agent} {what} ({error})", "{agent}{what}（{error}）")
            }
            RefusalCause::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for RefusalCause {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Reported { agent, reason, .. } => {
                let summary = RefusalSummary(self).describe(w);
                let fix = fix(*agent, *reason, w);
                say!(w, "{summary}. {fix}.", "{summary}。{fix}。")
            }
            Self::Recorded(text) => text.clone(),
        }
    }
}

impl Describe for ProviderError {
    fn describe(&self, w: Wording) -> String {
        match self {
            Self::Message { text } => text.clone(),
            Self::Status { status, word } => say!(w, "status {status}, {word}", "ステータス {status}、{word}"),
            Self::NoResponse => say!(w, "connection error", "接続エラー"),
        }
    }
}

/// Follows the agent's name.
fn what_happened(reason: RefusalReason, w: Wording) -> String {
    match reason {
        RefusalReason::UsageLimit => say!(w, "has reached its usage limit", "が利用上限に達しました"),
        RefusalReason::NoCredit => say!(w, "is out of quota or credit", "のクォータまたはクレジットが不足しています"),
        RefusalReason::RateLimit => say!(w, "is rate limited", "がレート制限を受けています"),
        RefusalReason::SignIn => say!(w, "could not sign in", "がサインインできませんでした"),
        RefusalReason::NotAllowed => say!(w, "may not use this account", "はこのアカウントでは利用できません"),
        RefusalReason::UnknownModel => say!(w, "cannot use this model", "はこのモデルを使用できません"),
        RefusalReason::Outage => {
            say!(w, "got a server error from its provider", "のプロバイダーがサーバーエラーを返しました")
        }
        RefusalReason::Unreachable => say!(w, "cannot reach its provider", "がプロバイダーに接続できません"),
    }
}

fn fix(agent: AgentProgram, reason: RefusalReason, w: Wording) -> String {
    match reason {
        RefusalReason::UsageLimit | RefusalReason::Outage => {
            say!(w, "Wait, or add another model to the tier", "しばらく待つか、ティアに別のモデルを追加してください")
        }
        RefusalReason::NoCredit => say!(w, "Check the account's billing", "アカウントの請求設定を確認してください"),
        RefusalReason::RateLimit => say!(w, "Wait, or lower --parallel", "しばらく待つか、--parallel を下げてください"),
        RefusalReason::SignIn => how_to_sign_in(agent, w),
        RefusalReason::NotAllowed => say!(
            w,
            "Check the account with its provider, or use another",
            "プロバイダーでアカウントの状態を確認するか、別のアカウントを使ってください"
        ),
        RefusalReason::UnknownModel => {
            say!(w, "Check `model` in greenrail's configuration", "greenrail の設定の `model` を確認してください")
        }
        RefusalReason::Unreachable => say!(
            w,
            "Check the network and the provider's address",
            "ネットワークとプロバイダーのアドレスを確認してください"
        ),
    }
}

fn how_to_sign_in(agent: AgentProgram, w: Wording) -> String {
    match agent {
        AgentProgram::ClaudeCode => say!(
            w,
            "Run `claude auth login`, or check ANTHROPIC_API_KEY",
            "`claude auth login` を実行するか、ANTHROPIC_API_KEY を確認してください"
        ),
        AgentProgram::Codex => say!(
            w,
            "Run `codex login`, or check the provider's key",
            "`codex login` を実行するか、プロバイダーのキーを確認してください"
        ),
        AgentProgram::Pi => say!(
            w,
            "Run `pi` and type /login, or check the provider's key",
            "`pi` を起動して /login と入力するか、プロバイダーのキーを確認してください"
        ),
        AgentProgram::GeminiCli => say!(
            w,
            "Run `gemini` and sign in, or check GEMINI_API_KEY",
            "`gemini` を起動してサインインするか、GEMINI_API_KEY を確認してください"
        ),
        AgentProgram::OpenCode | AgentProgram::Acp => say!(
            w,
            "Sign in with the agent's own program, or check its key",
            "エージェント自身のプログラムでサインインするか、キーを確認してください"
        ),
        AgentProgram::Command => say!(w, "Check its sign-in", "サインインの状態を確認してください"),
    }
}
