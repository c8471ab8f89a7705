//! A Markdown file, taken apart.

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use std::{
    fs,
    path::{Path, PathBuf},
};

#[derive(Default)]
pub(crate) struct Page {
    /// From the repository's root.
    pub path: PathBuf,
    pub blocks: Vec<Snippet>,
    /// Code within a line.
    pub spans: Vec<Snippet>,
    /// The targets of links and pictures.
    pub links: Vec<Snippet>,
    pub headings: Vec<String>,
}

pub(crate) struct Snippet {
    /// `FILE:LINE`.
    pub place: String,
    /// What follows a block's opening fence.
    pub kind: String,
    pub text: String,
}

pub(super) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// Everything in a folder of the repository and below it, as paths from the root.
pub(super) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root().join(folder)).unwrap().map(|entry| folder.join(entry.unwrap().file_name()));
    entries.flat_map(|path| if root().join(&path).is_dir() { files_under(&path) } else { vec![path] }).collect()
}

impl Page {
    pub(super) fn all() -> Vec<Self> {
        let at_root = fs::read_dir(root()).unwrap().map(|entry| entry.unwrap().file_name().into());
        let below = ["docs", "examples", "crates/greenrail/src"].map(Path::new).into_iter().flat_map(files_under);
        at_root.chain(below).filter(|path| path.extension().is_some_and(|it| it == "md")).map(Self::read).collect()
    }

    pub(crate) fn read(path: impl Into<PathBuf>) -> Self {
        let mut page = Self { path: path.into(), ..Self::default() };
        let source = fs::read_to_string(root().join(&page.path)).unwrap();
        let options = Options::ENABLE_TABLES | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
        // The text since the last block or heading began.
        let mut text = String::new();
        let mut kind = String::new();
        for (event, range) in Parser::new_ext(&source, options).into_offset_iter() {
            let snippet = |kind: &str, text: &str| Snippet {
                place: format!("{}:{}", page.path.display(), source[..range.start].matches('\n').count() + 1),
                kind: kind.into(),
                text: text.into(),
            };
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
                    text = "".into();
                    kind = info.into_string();
                }
                Event::Start(Tag::CodeBlock(_) | Tag::Heading { .. }) => (text, kind) = Default::default(),
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(snippet("", &dest_url));
                }
                Event::Text(more) => text += &more,
                Event::Code(code) => {
                    text += &code;
                    page.spans.push(snippet("", &code));
                }
                Event::End(TagEnd::CodeBlock) => page.blocks.push(snippet(&kind, &text)),
                Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
                _ => {}
            }
        }
        page
    }

    /// The first block that holds `part`.
    #[track_caller]
    pub(crate) fn block(&self, part: &str) -> &str {
        let found = self.blocks.iter().find(|block| block.text.contains(part));
        &found.unwrap_or_else(|| panic!("{} no longer has a block with {part:?}", self.path.display())).text
    }
}
