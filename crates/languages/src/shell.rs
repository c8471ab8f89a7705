//! A rough parser for shell scripts and command lines. It only has to find which programs and files they run, so it
//! accepts anything and never fails.

pub(crate) enum ShellPart {
    Command(Vec<String>),
    /// A subshell starts. A `cd` inside it lasts only until its `Close`.
    Open,
    Close,
}

/// Splits a shell script at its unquoted operators.
pub(crate) fn split_script(script: &str) -> Vec<ShellPart> {
    let mut parts = Vec::new();
    let mut command = String::new();
    let mut quote = None;
    let mut outer_quotes = Vec::new();
    let mut letters = script.chars().chain(['\n']).peekable();
    while let Some(letter) = letters.next() {
        // `$(` starts a command even inside double quotes.
        let substitutes = quote == Some('"') && letter == '(' && command.ends_with('$');
        match (quote, letter) {
            (None | Some('"'), '\\') => command.extend([Some(letter), letters.next()].into_iter().flatten()),
            (None, '#') if command.is_empty() || command.ends_with(char::is_whitespace) => {
                while letters.next_if(|&next| next != '\n').is_some() {}
            }
            _ if substitutes || (quote.is_none() && ";&|()`\n".contains(letter)) => {
                command.extend(quote);
                parts.extend(shlex::split(&std::mem::take(&mut command)).map(ShellPart::Command));
                if letter == '(' {
                    outer_quotes.push(quote.take());
                    parts.push(ShellPart::Open);
                } else if letter == ')' {
                    quote = outer_quotes.pop().flatten();
                    command.extend(quote);
                    parts.push(ShellPart::Close);
                }
            }
            (None, '"' | '\'') => {
                quote = Some(letter);
                command.push(letter);
            }
            _ => {
                quote = quote.filter(|&open| open != letter);
                command.push(letter);
            }
        }
    }
    parts
}

/// A command line's options, and what follows them.
pub(crate) struct Arguments<'a> {
    options: Vec<(&'a str, &'a str)>,
    pub(crate) rest: &'a [String],
}

impl<'a> Arguments<'a> {
    /// Reads options up to the first operand. `with_value` lists the options that take the next word, with spaces
    /// between them.
    pub(crate) fn read(mut words: &'a [String], with_value: &str) -> Self {
        let mut options = Vec::new();
        while let Some((word, rest)) = words.split_first().filter(|(word, _)| word.starts_with('-')) {
            words = rest;
            if with_value.split(' ').any(|option| option == word)
                && let Some((value, rest)) = words.split_first()
            {
                options.push((word.as_str(), value.as_str()));
                words = rest;
            } else {
                options.push(word.split_once('=').unwrap_or((word, "")));
            }
        }
        Self { options, rest: words }
    }

    /// Reads options wherever they stand, and returns the operands too.
    pub(crate) fn read_all(mut words: &'a [String], with_value: &str) -> (Self, Vec<&'a str>) {
        let mut options = Vec::new();
        let mut operands = Vec::new();
        loop {
            let read = Self::read(words, with_value);
            options.extend(read.options);
            let Some((operand, rest)) = read.rest.split_first() else { return (Self { options, rest: &[] }, operands) };
            operands.push(operand.as_str());
            words = rest;
        }
    }

    /// The values of these options. One that takes none has the empty value.
    pub(crate) fn values(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| names.split(' ').any(|it| it == *name)).map(|(_, value)| *value)
    }

    pub(crate) fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    /// Whether a one-letter option is given, alone or in a group such as `-ec`.
    pub(crate) fn has_letter(&self, letter: char) -> bool {
        self.options.iter().any(|(name, _)| !name.starts_with("--") && name.contains(letter))
    }
}

/// `path` as seen from the folder `dir`, relative to the repository's root. `None` if it leaves the repository.
pub fn resolve(dir: &str, path: &str) -> Option<String> {
    let path = ["$PWD/", "${PWD}/"].iter().find_map(|here| path.strip_prefix(here)).unwrap_or(path);
    if path.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in dir.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            part => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

/// Whether `name` is in a list of programs or options that has spaces between the names.
pub(crate) fn is_among(names: &str, name: &str) -> bool {
    names.split(' ').any(|listed| listed == name)
}
