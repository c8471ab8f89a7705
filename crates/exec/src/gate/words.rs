//! Works out, for the shell gate, what text a shell word stands for. It also checks the commands inside the word, such
//! as those in `$(...)`.

use brush_parser::{
    ParserOptions,
    word::{self, WordPiece, WordPieceWithSource},
};

use super::{CheckResult, CommandChecker, GateRefusal};

/// One word of a command, after its quotes are removed.
#[derive(Clone, Debug)]
pub(super) struct Arg {
    /// Each part whose value cannot be known is written as `$`, and the home folder as `~`.
    pub(super) text: String,
    pub(super) kind: WordKind,
}

/// How much is known about a word's value, from most to least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum WordKind {
    Literal,
    /// A pattern that expands to names of files.
    Glob,
    /// It has a variable, a substitution or a brace expansion, and so could be anything.
    Expanded,
}

impl Arg {
    pub(super) fn of(text: &str) -> Self {
        Self { text: text.to_owned(), kind: WordKind::Literal }
    }

    pub(super) fn unknown() -> Self {
        Self { text: "$".to_owned(), kind: WordKind::Expanded }
    }

    pub(super) fn is_option(&self) -> bool {
        self.text.starts_with('-')
    }

    /// Whether the word becomes an option if a variable in it is empty, as `${A}-c` and `-exec$A` do.
    pub(super) fn hides_option(&self) -> bool {
        self.kind == WordKind::Expanded && self.text.trim_start_matches('$').starts_with('-')
    }

    /// Whether the text is one of `names`, which are separated by spaces.
    pub(super) fn is(&self, names: &str) -> bool {
        is_one_of(&self.text, names)
    }
}

/// Whether `word` is one of `names`, which are separated by spaces.
pub(super) fn is_one_of(word: &str, names: &str) -> bool {
    names.split(' ').any(|name| name == word) && !word.is_empty()
}

/// Whether unquoted text holds a brace expansion or a glob.
fn pattern_kind(bare: &str) -> WordKind {
    let inside = |open, close| bare.split_once(open).and_then(|(_, rest)| rest.rsplit_once(close)).map(|split| split.0);
    if inside('{', '}').is_some_and(|inside| inside.contains(',') || inside.contains("..")) {
        WordKind::Expanded
    } else if bare.contains(['*', '?', '(']) || inside('[', ']').is_some() {
        WordKind::Glob
    } else {
        WordKind::Literal
    }
}

/// Agents write commit messages as `"$(cat <<'EOF' …)"`. Nothing in that body runs, but its quotes and brackets mislead
/// the parser. Returns the word without the body, or `None` if it is not of this form.
fn without_message(word: &str) -> Option<String> {
    let (before, rest) = word.split_once("$(cat <<'")?;
    let (tag, rest) = rest.split_once("'\n")?;
    let plain = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "-_=".contains(c));
    let after = format!("\n{rest}").split_once(&format!("\n{tag}"))?.1.strip_prefix('\n')?.to_owned();
    if plain(before.strip_suffix('"').unwrap_or(before)) && plain(tag) {
        Some(format!("{before}$(cat\n{after}"))
    } else {
        None
    }
}

impl CommandChecker<'_> {
    pub(super) fn word(self, source: &str) -> CheckResult<Arg> {
        let shortened = without_message(source);
        let source = shortened.as_deref().unwrap_or(source);
        let pieces = word::parse(source, &ParserOptions::default()).map_err(|_| unreadable())?;
        let mut arg = self.pieces(source, &pieces)?;
        let bare = pieces.iter().map(|piece| if let WordPiece::Text(text) = &piece.piece { text } else { "_" });
        arg.kind = arg.kind.max(pattern_kind(&bare.collect::<String>()));
        Ok(arg)
    }

    /// Like [`CommandChecker::word`], for text in which substitutions run but quotes have no meaning, as in a
    /// here-document.
    pub(super) fn expanded_text(self, source: &str) -> CheckResult<Arg> {
        self.pieces(source, &word::parse_heredoc(source, &ParserOptions::default()).map_err(|_| unreadable())?)
    }

    fn pieces(self, source: &str, pieces: &[WordPieceWithSource]) -> CheckResult<Arg> {
        let mut arg = Arg::of("");
        for piece in pieces {
            let part = self.piece(source, piece)?;
            arg.text.push_str(&part.text);
            arg.kind = arg.kind.max(part.kind);
        }
        Ok(arg)
    }

    fn piece(self, source: &str, piece: &WordPieceWithSource) -> CheckResult<Arg> {
        let source_text = source.get(piece.start_index..piece.end_index).ok_or_else(unreadable)?;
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
            WordPiece::TildeExpansion(_) => return Ok(Arg::of(source_text)),
            WordPiece::DoubleQuotedSequence(inner) | WordPiece::GettextDoubleQuotedSequence(inner) => {
                return self.pieces(source, inner);
            }
            WordPiece::AnsiCQuotedText(_) => {}
            // Bash can make a substitution of each of these, where the parser sees text.
            WordPiece::ParameterExpansion(_) if ["<(", ">(", "$\""].iter().any(|mark| source_text.contains(mark)) => {
                return Err(unreadable());
            }
            WordPiece::ParameterExpansion(_) if ["$HOME", "${HOME}"].contains(&source_text) => {
                return Ok(Arg { text: "~".to_owned(), kind: WordKind::Expanded });
            }
            WordPiece::CommandSubstitution(script) => self.script(script)?,
            WordPiece::BackquotedCommandSubstitution(script) => self.script(&script.replace("\\$", "$"))?,
            // Defaults, patterns, indexes and operands may all hold substitutions.
            WordPiece::ParameterExpansion(_) | WordPiece::ArithmeticExpression(_) => {
                self.deeper()?.expanded_text(source_text.get(1..).unwrap_or_default())?;
            }
        }
        Ok(Arg::unknown())
    }
}

fn unreadable() -> GateRefusal {
    GateRefusal::Unparsed("a quote or an expansion is unclear".to_owned())
}
