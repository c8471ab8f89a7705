//! A small change with a new test, in real projects of the corpus. greenrail infers their set-up and checks, and has its
//! default settings. A model wrote the changes for this benchmark.

use super::table::{Row, Unit, time};
use crate::{
    corpus,
    replay::{
        self, Programs, Reviewer, User, git,
        report::{Timing, ending, items},
    },
    setup,
};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::{fs, io::Write, path::Path, time::Instant};

/// A project's name, and what is appended to which of its files.
type Change = (&'static str, [(&'static str, &'static str); 2]);

const CHANGES: [Change; 3] = [
    (
        "tomlkit",
        [
            ("tomlkit/api.py", "\n\ndef count_keys(text: str) -> int:\n    return len(parse(text))\n"),
            (
                "tests/test_api.py",
                "\n\ndef test_count_keys():\n    assert tomlkit.api.count_keys(\"a = 1\\nb = 2\") == 2\n",
            ),
        ],
    ),
    (
        "flask",
        [
            ("src/flask/helpers.py", "\n\ndef is_weak(tag: str) -> bool:\n    return tag.startswith(\"W/\")\n"),
            ("tests/test_helpers.py", "\n\ndef test_is_weak():\n    assert flask.helpers.is_weak(\"W/1\")\n"),
        ],
    ),
    (
        "semver",
        [
            (
                "src/lib.rs",
                "\nimpl Version {\n    /// Whether this is 1.0.0 or later.\n    pub fn is_stable(&self) -> bool {\n        \
                 self.major > 0\n    }\n}\n",
            ),
            (
                "tests/test_version.rs",
                "\n#[test]\nfn test_is_stable() {\n    assert!(version(\"1.2.3\").is_stable());\n}\n",
            ),
        ],
    ),
];

pub(super) fn real_projects(binary: &Path) -> Result<Vec<Row>> {
    setup::for_the_corpus()?;
    let programs = Programs::install(binary, Vec::new())?;
    CHANGES.iter().map(|change| measure(&programs, change).with_context(|| change.0)).collect()
}

fn measure(programs: &Programs, (name, appended): &Change) -> Result<Row> {
    let dir = replay::temp_dir("bench-")?;
    let upstream = corpus::repository_of(name, dir.path())?;
    for (file, text) in appended {
        fs::File::options().append(true).open(upstream.join(file))?.write_all(text.as_bytes())?;
    }
    let patch = dir.path().join("change.patch");
    git(&upstream, &["diff", &format!("--output={}", patch.display())])?;
    let user = User::new(programs, dir.path(), &upstream)?;
    user.configure(json!({}), &patch, Reviewer::Refuses)?;

    let run = |id: &str| {
        let began = Instant::now();
        let report = user.run(id, &[])?;
        let took = began.elapsed().as_secs_f64();
        ensure!(report["state"] == "verified" && report["proof"]["level"] == "tests", "{}", ending(&report));
        anyhow::Ok((report, took))
    };
    let (_, cold) = run("cold")?;
    let (report, warm) = run("warm")?;
    let Timing { verdict, suite } = Timing::of(&report, &user.trace("warm")?).context("no check has passed")?;
    let on_base = items(&report["checks"]).filter(|it| it["purpose"] == "base" && it["remembered"] == false).count();
    Ok(Row {
        workload: format!("The same in {name}, in its second run"),
        figure: verdict / suite,
        at_most: 1.25,
        unit: Unit::Times,
        detail: format!(
            "{} against {}. The first run took {}; set-ups: {}. The second took {}; set-ups: {}, and checks on the \
             base: {on_base}",
            time(verdict),
            time(suite),
            time(cold),
            set_ups(&user, "cold")?,
            time(warm),
            set_ups(&user, "warm")?
        ),
    })
}

/// How many set-up commands a run has started.
fn set_ups(user: &User, run: &str) -> Result<usize> {
    let mut count = 0;
    for job in fs::read_dir(user.home.join(".local/state/greenrail/runs").join(run).join("jobs"))? {
        let parts = fs::read_dir(job?.path())?.flatten();
        count += parts.filter(|part| part.file_name().as_encoded_bytes().starts_with(b"setup-")).count();
    }
    Ok(count)
}
