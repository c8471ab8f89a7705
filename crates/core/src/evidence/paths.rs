//! Repository paths in prose.

use regex::Regex;
use std::sync::LazyLock;

const EXTENSIONS: &str = "adoc astro bash c cc cfg cjs clj cmake conf cpp cs css csv cxx dart erl ex exs gif go gradle \
    graphql h hpp hs html ini ipynb java jpeg jpg js json jsonl jsx kt kts less lock lua md mdx mjs ml mts nix pdf php \
    pl png properties proto ps1 py pyi rb rs rst sass scala scss sh snap sql svelte svg swift tf toml ts tsv tsx txt vue \
    xml yaml yml zig";
/// As in "React/Next.js".
const PRODUCTS: [&str; 8] = ["node.js", "next.js", "nuxt.js", "vue.js", "react.js", "express.js", "three.js", "d3.js"];

static RUN: LazyLock<Regex> = LazyLock::new(|| Regex::new("[A-Za-z0-9_./+@-]+").expect("a constant pattern"));

/// A name with no folder is left out: `auth.rs` may be anywhere, and `config.json` may be a file of the user's.
pub(super) fn named(prose: &str) -> impl Iterator<Item = &str> {
    prose.split_whitespace().filter(|word| !word.contains("://")).flat_map(|word| {
        RUN.find_iter(word).filter_map(move |run| {
            let starts = word[..run.start()].chars().next_back().is_none_or(may_precede);
            let ends = !word[run.end()..].starts_with(['(', '*', '{', '[']);
            let path = run.as_str().trim_end_matches('.');
            let path = path.strip_prefix("./").unwrap_or(path);
            (starts && ends && is_path(path)).then_some(path)
        })
    })
}

/// After anything else, such as `$`, `~` or a kanji, the run is only the end of a longer name.
fn may_precede(character: char) -> bool {
    let is_hiragana = ('ぁ'..='ゖ').contains(&character);
    "`'\"([,;".contains(character) || is_hiragana || !(character.is_ascii() || character.is_alphanumeric())
}

fn is_path(path: &str) -> bool {
    let Some((folders, file)) = path.rsplit_once('/') else { return false };
    let top = folders.split('/').next().unwrap_or_default();
    // A host, a package, an option, or "a.rs/b.rs".
    let is_something_else = top.trim_start_matches('.').contains('.') || top.starts_with(['@', '-']);
    !is_something_else
        && path.split('/').all(|part| part.contains(|character| character != '.'))
        && !PRODUCTS.iter().any(|product| product.eq_ignore_ascii_case(file))
        && file
            .rsplit_once('.')
            .is_some_and(|(stem, extension)| !stem.is_empty() && EXTENSIONS.split(' ').any(|known| known == extension))
}
