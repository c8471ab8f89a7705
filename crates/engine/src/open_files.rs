//! How many jobs fit under this process's limit on open files.

use greenrail_core::cause::Warning;
use greenrail_exec::open_files;
use greenrail_types::{config::RunSettings, io_advice::next_step};
use rustix::io::Errno;

/// Descriptors that are reserved for the store, the log, the terminal, signals, and the jobs that only call git.
const RESERVED: u64 = 48;
/// The most descriptors that a job needs, which is while it starts git and a supervisor together. It holds four while
/// its program runs.
const PER_JOB: u64 = 16;

/// How many jobs may run at once. It is at least two, for one call and one check.
pub(crate) fn max_jobs() -> usize {
    let jobs = open_files::limit().saturating_sub(RESERVED) / PER_JOB;
    usize::try_from(jobs).unwrap_or(usize::MAX).max(2)
}

/// Lowers the numbers of parallel calls and checks to what the limit allows. Returns a warning if it had to.
pub(crate) fn fit(run: &mut RunSettings) -> Option<Warning> {
    let most = max_jobs();
    if run.parallel + run.check_parallel <= most {
        return None;
    }
    let asked_calls = run.parallel;
    let asked_checks = run.check_parallel;
    let for_checks = most.saturating_sub(run.parallel).max(most / 3).max(1);
    run.check_parallel = run.check_parallel.min(for_checks);
    run.parallel = run.parallel.min(most - run.check_parallel);
    Some(Warning::FewOpenFiles {
        limit: open_files::limit(),
        calls: run.parallel,
        checks: run.check_parallel,
        asked_calls,
        asked_checks,
    })
}

/// Adds advice to a message that says that descriptors ran out, unless it has some. Any system call can fail in that
/// way, so this is done in one place.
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
