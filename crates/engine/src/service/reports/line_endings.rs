//! The line endings of a changed file. Nobody can see them, so a diff has to tell when they change.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Ending {
    Lf,
    CrLf,
    Mixed,
}

/// Before and after the change. `None` for a file with no line end.
pub(super) struct LineEndings([Option<Ending>; 2]);

impl Ending {
    fn of(text: &str) -> Option<Self> {
        match (text.matches('\n').count(), text.matches("\r\n").count()) {
            (0, _) => None,
            (_, 0) => Some(Self::Lf),
            (all, with_return) if all == with_return => Some(Self::CrLf),
            _ => Some(Self::Mixed),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Lf => "LF",
            Self::CrLf => "CRLF",
            Self::Mixed => "a mix of LF and CRLF",
        }
    }
}

impl LineEndings {
    pub(super) fn of([before, after]: &[String; 2]) -> Self {
        let is_binary = before.contains('\0') || after.contains('\0');
        Self(if is_binary { [None; 2] } else { [Ending::of(before), Ending::of(after)] })
    }

    /// What to say in place of the lines whose ending alone has changed.
    pub(super) fn note(&self) -> Option<String> {
        let [Some(before), Some(after)] = self.0 else { return None };
        let [from, to] = [before, after].map(Ending::name);
        (before != after).then(|| {
            format!("The line endings have changed from {from} to {to}. Lines that differ only in that are left out.")
        })
    }

    /// A line without its ending. A carriage return stays where it may be what has changed.
    pub(super) fn trim<'a>(&self, line: &'a str) -> &'a str {
        let line = line.strip_suffix('\n').unwrap_or(line);
        let [before, after] = self.0;
        if before == after && before != Some(Ending::CrLf) { line } else { line.strip_suffix('\r').unwrap_or(line) }
    }
}
