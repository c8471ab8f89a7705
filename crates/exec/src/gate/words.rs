//! Works out what a word stands for, and judges the commands hidden in it.

use brush_parser::ParserOptions;
use brush_parser::word::{self, WordPiece, WordPieceWithSource};

use super::{Checked, Gate, Refusal};

/// A word without its quotes.
#[derive(Clone, Debug)]
pub(super) struct Arg {
    /// What cannot be known is spelt `$`, and the home folder `~`.
    pub(super) text: String,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    Literal,
    /// Stands for names of files.
    Glob,
    /// Could be anything.
    Expanded,
}

impl Arg {
    pub(super) fn of(text: &str) -> Self {
        Self { text: text.to_owned(), kind: Kind::Literal }
    }

    pub(super) fn unknown() -> Self {
        Self { text: "$".to_owned(), kind: Kind::Expanded }
    }

    pub(super) fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    /// Whether an empty variable would make an option of it, as of `${A}-c` or `-exec$A`.
    pub(super) fn hides_option(&self) -> bool {
        self.kind == Kind::Expanded && self.text.trim_start_matches('$').starts_with('-')
    }

    /// Whether the text is one of `names`, which are separated by spaces.
    pub(super) fn is(&self, names: &str) -> bool {
        among(&self.text, names)
    }
}

pub(super) fn among(word: &str, names: &str) -> bool {
    names.split(' ').any(|name| name == word) && !word.is_empty()
}

/// Whether unquoted text holds a brace expansion or a glob.
fn pattern_kind(bare: &str) -> Kind {
    let inside = |open, close| bare.split_once(open).and_then(|(_, rest)| rest.rsplit_once(close)).map(|split| split.0);
    if inside('{', '}').is_some_and(|inside| inside.contains(',') || inside.contains("..")) {
        Kind::Expanded
    } else if bare.contains(['*', '?', '(']) || inside('[', ']').is_some() {
        Kind::Glob
    } else {
        Kind::Literal
    }
}

/// Agents write messages as `"$(cat <<'EOF' …)"`. The body is inert, but its quotes and brackets mislead the parser.
fn without_message(word: &str) -> Option<String> {
    let (before, rest) = word.split_once("$(cat <<'")?;
    let (tag, rest) = rest.split_once("'\n")?;
    let plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_=".contains(c));
    let after = format!("\n{rest}").split_once(&format!("\n{tag}"))?.1.strip_prefix('\n')?.to_owned();
    (plain(before.strip_suffix('"').unwrap_or(before)) && plain(tag)).then(|| format!("{before}$(cat\n{after}"))
}

impl Gate<'_> {
    pub(super) fn word(self, source: &str) -> Checked<Arg> {
        let shortened = without_message(source);
        let source = shortened.as_deref().unwrap_or(source);
        let pieces = word::parse(source, &ParserOptions::default()).map_err(|_| unreadable())?;
        let mut arg = self.pieces(source, &pieces)?;
        let bare = pieces.iter().map(|piece| if let WordPiece::Text(text) = &piece.piece { text } else { "_" });
        arg.kind = arg.kind.max(pattern_kind(&bare.collect::<String>()));
        Ok(arg)
    }

    /// Text in which substitutions run and quotes mean nothing, as in a here-document.
    pub(super) fn expanded_text(self, source: &str) -> Checked<Arg> {
        self.pieces(source, &word::parse_heredoc(source, &ParserOptions::default()).map_err(|_| unreadable())?)
    }

    fn pieces(self, source: &str, pieces: &[WordPieceWithSource]) -> Checked<Arg> {
        let mut arg = Arg::of("");
        for piece in pieces {
            let part = self.piece(source, piece)?;
            arg.text.push_str(&part.text);
            arg.kind = arg.kind.max(part.kind);
        }
        Ok(arg)
    }

    fn piece(self, source: &str, piece: &WordPieceWithSource) -> Checked<Arg> {
        let spelling = source.get(piece.start_index..piece.end_index).ok_or_else(unreadable)?;
        match &piece.piece {
            WordPiece::Text(text) => {
                // The parser hands back as text a substitution that it could not read.
                let opens = |next: &str| text.ends_with('$') && next.starts_with(['(', '{', '[']);
                if ["$(", "${", "$[", "`"].iter().any(|mark| text.contains(mark)) || opens(&source[piece.end_index..]) {
                    return Err(unreadable());
                }
                return Ok(Arg::of(text));
            }
            WordPiece::SingleQuotedText(text) => return Ok(Arg::of(text)),
            WordPiece::AnsiCQuotedText(text) if !text.contains('\\') => return Ok(Arg::of(text)),
            WordPiece::EscapeSequence(text) => return Ok(Arg::of(text.get(1..).filter(|c| *c != "\n").unwrap_or(""))),
            WordPiece::TildeExpansion(_) => return Ok(Arg::of(spelling)),
            WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                return self.pieces(source, inner);
            }
            WordPiece::AnsiCQuotedText(_) => {}
            // Bash can make a substitution of each of these, where the parser sees text.
            WordPiece::ParameterExpansion(_) if ["<(", ">(", "$\""].iter().any(|mark| spelling.contains(mark)) => {
                return Err(unreadable());
            }
            WordPiece::ParameterExpansion(_) if ["$HOME", "${HOME}"].contains(&spelling) => {
                return Ok(Arg { text: "~".to_owned(), kind: Kind::Expanded });
            }
            WordPiece::CommandSubstitution(script) => self.script(script)?,
            WordPiece::BackquotedCommandSubstitution(script) => self.script(&script.replace("\\$", "$"))?,
            // Defaults, patterns, indexes and operands may all hold substitutions.
            WordPiece::ParameterExpansion(_) | WordPiece::ArithmeticExpression(_) => {
                self.deeper()?.expanded_text(spelling.get(1..).unwrap_or_default())?;
            }
        }
        Ok(Arg::unknown())
    }
}

fn unreadable() -> Refusal {
    Refusal::Unparsed("a quote or an expansion is unclear".to_owned())
}
