//! Replaces known secret values with `[masked]` in text, JSON and streams.

use std::{
    fmt,
    io::{self, BufRead, Write},
    sync::Arc,
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde_json::Value;

/// The text that replaces a secret.
pub(crate) const MASK: &str = "[masked]";

/// The shortest start of a secret that is masked in shortened text. Fewer bytes would often match by chance.
const MIN_MASKED_PREFIX: usize = 4;

/// Masks each secret as it is, and as it is written inside a JSON string. It also masks each long line of a multi-line
/// secret.
#[derive(Clone, Default)]
pub struct Masker {
    patterns: Arc<[String]>,
    finder: Option<AhoCorasick>,
    /// The text that replaces a secret, if it is not [`MASK`].
    mask: Option<Arc<str>>,
}

/// A secret as it is, and as it is written inside a JSON string.
pub(crate) fn spellings(secret: &str) -> [String; 2] {
    let quoted = Value::from(secret).to_string();
    [secret, &quoted[1..quoted.len() - 1]].map(str::to_owned)
}

/// The lines of a secret that are long enough to give part of it away. The `-----BEGIN` lines of a key are left out.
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
        // This kind of automaton uses the least memory, which matters because each supervisor has one.
        let finder = if patterns.is_empty() {
            None
        } else {
            let built = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&patterns);
            Some(built.expect("only gigabytes of secrets overflow the automaton"))
        };
        Self { patterns: patterns.into(), finder, mask: None }
    }

    /// Replaces secrets with `mask` instead of `[masked]`.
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

    /// Masks text that was shortened with `…` before it got here. If the cut went through a secret, the part before the
    /// `…` is masked too.
    pub fn mask_shortened(&self, text: &str) -> String {
        let mask_start = |part: &str| {
            let Some(kept) = part.strip_suffix('…') else { return part.to_owned() };
            match self.possible_secret_prefix_len(kept.as_bytes()) {
                begun if begun >= MIN_MASKED_PREFIX => {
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
            // An answer may be large, so it is copied only if it has a secret.
            Value::String(text) if self.finder.as_ref().is_some_and(|finder| finder.is_match(&*text)) => {
                let masked = self.mask_bytes(std::mem::take(text).as_bytes());
                *text = String::from_utf8_lossy(&masked).into_owned();
            }
            Value::Array(items) => {
                for item in items {
                    self.mask_json(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.mask_json(field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => {}
        }
    }

    pub fn stream(&self) -> MaskStream {
        MaskStream { masker: self.clone(), held: Vec::new(), hidden: 0 }
    }

    /// Writes `bytes[..cut]` to `out`, masked. The first `hidden` bytes are skipped, because a mask that was written
    /// earlier covers them. Secrets that overlap share one mask. Returns how many bytes after `cut` the last mask
    /// covers.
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
    fn possible_secret_prefix_len(&self, bytes: &[u8]) -> usize {
        let begun = |pattern: &String| (1..pattern.len()).rev().find(|&n| bytes.ends_with(&pattern.as_bytes()[..n]));
        self.patterns.iter().filter_map(begun).max().unwrap_or(0)
    }
}

/// Masks a stream that arrives in chunks, even if a secret is split between two. It holds back only the bytes that may
/// be the start of a secret.
pub struct MaskStream {
    masker: Masker,
    held: Vec<u8>,
    hidden: usize,
}

impl MaskStream {
    pub fn push(&mut self, chunk: &[u8], out: &mut Vec<u8>) {
        self.held.extend_from_slice(chunk);
        self.release(self.held.len() - self.masker.possible_secret_prefix_len(&self.held), out);
    }

    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.release(self.held.len(), out);
    }

    fn release(&mut self, cut: usize, out: &mut Vec<u8>) {
        self.hidden = self.masker.mask_prefix(&self.held, self.hidden, cut, out);
        self.held.drain(..cut);
    }
}
