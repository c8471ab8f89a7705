//! How many jobs fit under this process's limit on open files.

use greenrail_core::failure::next_step;
use greenrail_exec::open_files;
use greenrail_types::config::RunSettings;
use rustix::io::Errno;

/// For the store, the terminal, signals, and the jobs that only call git.
const SET_ASIDE: u64 = 48;
/// A job holds four while its program runs, and this many while it starts git and a supervisor together.
const PER_JOB: u64 = 16;

/// At least one call and one check.
pub(crate) fn most_jobs() -> usize {
    let jobs = open_files::limit().saturating_sub(SET_ASIDE) / PER_JOB;
    usize::try_from(jobs).unwrap_or(usize::MAX).max(2)
}

/// Lowers the calls and checks at once to what fits. Gives a warning if that changed them.
pub(crate) fn fit(run: &mut RunSettings) -> Option<String> {
    let most = most_jobs();
    if run.parallel + run.check_parallel <= most {
        return None;
    }
    let asked = format!("{} and {}", run.parallel, run.check_parallel);
    let for_checks = most.saturating_sub(run.parallel).max(most / 3).max(1);
    run.check_parallel = run.check_parallel.min(for_checks);
    run.parallel = run.parallel.min(most - run.check_parallel);
    Some(format!(
        "only {} files may be open, so the calls and checks at once are {} and {}, not {asked}; for more, raise `ulimit -n`",
        open_files::limit(),
        run.parallel,
        run.check_parallel,
    ))
}

/// Adds the next step to a message that names a lack of descriptors and gives none. That can fail any system call.
pub fn with_advice_on_open_files(message: String) -> String {
    for errno in [Errno::MFILE, Errno::NFILE] {
        let cause = std::io::Error::from(errno);
        let is_advised = message.contains("ulimit -n") || message.contains("limit on open files");
        if message.contains(&cause.to_string()) && !is_advised {
            return format!("{message}; {}", next_step(&cause));
        }
    }
    message
}
