//! Words for who pays for an agent's calls, and for the model that its own settings chose.

use crate::{Wording, say};
use greenrail_core::cause::{OwnModelChoice, Payer};
use greenrail_types::{config::Credential, ids::AgentName};

pub(crate) fn describe(agent: &AgentName, payers: &[Payer], own_model: Option<&OwnModelChoice>, w: Wording) -> String {
    let mut sentences: Vec<_> = payers.iter().filter_map(|payer| who_pays(agent, payer, w)).collect();
    if let Some(choice) = own_model {
        sentences.push(chosen_model(agent, choice, w));
        sentences.extend(assumed_price(choice, w));
    }
    sentences.join(w.language.pick(" ", ""))
}

fn who_pays(agent: &AgentName, payer: &Payer, w: Wording) -> Option<String> {
    let models = w.list(&payer.models);
    let who =
        if models.is_empty() { agent.to_string() } else { say!(w, "{agent} with {models}", "{agent}（{models}）") };
    Some(match &payer.credential {
        Credential::ApiKey { source } => say!(
            w,
            "{who} is paid for by the API key in {source}.",
            "{who} の費用は {source} の API キーに課金されます。"
        ),
        Credential::Subscription => say!(
            w,
            "{who} is paid for by your subscription, so its costs are estimates.",
            "{who} はサブスクリプションで利用するため、費用は概算です。"
        ),
        Credential::Metered => say!(
            w,
            "{who} has a sign-in that may be billed by the token, so the cap holds.",
            "{who} のサインインは従量課金の可能性があるため、上限が適用されます。"
        ),
        Credential::Unknown => return None,
    })
}

fn chosen_model(agent: &AgentName, choice: &OwnModelChoice, w: Wording) -> String {
    let default = w.language.pick("its provider's default model", "プロバイダーの既定のモデル");
    let model = choice.model.as_deref().unwrap_or(default);
    say!(
        w,
        "{agent} calls {model} on every tier, as its own settings say.",
        "{agent} は自身の設定に従い、すべてのティアで {model} を呼び出します。"
    )
}

fn assumed_price(choice: &OwnModelChoice, w: Wording) -> Option<String> {
    let (input, output) = choice.assumed_price?;
    let place = choice.model.as_ref().map_or("[models]".to_owned(), |id| format!("[prices.{id:?}]"));
    if input.0 == 0 && output.0 == 0 {
        return Some(say!(
            w,
            "It runs on this machine, so it counts as free; if it is billed, give its price in {place}.",
            "このマシン上で動作するため無料とみなします。課金される場合は価格を {place} に設定してください。"
        ));
    }
    Some(say!(
        w,
        "Its price is not known, so the cap counts {input} for a million tokens in and {output} out; give the real one \
         in {place}.",
        "価格が不明のため、上限の計算では 100 万トークンあたり入力 {input}、出力 {output} とみなします。実際の価格を {place} に設定してください。"
    ))
}
