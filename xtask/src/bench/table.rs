//! Figures, their targets, and the table that shows them.

use anyhow::{Context, Result};
use std::{fs, path::Path, process::Command, thread};

const BEGIN: &str = "<!-- bench: begin -->";
const END: &str = "<!-- bench: end -->";

pub(super) struct Row {
    pub(super) workload: String,
    pub(super) figure: f64,
    /// The target.
    pub(super) at_most: f64,
    pub(super) unit: Unit,
    /// What the figure was worked out from.
    pub(super) detail: String,
}

#[derive(Clone, Copy)]
pub(super) enum Unit {
    Times,
    Count(&'static str),
    Megabytes,
    Percent,
}

impl Unit {
    fn show(self, value: f64) -> String {
        let rounded = |digits: i32| (value * 10f64.powi(digits)).round() / 10f64.powi(digits);
        match self {
            Self::Times => format!("{} ×", rounded(if value < 2.0 { 3 } else { 1 })),
            Self::Count(things) if value == 1.0 => format!("1 {}", things.trim_end_matches('s')),
            Self::Count(things) => format!("{value} {things}"),
            Self::Megabytes => format!("{} MB", rounded(1)),
            Self::Percent => format!("{}%", rounded(2)),
        }
    }
}

pub(super) fn render(rows: &[Row]) -> Result<String> {
    let mut table = "| workload | measured | at most | | from |\n| --- | --- | --- | --- | --- |\n".to_owned();
    for Row { workload, figure, at_most, unit, detail } in rows {
        let verdict = if figure <= at_most { "met" } else { "**missed**" };
        table += &format!("| {workload} | {} | {} | {verdict} | {detail} |\n", unit.show(*figure), unit.show(*at_most));
    }
    Ok(format!("{table}\n{}", hardware()?))
}

fn hardware() -> Result<String> {
    let output_of = |program: &str, argument: &str| -> Result<String> {
        Ok(String::from_utf8_lossy(&Command::new(program).arg(argument).output()?.stdout).trim().to_owned())
    };
    let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = processors.lines().find_map(|line| line.strip_prefix("model name")?.split_once(": "));
    Ok(format!(
        "Measured on {} cores ({}), {}, {}.",
        thread::available_parallelism()?,
        model.map_or("of no known model", |(_, model)| model),
        output_of("uname", "-srm")?,
        output_of("git", "version")?
    ))
}

pub(super) fn replace_in(page: &Path, table: &str) -> Result<()> {
    let text = fs::read_to_string(page).with_context(|| format!("cannot read {}", page.display()))?;
    let around = text.split_once(BEGIN).and_then(|(before, rest)| Some((before, rest.split_once(END)?.1)));
    let (before, after) = around.with_context(|| format!("put {BEGIN} and {END} around the table of {page:?}"))?;
    Ok(fs::write(page, format!("{before}{BEGIN}\n\n{table}\n\n{END}{after}"))?)
}

/// The medians of two measures that take turns, so that a change in the machine's load affects both.
pub(super) fn alternating(
    repeats: usize,
    mut one: impl FnMut() -> Result<f64>,
    mut other: impl FnMut() -> Result<f64>,
) -> Result<(f64, f64)> {
    let pairs: Result<(Vec<_>, Vec<_>)> = (0..repeats).map(|_| Ok((one()?, other()?))).collect();
    pairs.map(|(ones, others)| (median(ones), median(others)))
}

pub(super) fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied().unwrap_or(f64::NAN)
}

pub(super) fn time(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", seconds * 1000.0) } else { format!("{seconds:.2} s") }
}
