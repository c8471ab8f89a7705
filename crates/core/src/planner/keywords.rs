//! What the words of a goal ask for.

use greenrail_types::keywords::{Words, fold};

/// Ordered so that the greatest of a goal's clauses decides: "find the cause and fix it" asks for a change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Intent {
    Investigate,
    Review,
    Implement,
}

/// Keywords, with a comma between two.
#[derive(Clone, Copy)]
pub(super) struct Keywords(&'static str);

impl Keywords {
    fn each(self) -> impl Iterator<Item = &'static str> {
        self.0.split(',').map(str::trim)
    }

    pub(super) fn are_in(self, words: &Words) -> bool {
        words.has_any(self.each())
    }
}

const VERBS: [(Intent, Keywords); 3] = [
    (
        Intent::Investigate,
        Keywords(
            "investigate, explain, analyze, analyse, research, explore, survey, summarize, summarise, describe, \
             compare, diagnose, find, figure out, look into, tell me, why, how, what, where, which, \
             調査, 調べ, 分析, 解析, 説明, 教えて, 比較, 要約, 特定, なぜ",
        ),
    ),
    (
        Intent::Review,
        Keywords("review, code review, security review, audit, critique, assess, レビュー, 監査, 査読, 点検"),
    ),
    (
        Intent::Implement,
        Keywords(
            "implement, fix, add, create, build, write, rewrite, change, update, upgrade, refactor, remove, delete, \
             rename, replace, move, migrate, port, repair, resolve, solve, address, correct, patch, handle, improve, \
             optimize, optimise, make, support, apply, convert, clean, speed up, \
             実装, 修正, 追加, 作成, 作っ, 作る, 変更, 更新, 削除, 直し, 直す, 書い, 改善, 対応, 解消, 移行, 進め, \
             リファクタ, リファクタリング",
        ),
    ),
];

/// What may stand before the verb of an English request.
const COURTESIES: Keywords =
    Keywords("please, can, could, would, you, i, we, want, need, to, also, just, now, first, do, a, so, carefully");
const NEGATIONS: Keywords = Keywords("しない, せず, 不要, なしで");
const CLAUSE_ENDS: [&str; 11] = ["\n", ". ", "? ", "! ", ": ", ";", ",", " and ", " then ", "。", "、"];

pub(super) const VISUAL: Keywords = Keywords(
    "ui, visual, visually, screenshot, screenshots, css, page layout, responsive, dark mode, \
     画面, 見た目, レイアウト, デザイン, スクリーンショット",
);
pub(super) const BROWSER: Keywords =
    Keywords("browser, e2e, playwright, web page, webpage, website, ブラウザ, ブラウザー, ウェブページ");

/// A side of a question that is worth a scout of its own: its id, what to look at, and the words that raise it.
pub(super) const CONCERNS: [(&str, &str, Keywords); 7] = [
    ("history", "the commit history", Keywords("history, commit, commits, blame, 履歴, コミット, 経緯")),
    ("ui", "the user interface", Keywords("ui, frontend, front end, screen, css, 画面, フロントエンド")),
    ("backend", "the server and its API", Keywords("api, backend, back end, server, サーバー, サーバ, バックエンド")),
    ("data", "the data and its storage", Keywords("database, db, schema, migrations, データベース, スキーマ")),
    ("tests", "the tests and CI", Keywords("test, tests, coverage, ci, テスト")),
    ("performance", "performance", Keywords("performance, slow, latency, 性能, 遅い, パフォーマンス")),
    ("security", "security", Keywords("security, vulnerability, vulnerabilities, セキュリティ, 脆弱性")),
];

/// A goal that names no intent, such as a bug report, asks for a change.
pub(super) fn intent(goal: &str) -> Intent {
    let lines = goal.lines().map(fold).collect::<Vec<_>>().join("\n");
    // The joining form of a Japanese verb ends a clause too, but belongs to it.
    let clauses = CLAUSE_ENDS.iter().fold(lines.replace("して", "して\n"), |text, end| text.replace(end, "\n"));
    clauses.lines().filter_map(clause_intent).max().unwrap_or(Intent::Implement)
}

/// The verb decides, not a noun: "review the fix" is a review. English puts it first, and Japanese last.
fn clause_intent(clause: &str) -> Option<Intent> {
    let is_preamble = |word: &&str| !word.contains(char::is_alphabetic) || COURTESIES.each().any(|it| it == *word);
    let words = Words::new(&clause.split(' ').skip_while(is_preamble).collect::<Vec<_>>().join(" "));
    if NEGATIONS.are_in(&words) {
        return None;
    }
    let verbs = VERBS.iter().flat_map(|(intent, keywords)| keywords.each().map(move |verb| (*intent, verb)));
    let found = verbs.filter(|(_, verb)| words.as_str().contains(verb)).filter_map(|(intent, verb)| {
        let at = words.positions(verb).into_iter().rfind(|&at| at == 0 || !verb.is_ascii())?;
        Some((at, intent))
    });
    found.max().map(|(_, intent)| intent)
}
