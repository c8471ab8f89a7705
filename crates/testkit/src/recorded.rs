//! Files that list what others rely on, one fact to a line. Adding a line is safe. Removing one is a breaking change.

use std::{collections::BTreeSet, env, fs, path::Path};

/// Panics unless `file` holds these facts. `GREENRAIL_RECORD=1` writes additions to it, and `=break` any change.
#[track_caller]
pub fn assert_recorded(file: &Path, facts: impl IntoIterator<Item = String>) {
    let facts: BTreeSet<_> = facts.into_iter().collect();
    let recorded: BTreeSet<_> = fs::read_to_string(file).unwrap_or_default().lines().map(str::to_owned).collect();
    let listed = |lines: &mut dyn Iterator<Item = &String>| lines.map(|line| format!("{line}\n")).collect::<String>();
    let gone = listed(&mut recorded.difference(&facts));
    let new = listed(&mut facts.difference(&recorded));
    let record = env::var("GREENRAIL_RECORD").ok();
    let name = file.display();
    assert!(
        gone.is_empty() || record.as_deref() == Some("break"),
        "This may break what others have written. Gone from {name}:\n{gone}\nNew:\n{new}\n\
         If users gain by the break, put the upgrade step in CHANGELOG.md and run this test with GREENRAIL_RECORD=break."
    );
    if record.is_some() {
        fs::write(file, listed(&mut facts.iter())).expect("write the record");
    } else {
        assert!(
            new.is_empty(),
            "Not yet in {name}:\n{new}\nTo record an addition, run this test with GREENRAIL_RECORD=1."
        );
    }
}
