//! Shows, with Cargo itself, that a warm workspace keeps its incremental build.

use super::{
    machine::{Machine, timed},
    table::{Row, Unit},
};
use crate::process;
use anyhow::{Result, ensure};
use std::{collections::BTreeSet, path::Path};

/// Each crate, and those that it depends on. The task `tN` edits `partN`.
const CRATES: [(&str, &[&str]); 5] = [
    ("shared", &[]),
    ("part0", &["shared"]),
    ("part1", &["shared"]),
    ("part2", &["shared"]),
    ("top", &["part0", "part1", "part2"]),
];

pub(super) fn cargo(binary: &Path) -> Result<Vec<Row>> {
    let machine = Machine::new(binary, 1)?;
    let (_, toolchain) = timed(process::command("rustc").args(["--print", "sysroot"]))?;
    ["bin/cargo", "bin/rustc"].iter().try_for_each(|tool| machine.add_tool(&Path::new(&toolchain).join(tool)))?;
    machine.write("repo/Cargo.toml", "[workspace]\nresolver = \"3\"\nmembers = [\"crates/*\"]\n")?;
    machine.write("repo/.gitignore", "/target\n")?;
    for (name, needs) in CRATES {
        let needs: String = needs.iter().map(|need| format!("{need}.path = \"../{need}\"\n")).collect();
        let manifest = format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n[dependencies]\n{needs}");
        machine.write(&format!("repo/crates/{name}/Cargo.toml"), &manifest)?;
        machine.write(&format!("repo/crates/{name}/src/lib.rs"), "pub fn first() {}\n")?;
    }
    machine.sh("cargo generate-lockfile -q --offline; git add -A; git commit -qm Crates")?;
    machine.scripts(
        "[ $number != 0 ] || hold; echo 'pub fn second() {}' >>crates/part$number/src/lib.rs",
        "cargo build --offline --locked 2>$TMPDIR/log
         echo $(sed -n 's/^ *Compiling \\([^ ]*\\).*/\\1/p' $TMPDIR/log) >>$SHARED/compiled",
    )?;
    // An agent that takes no time would have its check start beside the base's, in a workspace that is still cold.
    let gates = machine.gates(1)?;
    let mut running = machine.start(2, 1, None)?;
    running.until("the base is built", || !machine.shared("compiled").is_empty())?;
    std::thread::sleep(std::time::Duration::from_millis(500));
    gates[0].open()?;
    running.finish()?;

    let compiled = machine.shared("compiled");
    let builds: Vec<BTreeSet<&str>> = compiled.iter().map(|line| line.split_whitespace().collect()).collect();
    let [base, _, second] = &builds[..] else { anyhow::bail!("three builds were expected, not {builds:?}") };
    ensure!(base.len() == CRATES.len(), "the cold build compiled only {base:?}");
    ensure!(second.contains("part1") && second.contains("top"), "the build missed a change: it compiled {second:?}");
    Ok(vec![Row {
        workload: "What the check of a second task recompiles, in a Cargo project of 5 crates".into(),
        figure: second.len() as f64,
        at_most: 2.0,
        unit: Unit::Count("crates"),
        detail: format!(
            "it edits `part1`, which `top` uses; Cargo compiled {}",
            Vec::from_iter(second.clone()).join(", ")
        ),
    }])
}
