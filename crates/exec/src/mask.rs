//! Hides known secret values in text, JSON and streams.

use std::fmt;
use std::io::{self, BufRead, Write};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde_json::Value;

/// What stands in a secret's place.
pub(crate) const MASK: &str = "[masked]";

/// Fewer bytes than this match the start of some secret by chance.
const SHORTEST_TELLING_START: usize = 4;

/// Masks each secret as it is and as a JSON string spells it, and each long line of one that has several.
#[derive(Clone, Default)]
pub struct Masker {
    patterns: Arc<[String]>,
    finder: Option<AhoCorasick>,
    /// `None` for [`MASK`].
    mask: Option<Arc<str>>,
}

/// A secret as it is, and as a JSON string spells it.
pub(crate) fn spellings(secret: &str) -> [String; 2] {
    let quoted = Value::from(secret).to_string();
    [secret, &quoted[1..quoted.len() - 1]].map(str::to_owned)
}

/// The lines of a secret that would give a part of it away.
pub(crate) fn long_lines(secret: &str) -> impl Iterator<Item = &str> {
    secret.lines().map(str::trim).filter(|line| line.len() >= 16 && !line.starts_with("-----"))
}

impl fmt::Debug for Masker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Masker").finish_non_exhaustive()
    }
}

impl Masker {
    pub fn new<S: AsRef<str>>(secrets: impl IntoIterator<Item = S>) -> Self {
        let mut patterns = Vec::new();
        for secret in secrets {
            let secret = secret.as_ref();
            patterns.extend(spellings(secret));
            patterns.extend(long_lines(secret).map(str::to_owned));
        }
        patterns.retain(|pattern| !pattern.is_empty());
        patterns.sort_unstable();
        patterns.dedup();
        // The smallest automaton, as each supervisor holds one.
        let finder = (!patterns.is_empty()).then(|| {
            let built = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&patterns);
            built.expect("only gigabytes of secrets overflow the automaton")
        });
        Self { patterns: patterns.into(), finder, mask: None }
    }

    /// Writes this in a secret's place.
    pub fn with_mask(self, mask: &str) -> Self {
        Self { mask: Some(mask.into()), ..self }
    }

    pub fn mask(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.mask_bytes(text.as_bytes())).into_owned()
    }

    pub fn mask_bytes(&self, bytes: &[u8]) -> Vec<u8> {
        let mut masked = Vec::with_capacity(bytes.len());
        self.mask_prefix(bytes, 0, bytes.len(), &mut masked);
        masked
    }

    /// For text that was cut short with `…` before it was masked: the start of a secret before one is masked too.
    pub fn mask_shortened(&self, text: &str) -> String {
        let mask_start = |part: &str| {
            let Some(kept) = part.strip_suffix('…') else { return part.to_owned() };
            match self.undecided(kept.as_bytes()) {
                begun if begun >= SHORTEST_TELLING_START => {
                    format!("{}{}…", &kept[..kept.len() - begun], self.replacement())
                }
                _ => part.to_owned(),
            }
        };
        self.mask(text).split_inclusive('…').map(mask_start).collect()
    }

    /// Writes all of `source` to `out`, masked.
    pub fn copy(&self, source: &mut dyn BufRead, out: &mut dyn Write) -> io::Result<()> {
        let mut stream = self.stream();
        let mut masked = Vec::new();
        loop {
            let chunk = source.fill_buf()?;
            let read = chunk.len();
            if read == 0 {
                stream.finish(&mut masked);
                return out.write_all(&masked);
            }
            stream.push(chunk, &mut masked);
            source.consume(read);
            out.write_all(&masked)?;
            masked.clear();
        }
    }

    fn replacement(&self) -> &str {
        self.mask.as_deref().unwrap_or(MASK)
    }

    /// Masks every string value, so the shape of the JSON survives.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.mask_json(field)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    pub fn stream(&self) -> MaskStream {
        MaskStream { masker: self.clone(), held: Vec::new(), hidden: 0 }
    }

    /// Writes out `bytes[..cut]`, of which the first `hidden` are under an earlier mask. Secrets that overlap share one
    /// mask. Returns how many bytes past `cut` are hidden.
    fn mask_prefix(&self, bytes: &[u8], hidden: usize, cut: usize, out: &mut Vec<u8>) -> usize {
        let matches = self.finder.iter().flat_map(|finder| finder.find_overlapping_iter(bytes));
        let mut spans: Vec<_> = matches.map(|m| (m.start(), m.end())).filter(|span| span.0 < cut).collect();
        spans.sort_unstable();
        let mut done = hidden;
        for (start, end) in spans {
            if start >= done {
                out.extend_from_slice(&bytes[done..start]);
                out.extend_from_slice(self.replacement().as_bytes());
            }
            done = done.max(end);
        }
        out.extend_from_slice(&bytes[done.min(cut)..cut]);
        done.saturating_sub(cut)
    }

    /// The length of the longest ending of `bytes` that more bytes could turn into a secret.
    fn undecided(&self, bytes: &[u8]) -> usize {
        let begun = |pattern: &String| (1..pattern.len()).rev().find(|&n| bytes.ends_with(&pattern.as_bytes()[..n]));
        self.patterns.iter().filter_map(begun).max().unwrap_or(0)
    }
}

/// Masks across chunk boundaries. It holds back only what may be the start of a secret.
pub struct MaskStream {
    masker: Masker,
    held: Vec<u8>,
    hidden: usize,
}

impl MaskStream {
    pub fn push(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        self.held.extend_from_slice(chunk);
        self.release(self.held.len() - self.masker.undecided(&self.held), out);
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.release(self.held.len(), out);
    }

    fn release(&mut self, cut: usize, out: &mut Vec<u8>) {
        self.hidden = self.masker.mask_prefix(&self.held, self.hidden, cut, out);
        self.held.drain(..cut);
    }
}
