//! Every graph, configuration and role that a page shows is loaded by the binary.

use super::page::{Page, Snippet};
use crate::world::{Ran, World, write};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum File {
    Graph,
    Config,
    Role,
}

/// TOML is configuration unless it has a goal or tasks. A fence that says more than the language, as in
/// `toml foreign`, holds a file of another program's.
pub(super) fn file_of(block: &Snippet) -> Option<File> {
    let is_graph = |has: &dyn Fn(&str) -> bool| has("goal") || has("tasks");
    match block.kind.as_str() {
        "toml" => {
            let table: toml::Table = block.text.parse().unwrap_or_else(|why| panic!("{}: {why}", block.place));
            Some(if is_graph(&|key| table.contains_key(key)) { File::Graph } else { File::Config })
        }
        "json" => {
            let value: Value = block.text.parse().unwrap_or_else(|why| panic!("{}: {why}", block.place));
            is_graph(&|key| value.get(key).is_some()).then_some(File::Graph)
        }
        "markdown" => block.text.starts_with("---").then_some(File::Role),
        _ => None,
    }
}

fn load(file: File, block: &Snippet) -> Ran {
    let world = World::new("exit 1");
    match file {
        File::Graph => {
            let name = format!("graph.{}", block.kind);
            write(&world.path(&name), &block.text);
            return world.greenrail(&format!("run --graph ../{name} --dry-run --unchecked"));
        }
        // As the repository's file it is read in full, and without trust no host that it names is contacted.
        File::Config => write(&world.repo.join("greenrail.toml"), &block.text),
        File::Role => write(&world.repo.join(".greenrail/roles/shown.md"), &block.text),
    }
    world.greenrail("trust --dry-run")
}

#[test]
fn every_file_that_a_page_shows_is_loaded() {
    let blocks: Vec<_> = Page::all().into_iter().flat_map(|page| page.blocks).collect();
    let files: Vec<_> = blocks.iter().filter_map(|block| Some((file_of(block)?, block))).collect();
    let refused = files.iter().map(|(file, block)| (block, load(*file, block))).filter(|(_, ran)| ran.code != Some(0));
    let refused: String = refused.map(|(block, ran)| format!("{}: {}", block.place, ran.stderr)).collect();
    assert!(refused.is_empty(), "{refused}\nOpen another program's file with ```toml foreign, or ```json foreign.");
    for kind in [File::Graph, File::Config, File::Role] {
        assert!(files.iter().any(|(file, _)| *file == kind), "no page shows a {kind:?}");
    }
}

#[test]
fn a_misspelt_key_would_be_noticed() {
    for (file, kind, text) in [
        (File::Graph, "toml", "goal = 'G'\n[[tasks]]\nid = 'x'\nrequirements = 'R'\nmisspelt = 1"),
        (File::Config, "toml", "[store]\nmisspelt = 1"),
        (File::Role, "markdown", "---\nmisspelt: 1\n---\nWork."),
    ] {
        let block = Snippet { place: String::new(), kind: kind.into(), text: text.into() };
        assert_eq!(file_of(&block), Some(file));
        assert!(load(file, &block).exits(2).stderr.contains("misspelt"));
    }
}
