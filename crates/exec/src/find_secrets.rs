//! Searches bytes or a stream for known secrets, and reports which of them occur. `mask.rs` hides secrets instead.

use std::{
    collections::BTreeSet,
    io::{self, Read},
};

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use crate::mask::{long_lines, spellings};

const CHUNK_BYTES: u64 = 64 << 10;

/// Looks for each secret as it is, and as it is written inside a JSON string. Each long line of a multi-line secret,
/// such as a private key, counts as a secret of its own.
pub struct SecretFinder {
    /// For each pattern of the automaton, the secret that it stands for.
    secrets: Vec<String>,
    automaton: AhoCorasick,
}

impl SecretFinder {
    pub fn new<S: AsRef<str>>(secrets: impl IntoIterator<Item = S>) -> Self {
        let mut wanted = BTreeSet::new();
        for secret in secrets {
            let secret = secret.as_ref();
            // A line with a space in it, such as `"type": "service_account",`, is not part of the key itself.
            let key_lines = long_lines(secret).filter(|line| !line.contains(char::is_whitespace));
            wanted.extend(key_lines.chain([secret]).filter(|part| !part.is_empty()).map(str::to_owned));
        }
        let spelt = wanted.iter().flat_map(|secret| spellings(secret).map(|pattern| (pattern, secret.clone())));
        let (patterns, secrets): (Vec<String>, Vec<String>) = spelt.unzip();
        let built = AhoCorasick::builder().kind(Some(AhoCorasickKind::ContiguousNFA)).build(patterns);
        Self { secrets, automaton: built.expect("only gigabytes of secrets overflow the automaton") }
    }

    pub fn in_bytes(&self, bytes: &[u8]) -> BTreeSet<&str> {
        let mut found = BTreeSet::new();
        for hit in self.automaton.find_overlapping_iter(bytes) {
            found.insert(self.secrets[hit.pattern().as_usize()].as_str());
        }
        found
    }

    /// Like [`SecretFinder::in_bytes`], but reads a stream to its end in bounded memory. The stream search of
    /// `aho_corasick` is not used, because it would miss a secret that overlaps another.
    pub fn in_stream(&self, stream: &mut dyn Read) -> io::Result<BTreeSet<&str>> {
        let mut found = BTreeSet::new();
        let mut window = Vec::new();
        while stream.take(CHUNK_BYTES).read_to_end(&mut window)? > 0 {
            found.append(&mut self.in_bytes(&window));
            window.drain(..window.len().saturating_sub(self.automaton.max_pattern_len()));
        }
        Ok(found)
    }
}
