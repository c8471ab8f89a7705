//! Parses a shell script for the shell gate, and visits every simple command in it, including those inside loops,
//! functions, pipelines and redirections. Where the parser and bash could disagree, the script is refused.

use super::{
    CheckResult, CommandChecker, GateRefusal,
    words::{Arg, WordKind},
};
use brush_parser::{
    ParserOptions, SourceSpan, Token,
    ast::{self, Command, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoRedirect},
    parse_tokens, uncached_tokenize_str,
};

/// Where a command's stdin comes from. This matters if the command is a shell, which would run its input.
#[derive(Clone)]
pub(super) enum Stdin {
    Unknown,
    File,
    Text(Arg),
}

impl CommandChecker<'_> {
    /// Parses `source` as bash, and checks every command in it.
    pub(super) fn script(self, source: &str) -> CheckResult {
        let options = ParserOptions::default();
        let unparsed =
            |error: &dyn std::error::Error| GateRefusal::Unparsed(error.to_string().chars().take(200).collect());
        let text = format!("{source}\n");
        let tokens = uncached_tokenize_str(&text, &options.tokenizer_options()).map_err(|error| unparsed(&error))?;
        // The parser counts positions in characters.
        let source: &[char] = &text.chars().collect::<Vec<_>>();
        if !expansions_are_intact(&tokens, source) {
            return Err(GateRefusal::Unparsed(
                "an expansion holds a comment, or follows `<<TAG` on its line".to_owned(),
            ));
        }
        let program = parse_tokens(&tokens, &options).map_err(|error| unparsed(&error))?;
        let visitor = SyntaxVisitor { gate: self.deeper()?, source };
        if self.policy.strict && !visitor.is_one_literal_command(&program)? {
            return Err(GateRefusal::NotStrict);
        }
        visitor.lists(&program.complete_commands)
    }
}

/// Whether each token with an expansion still matches its source text. The tokenizer rebuilds such text, and loses
/// parts of it while a here-document is pending. A lost part could hide a command.
fn expansions_are_intact(tokens: &[Token], source: &[char]) -> bool {
    let without_whitespace = |text: &str| text.replace("\\\n", "").split_whitespace().collect::<String>();
    tokens.iter().enumerate().all(|(index, token)| {
        let is_document =
            index >= 2 && matches!(&tokens[index - 2], Token::Operator(op, _) if op == "<<" || op == "<<-");
        let span = token.location().start.index..token.location().end.index;
        is_document
            || !token.to_str().contains('$')
            || source.get(span).is_some_and(|chars| {
                without_whitespace(&String::from_iter(chars)) == without_whitespace(token.to_str())
            })
    })
}

/// Visits the syntax tree of one script. Each method checks one kind of node.
struct SyntaxVisitor<'a> {
    gate: CommandChecker<'a>,
    source: &'a [char],
}

impl SyntaxVisitor<'_> {
    fn is_one_literal_command(&self, program: &ast::Program) -> CheckResult<bool> {
        let [ast::CompoundList(items)] = &program.complete_commands[..] else { return Ok(false) };
        let [ast::CompoundListItem(list, ast::SeparatorOperator::Sequence)] = &items[..] else { return Ok(false) };
        let ([Command::Simple(command)], []) = (&list.first.seq[..], &list.additional[..]) else { return Ok(false) };
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            let (Item::Word(word) | Item::AssignmentWord(_, word)) = item else { return Ok(false) };
            if self.gate.word(&word.value)?.kind != WordKind::Literal {
                return Ok(false);
            }
        }
        Ok(command.prefix.is_none())
    }

    fn lists<'l>(&self, lists: impl IntoIterator<Item = &'l ast::CompoundList>) -> CheckResult {
        for list in lists {
            self.list(list)?;
        }
        Ok(())
    }

    fn list(&self, list: &ast::CompoundList) -> CheckResult {
        let pipelines = list.0.iter().flat_map(|item| item.0.iter()).map(|(_, pipeline)| pipeline);
        for command in pipelines.flat_map(|pipeline| &pipeline.seq) {
            self.command(command)?;
        }
        Ok(())
    }

    fn command(&self, command: &Command) -> CheckResult {
        let redirects = match command {
            Command::Simple(simple) => return self.simple(simple),
            Command::Compound(compound, redirects) => self.compound(compound).map(|()| redirects),
            Command::Function(function) => self.compound(&function.body.0).map(|()| &function.body.1),
            Command::ExtendedTest(test, redirects) => self.test(&test.expr).map(|()| redirects),
        }?;
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            self.redirect(redirect)?;
        }
        Ok(())
    }

    fn simple(&self, command: &ast::SimpleCommand) -> CheckResult {
        let mut stdin = Stdin::Unknown;
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut stdin)?;
        }
        let mut argv = Vec::new();
        argv.extend(command.word_or_name.as_ref().map(|word| self.gate.word(&word.value)).transpose()?);
        for item in command.suffix.iter().flat_map(|suffix| &suffix.0) {
            argv.extend(self.item(item, &mut stdin)?);
        }
        self.gate.run(&argv, &stdin)
    }

    fn item(&self, item: &Item, stdin: &mut Stdin) -> CheckResult<Option<Arg>> {
        match item {
            Item::Word(word) | Item::AssignmentWord(_, word) => self.gate.word(&word.value).map(Some),
            Item::ProcessSubstitution(_, subshell) => self.list(&subshell.list).map(|()| Some(Arg::of("/dev/fd/63"))),
            Item::IoRedirect(redirect) => {
                if let (None | Some(0), Some(input)) = self.redirect(redirect)? {
                    *stdin = input;
                }
                Ok(None)
            }
        }
    }

    /// Checks a redirection. Returns its file descriptor and, if it is an input, what the command would read.
    fn redirect(&self, redirect: &IoRedirect) -> CheckResult<(Option<i32>, Option<Stdin>)> {
        use ast::IoFileRedirectKind::{DuplicateInput, Read, ReadAndWrite};
        use ast::IoFileRedirectTarget::{Duplicate, Fd, Filename, ProcessSubstitution};
        Ok(match redirect {
            IoRedirect::File(fd, kind, target) => {
                let input = match target {
                    Filename(word) => self.file(word)?,
                    Duplicate(word) => self.file(word).map(|_| Stdin::Unknown)?,
                    ProcessSubstitution(_, subshell) => self.list(&subshell.list).map(|()| Stdin::Unknown)?,
                    Fd(_) => Stdin::Unknown,
                };
                let is_input = matches!(kind, Read | ReadAndWrite | DuplicateInput);
                (*fd, if is_input { Some(input) } else { None })
            }
            // The parser and bash disagree on where such a document ends.
            IoRedirect::HereDocument(_, here) if here.here_end.value.trim_matches(['\'', '"']).is_empty() => {
                return Err(GateRefusal::Unparsed("a here-document has an empty tag".to_owned()));
            }
            IoRedirect::HereDocument(fd, here) if here.requires_expansion => {
                (*fd, Some(Stdin::Text(self.gate.expanded_text(&here.doc.value.replace("\\\n", ""))?)))
            }
            IoRedirect::HereDocument(fd, here) => (*fd, Some(Stdin::Text(Arg::of(&here.doc.value)))),
            IoRedirect::HereString(fd, word) => (*fd, Some(Stdin::Text(self.gate.word(&word.value)?))),
            IoRedirect::OutputAndError(word, _) => self.file(word).map(|_| (None, None))?,
        })
    }

    fn file(&self, word: &ast::Word) -> CheckResult<Stdin> {
        let path = self.gate.word(&word.value)?.text;
        if !self.gate.policy.network && (path.starts_with("/dev/tcp/") || path.starts_with("/dev/udp/")) {
            return Err(GateRefusal::Network("/dev/tcp".to_owned()));
        }
        Ok(if path.starts_with("/dev/") { Stdin::Unknown } else { Stdin::File })
    }

    fn compound(&self, command: &CompoundCommand) -> CheckResult {
        match command {
            CompoundCommand::Arithmetic(arithmetic) => self.arithmetic(arithmetic),
            CompoundCommand::ArithmeticForClause(clause) => {
                for part in [&clause.initializer, &clause.condition, &clause.updater].into_iter().flatten() {
                    self.gate.expanded_text(&part.value)?;
                }
                self.list(&clause.body.list)
            }
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => {
                let folder = self.gate.folder.borrow().clone();
                self.parenthesized(&subshell.loc).and_then(|_| self.list(&subshell.list))?;
                self.gate.folder.replace(folder);
                Ok(())
            }
            CompoundCommand::ForClause(clause) => {
                self.words(clause.values.iter().flatten())?;
                self.list(&clause.body.list)
            }
            CompoundCommand::CaseClause(clause) => {
                self.words(clause.cases.iter().flat_map(|case| &case.patterns).chain([&clause.value]))?;
                self.lists(clause.cases.iter().flat_map(|case| &case.cmd))
            }
            CompoundCommand::IfClause(clause) => {
                let elses = clause.elses.iter().flatten().flat_map(|other| other.condition.iter().chain([&other.body]));
                self.lists([&clause.condition, &clause.then].into_iter().chain(elses))
            }
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            CompoundCommand::Coprocess(coprocess) => {
                self.words(&coprocess.name)?;
                self.command(&coprocess.body)
            }
        }
    }

    /// Returns the source text of a subshell or of arithmetic. Refuses a here-document after `((`, because bash then
    /// runs its lines as commands.
    fn parenthesized(&self, span: &SourceSpan) -> CheckResult<String> {
        let source_text = String::from_iter(self.source.get(span.start.index..span.end.index).unwrap_or_default());
        if source_text.starts_with("((") && source_text.contains("<<") && source_text.contains('\n') {
            return Err(GateRefusal::Unparsed("a here-document follows `((`".to_owned()));
        }
        Ok(source_text)
    }

    /// Checks what the parser calls arithmetic. It also takes `( (a) )` for that, where bash runs two subshells.
    fn arithmetic(&self, command: &ast::ArithmeticCommand) -> CheckResult {
        let source_text = self.parenthesized(&command.loc)?;
        if source_text.starts_with("((") && source_text.ends_with("))") {
            return self.gate.expanded_text(&command.expr.value).map(drop);
        }
        let inside = source_text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        self.gate.script(inside.ok_or_else(|| GateRefusal::Unparsed("its parentheses are unclear".to_owned()))?)
    }

    fn test(&self, test: &ast::ExtendedTestExpr) -> CheckResult {
        use ast::ExtendedTestExpr::{And, BinaryTest, Not, Or, Parenthesized, UnaryTest};
        match test {
            And(left, right) | Or(left, right) => self.test(left).and_then(|()| self.test(right)),
            Not(inner) | Parenthesized(inner) => self.test(inner),
            UnaryTest(_, word) => self.words([word]),
            BinaryTest(_, left, right) => self.words([left, right]),
        }
    }

    fn words<'w>(&self, words: impl IntoIterator<Item = &'w ast::Word>) -> CheckResult {
        for word in words {
            self.gate.word(&word.value)?;
        }
        Ok(())
    }
}
