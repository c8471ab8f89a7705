//! How many turns and tool calls one call may take.

use crate::job::CallLimits;
use greenrail_types::{config::TurnSettings, graph::TaskSpec, ids::Tier, keywords::Words};

/// In the order of the lists in [`TurnSettings`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Complexity {
    Simple,
    Normal,
    Heavy,
    /// Reads through the repository's history, which takes many small commands.
    HistoryHeavy,
}

/// A task this long is not simple, whatever words it uses.
const SIMPLE_CHARS: usize = 300;
/// A task this long is heavy, whatever words it uses.
const HEAVY_CHARS: usize = 2000;

const HISTORY: &str = "git history, git log, commit history, commit log, repo history, repository history, \
    change history, blame, bisect, past commits, recent commits, previous commits, \
    コミット履歴, 変更履歴, コミットログ, 過去のコミット, 最近のコミット, 経緯";
const HEAVY: &str = "refactor, refactoring, migrate, migration, migrations, redesign, rewrite, architecture, audit, \
    overhaul, across, entire, throughout, codebase, \
    リファクタ, リファクタリング, 移行, 再設計, 書き直, アーキテクチャ, 監査, 全体, 横断, 網羅";
const SIMPLE: &str =
    "typo, typos, spelling, rename, bump, wording, one-line, trivial, 誤字, 脱字, タイポ, 文言, 名前を変";

impl Complexity {
    pub fn of(requirements: &str) -> Self {
        let chars = requirements.chars().count();
        let words = Words::new(requirements);
        let has = |keywords: &str| words.has_any(keywords.split(','));
        if has(HISTORY) {
            Self::HistoryHeavy
        } else if chars > HEAVY_CHARS || has(HEAVY) {
            Self::Heavy
        } else if chars <= SIMPLE_CHARS && has(SIMPLE) {
            Self::Simple
        } else {
            Self::Normal
        }
    }
}

/// The limits of a call for `task` on `tier`.
pub fn limits(settings: &TurnSettings, task: &TaskSpec, tier: &Tier) -> CallLimits {
    let first = match task.role.as_str() {
        "scout" => settings.scout,
        "implementer" => settings.implementer,
        _ => settings.others,
    };
    let factor = if *tier == Tier::fast() { 1 } else { settings.ceiling_factor.max(1) };
    let max_turns = settings.max_turns.saturating_mul(factor);
    CallLimits {
        turns: first[Complexity::of(&task.requirements) as usize].min(max_turns),
        extension: settings.extension,
        max_turns,
        max_tool_calls: settings.max_tool_calls.saturating_mul(factor),
    }
}

#[cfg(test)]
mod tests {
    use super::{Complexity::*, *};
    use greenrail_input::config::default_turns;
    use greenrail_types::graph::TaskKind;

    fn task(role: &str, requirements: &str) -> TaskSpec {
        TaskSpec::new("t".into(), TaskKind::Changeset, role.into(), Tier::balanced(), requirements)
    }

    #[test]
    fn rates_by_whole_words_in_both_languages() {
        for (requirements, rating) in [
            ("Fix a Typo in the README.", Simple),
            ("READMEのtypoを直す", Simple),
            ("誤字を修正してください", Simple),
            ("Add typography settings for the auditorium.", Normal),
            ("Add a history page and a git login button.", Normal),
            ("Rename the type across the codebase.", Heavy),
            ("認証をリファクタリングする", Heavy),
            ("Refactor what git  log shows to be fragile.", HistoryHeavy),
            ("コミット履歴を調べる", HistoryHeavy),
            (&"Fix a typo. ".repeat(30), Normal),
            (&"Add a page. ".repeat(200), Heavy),
        ] {
            assert_eq!(Complexity::of(requirements), rating, "{requirements}");
        }
    }

    #[test]
    fn first_turns_follow_the_role_and_ceilings_the_tier() {
        let settings = default_turns();
        let first = |role| {
            ["typo", "add", "audit", "bisect"].map(|text| limits(&settings, &task(role, text), &Tier::fast()).turns)
        };
        assert_eq!(first("scout"), [12, 16, 20, 24]);
        assert_eq!(first("implementer"), [16, 20, 24, 24]);
        assert_eq!(first("tester"), [12, 16, 20, 20]);
        for (tier, max_turns, max_tool_calls) in [("fast", 96, 160), ("balanced", 480, 800), ("fav", 480, 800)] {
            let expected = CallLimits { turns: 16, extension: 8, max_turns, max_tool_calls };
            assert_eq!(limits(&settings, &task("scout", "add"), &tier.into()), expected);
        }
    }

    #[test]
    fn a_low_ceiling_binds_the_first_turns_and_a_huge_one_saturates() {
        let low = TurnSettings { max_turns: 3, ..default_turns() };
        assert_eq!(limits(&low, &task("scout", "add"), &Tier::fast()).turns, 3);
        let huge = TurnSettings { max_turns: u32::MAX, ..low };
        assert_eq!(limits(&huge, &task("scout", "add"), &Tier::frontier()).max_turns, u32::MAX);
    }
}
