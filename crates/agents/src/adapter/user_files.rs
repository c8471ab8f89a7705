//! Reads an agent's own files of settings. Most of them are optional, and the agent itself reports what is wrong with
//! them. So a file that cannot be used is logged here, and treated as absent.

use serde_json::Value;
use std::{fs, io, path::Path};
use tracing::debug;

/// A file's bytes, or `None` if it is absent or cannot be read.
pub(super) fn read_optional(path: &Path) -> Option<Vec<u8>> {
    fs::read(path).inspect_err(|error| log_unless_missing(path, error)).ok()
}

/// The entries of a folder. It has none if it is absent or cannot be read.
pub(super) fn list_optional(dir: &Path) -> Vec<fs::DirEntry> {
    let entries = fs::read_dir(dir).inspect_err(|error| log_unless_missing(dir, error));
    let entries = entries.into_iter().flatten();
    entries.filter_map(|entry| entry.inspect_err(|error| log_unless_missing(dir, error)).ok()).collect()
}

fn log_unless_missing(path: &Path, error: &io::Error) {
    if !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) {
        debug!(path = %path.display(), %error, "cannot read an agent's file; treating it as absent");
    }
}

/// A JSON file, which may have comments. Null if it is absent, cannot be read or is not valid.
pub fn read_json(path: &Path) -> Value {
    let Some(bytes) = read_optional(path) else { return Value::Null };
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    jsonc_parser::parse_to_serde_value(&text, &Default::default()).unwrap_or_else(|_| {
        // The parser's error is not logged, since the file may hold keys.
        debug!(path = %path.display(), "an agent's file is not valid JSON; treating it as absent");
        Value::Null
    })
}

/// Merges `layer` into `settings`, table by table. Its values win, except that a null changes nothing.
pub(super) fn merge(settings: &mut Value, layer: Value) {
    match (settings, layer) {
        (_, Value::Null) => {}
        (Value::Object(settings), Value::Object(layer)) => {
            for (name, value) in layer {
                merge(settings.entry(name).or_insert(Value::Null), value);
            }
        }
        (settings, layer) => *settings = layer,
    }
}
