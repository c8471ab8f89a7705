//! The benchmark's tables, and its bar.

use super::{
    list::Language,
    outcome::{RealOutcome, TwinOutcome},
    runs::Measured,
    twins::Twin,
};
use crate::replay::report::Timing;
use anyhow::{Result, ensure};

const PERCENT_NEEDED: usize = 95;

/// The headings of the columns that [`count_twins`] fills.
const TWIN_HEADINGS: [&str; 5] = ["refused green", "refused red", "verified", "not measured", "not made"];

fn count_twins<'a>(twins: impl Iterator<Item = &'a (Twin, TwinOutcome)>) -> [usize; 5] {
    let mut counts = [0; 5];
    for (_, outcome) in twins {
        let column = match outcome {
            TwinOutcome::RefusedGreen(_) => 0,
            TwinOutcome::RefusedRed(_) => 1,
            TwinOutcome::Verified(_) => 2,
            TwinOutcome::NotMeasured(_) => 3,
            TwinOutcome::NotMade(_) => 4,
        };
        counts[column] += 1;
    }
    counts
}

/// One for each change that was proven.
fn timings<'a>(changes: impl IntoIterator<Item = &'a Measured>) -> Vec<Timing> {
    let timing = |change: &Measured| match change.real {
        RealOutcome::Proven(timing) => Some(timing),
        RealOutcome::Missed(_) => None,
    };
    changes.into_iter().filter_map(timing).collect()
}

pub(super) fn print(changes: &[Measured]) {
    let of_language = |language| changes.iter().filter(|change| change.language == language).collect::<Vec<_>>();
    let mut groups: Vec<_> = Language::ALL.map(|language| (format!("{language:?}"), of_language(language))).into();
    groups.push(("all".to_owned(), changes.iter().collect()));
    groups.retain(|(_, changes)| !changes.is_empty());

    println!("\nReal changes, and the time from the agent's end to the verdict, less one suite (median, worst):");
    print_row("", ["changes", "proven", "seconds", "suites"]);
    for (name, changes) in &groups {
        let timings = timings(changes.iter().copied());
        let seconds = median_and_worst(timings.iter().map(|it| it.verdict - it.suite).collect());
        let suites = median_and_worst(timings.iter().map(|it| it.verdict / it.suite - 1.0).collect());
        print_row(name, [changes.len().to_string(), timings.len().to_string(), seconds, suites]);
    }

    println!("\nHollow twins. Green and red say whether the suite passed on the twin:");
    print_row("", TWIN_HEADINGS);
    for twin in Twin::ALL {
        let twins = changes.iter().flat_map(|change| &change.twins).filter(|(kind, _)| *kind == twin);
        print_row(twin.name(), count_twins(twins));
    }
    println!();
    for (name, changes) in &groups {
        print_row(name, count_twins(changes.iter().flat_map(|change| &change.twins)));
    }
}

fn print_row(name: &str, cells: impl IntoIterator<Item = impl std::fmt::Display>) {
    println!("{name:<14}{}", cells.into_iter().map(|cell| format!("{cell:>15}")).collect::<String>());
}

fn median_and_worst(mut values: Vec<f64>) -> String {
    values.sort_by(f64::total_cmp);
    let Some(worst) = values.last() else { return "-".to_owned() };
    let median = f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2]);
    format!("{median:.1}, {worst:.1}")
}

pub(super) fn ensure_bar_is_met(changes: &[Measured]) -> Result<()> {
    let proven = timings(changes).len();
    let [_, _, verified, not_measured, _] = count_twins(changes.iter().flat_map(|change| &change.twins));
    ensure!(
        proven * 100 >= changes.len() * PERCENT_NEEDED && verified == 0 && not_measured == 0,
        "proof is below its bar: {proven} of {} real changes were proven, and {PERCENT_NEEDED}% must be; \
         {verified} twins were verified and {not_measured} were not measured, and none may be",
        changes.len()
    );
    Ok(())
}
