//! `cargo xtask bench NAME`.

mod routing;

use anyhow::{Result, bail};

const BENCHES: &[(&str, crate::Subcommand)] = &[("routing", routing::run)];

pub(crate) fn run(args: &[String]) -> Result<()> {
    match BENCHES.iter().find(|(name, _)| args.first().is_some_and(|asked| asked == name)) {
        Some((_, bench)) => bench(&args[1..]),
        None => bail!("name a bench: {}", BENCHES.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ")),
    }
}
