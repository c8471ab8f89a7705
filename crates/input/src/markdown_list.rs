//! Reads the items of the lists in a Markdown text, such as a `TODO.md`.

use pulldown_cmark::{Event, Parser, Tag};
use regex::Regex;
use std::{ops::Range, sync::LazyLock};

/// A bullet or a number, and then perhaps a box. Kiro puts a star after the box of an optional task.
static MARKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[\s>]*(?:[-*+]|\d+[.)])\s*(?:\[([ xX~/\-\x{a0}]?)\](\*?)(?:\s|$|\b))?").expect("a valid pattern")
});

static STRUCK_OUT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^~~.*~~\s*(?:$|[(（:.,–—-])").expect("a valid pattern"));
static DONE_HEADING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^\W*(?:done|completed?|finished|shipped|archived?|cancell?ed|won.?t do|完了)\W*$")
        .expect("a valid pattern")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    NoBox,
    Open,
    Optional,
    /// Kiro marks a task that is under way like this, and others one that is dropped.
    Dashed,
    Done,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Item {
    pub mark: Mark,
    /// Its first paragraph, on one line.
    pub text: String,
    /// All else that is indented under it, but for the items that have a box of their own.
    pub details: String,
    /// The index of the item that it is indented under.
    pub parent: Option<usize>,
    /// The heading that it stands under.
    pub heading: String,
    /// How many headings come before it.
    pub section: usize,
}

/// One thing to do, with what its list says about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Goal {
    pub text: String,
    pub details: String,
    /// The heading and the items that it stands under, from the outside in.
    pub under: Vec<String>,
    /// The goals that are indented under it.
    pub parts: Vec<String>,
    /// The paragraphs that are in no list, and stand at the top of the text or under its heading.
    pub around: String,
}

/// Where an item is in the text.
struct Place {
    whole: Range<usize>,
    /// Where its first paragraph ends.
    text_end: Option<usize>,
    /// The items with a box, and the comments, that are inside it.
    holes: Vec<Range<usize>>,
}

/// Every item, in order. Those in code and in comments are none.
pub fn items(markdown: &str) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    let mut places: Vec<Place> = Vec::new();
    let mut open: Vec<usize> = Vec::new();
    let mut heading = String::new();
    let mut section = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        let Event::Start(tag) = event else { continue };
        open.retain(|&index| places[index].whole.contains(&range.start));
        let source = &markdown[range.clone()];
        match (&tag, open.last()) {
            (Tag::Heading { .. }, None) => {
                heading = source.lines().next().unwrap_or_default().trim_matches(['#', ' ']).to_owned();
                section += 1;
            }
            (Tag::Item, parent) => {
                let mark = mark_of(source);
                let item = Item {
                    mark,
                    text: String::new(),
                    details: String::new(),
                    parent: parent.copied(),
                    heading: heading.clone(),
                    section,
                };
                if mark != Mark::NoBox {
                    for &outer in &open {
                        places[outer].holes.push(range.clone());
                    }
                }
                open.push(items.len());
                items.push(item);
                places.push(Place { whole: range, text_end: None, holes: Vec::new() });
            }
            (Tag::List(_) | Tag::CodeBlock(_) | Tag::BlockQuote(_) | Tag::HtmlBlock, Some(&index)) => {
                places[index].text_end.get_or_insert(range.start);
                if source.trim_start().starts_with("<!--") {
                    places[index].holes.push(range);
                }
            }
            (Tag::Paragraph, Some(&index)) => drop(places[index].text_end.get_or_insert(range.end)),
            _ => {}
        }
    }
    for (item, place) in items.iter_mut().zip(places) {
        let text_end = place.text_end.unwrap_or(place.whole.end);
        let text = MARKS.replace(&markdown[place.whole.start..text_end], "");
        item.text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        item.details = without_holes(markdown, text_end..place.whole.end, &place.holes);
    }
    items
}

/// Those that are in no list, each with the number of headings before it.
fn paragraphs(markdown: &str) -> Vec<(usize, &str)> {
    let mut found = Vec::new();
    let mut section = 0;
    let mut list_end = 0;
    for (event, range) in Parser::new(markdown).into_offset_iter() {
        match event {
            _ if range.start < list_end => {}
            Event::Start(Tag::List(_)) => list_end = range.end,
            Event::Start(Tag::Heading { .. }) => section += 1,
            Event::Start(Tag::Paragraph) => found.push((section, markdown[range].trim())),
            _ => {}
        }
    }
    found
}

fn mark_of(source: &str) -> Mark {
    let Some(marks) = MARKS.captures(source) else { return Mark::NoBox };
    match marks.get(1).map(|inside| inside.as_str()) {
        None => Mark::NoBox,
        Some("x" | "X") => Mark::Done,
        Some("-") => Mark::Dashed,
        Some(_) if &marks[2] == "*" => Mark::Optional,
        Some(_) => Mark::Open,
    }
}

/// A part of the text, without the holes in it and without the indentation that all its lines share.
fn without_holes(markdown: &str, part: Range<usize>, holes: &[Range<usize>]) -> String {
    // The first line gets its indentation back.
    let mut at = markdown[..part.start].trim_end_matches([' ', '\t']).len();
    let mut kept = String::new();
    for hole in holes.iter().chain([&(part.end..part.end)]) {
        kept += markdown.get(at..hole.start).unwrap_or_default().trim_end_matches([' ', '\t']);
        at = at.max(hole.end);
    }
    let indent_of = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let indent = kept.lines().filter(|line| !line.trim().is_empty()).map(indent_of).min().unwrap_or(0);
    let lines: Vec<_> = kept.lines().map(|line| line.get(indent..).unwrap_or_default().trim_end()).collect();
    lines.join("\n").trim_matches('\n').to_owned()
}

/// The heading and the items that an item stands under, from the outside in.
pub fn under(items: &[Item], item: &Item) -> Vec<String> {
    let parents = std::iter::successors(item.parent, |&index| items[index].parent);
    let mut under: Vec<_> = parents.map(|index| items[index].text.clone()).collect();
    under.extend((!item.heading.is_empty()).then(|| item.heading.clone()));
    under.reverse();
    under
}

/// The unchecked items. If no item has a box, the outermost ones count as unchecked. Nothing under a heading such as
/// "Done" counts. `None` if there is no list.
pub fn goals(markdown: &str) -> Option<Vec<Goal>> {
    let items = items(markdown);
    let counts = |item: &Item| !DONE_HEADING.is_match(&item.heading);
    let has_boxes = items.iter().any(|item| item.mark != Mark::NoBox && counts(item));
    let is_goal = |item: &Item| {
        let is_open = if has_boxes { matches!(item.mark, Mark::Open | Mark::Optional) } else { item.parent.is_none() };
        is_open && counts(item) && !item.text.is_empty() && !STRUCK_OUT.is_match(&item.text)
    };
    let prose = paragraphs(markdown);
    // What follows a title is about all that comes after it, unless the title has a list of its own.
    let lead = usize::from(items.first().is_some_and(|first| first.section > 1));
    let mut parts = vec![Vec::new(); items.len()];
    for item in items.iter().filter(|item| is_goal(item)) {
        if let Some(parent) = item.parent {
            parts[parent].push(item.text.clone());
        }
    }
    let goals = items.iter().zip(parts).filter(|(item, _)| is_goal(item)).map(|(item, parts)| Goal {
        text: item.text.clone(),
        details: item.details.clone(),
        under: under(&items, item),
        parts,
        around: prose
            .iter()
            .filter(|(section, _)| *section <= lead || *section == item.section)
            .map(|(_, text)| *text)
            .collect::<Vec<_>>()
            .join("\n\n"),
    });
    (!items.is_empty()).then(|| goals.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(markdown: &str) -> Vec<String> {
        goals(markdown).unwrap().into_iter().map(|goal| goal.text).collect()
    }

    #[test]
    fn every_way_to_write_a_list_gives_the_same_goals() {
        for list in [
            "- [ ] Add `a`\n- [x] Done\n- [ ] Fix b\n",
            "# TODO\n\n* [ ]  Add `a`  \n\n* [X] Done\n\n+ [ ] Fix\n  b",
            "1. [ ] Add `a`\n2) [ ] Fix b\n\n```\n- [ ] code\n```\n<!--\n- [ ] comment\n-->\n- a note",
            "- Soon\n\t- [ ] Add `a`\n\t\t- [] Fix b\n- [ ] ~~Dropped~~\n- [ ]\n",
            "1. Add `a`\n   - detail\n2. Fix b",
            "- [ ]Add `a`\n- [-] Cancelled\n- [ ] ~~Old~~ (dropped)\n- [ ] Fix b",
            "- Add `a`\n- Fix b\n## Done ✓\n- [x] Did c\n- Did d",
        ] {
            assert_eq!(texts(list), ["Add `a`", "Fix b"], "{list}");
        }
        assert_eq!((goals("Only prose."), goals("- [x] Done")), (None, Some(Vec::new())));
    }

    #[test]
    fn a_goal_has_the_paragraphs_at_the_top_and_under_its_heading() {
        let list = "# Plan\nUse cents.\n## Cart\nBe quick.\n- One\n\n  Its own.\n\nKeep the db.\n## Shop\n- Two";
        let around: Vec<_> = goals(list).unwrap().into_iter().map(|goal| goal.around).collect();
        assert_eq!(around, ["Use cents.\n\nBe quick.\n\nKeep the db.", "Use cents."]);
    }

    #[test]
    fn a_goal_knows_its_details_and_its_place() {
        let list = "## Export\n- [ ] CSV\n  - quote commas\n    - and quotes\n  - [ ] Flag\n    - short\n  - last\n";
        let [outer, inner] = &goals(list).unwrap()[..] else { panic!("two goals") };
        assert_eq!((&*outer.details, &*outer.parts), ("- quote commas\n  - and quotes\n- last", &["Flag".into()][..]));
        assert_eq!((&*inner.details, inner.under.join(" > ")), ("- short", "Export > CSV".into()));
    }
}
