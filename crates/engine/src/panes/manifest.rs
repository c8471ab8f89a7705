//! The manifest: a file through which a coordinator tells a pane what to show. It has a title, and then a line for each
//! job.
//!
//! The pane lives for as long as the file is locked. So the pane needs no store or settings, and it also closes if the
//! coordinator is killed.

use crate::{
    error::{Error, Result},
    log::OrLog,
    options::{OutputFormat, ReadMode},
    threads,
    transcript::{LogEntry, POLL_INTERVAL, show_part},
    worker::logs,
};
use serde::{Deserialize, Serialize};
use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufRead, BufReader, Write},
    path::{Path, PathBuf},
    thread,
};
use tempfile::NamedTempFile;

#[derive(Serialize, Deserialize)]
struct Line {
    title: String,
    /// The job's folder, from the run's.
    job: Option<PathBuf>,
}

/// The coordinator's end of the file. Dropping it closes the pane.
pub(super) struct PaneManifest {
    file: NamedTempFile,
    listed: HashSet<PathBuf>,
}

impl PaneManifest {
    pub(super) fn create(run_dir: &Path, title: &str) -> io::Result<Self> {
        let file = tempfile::Builder::new().prefix("pane-").tempfile_in(run_dir)?;
        file.as_file().lock()?;
        let mut manifest = Self { file, listed: HashSet::new() };
        manifest.write(&Line { title: title.to_owned(), job: None }).map(|()| manifest)
    }

    pub(super) fn path(&self) -> &Path {
        self.file.path()
    }

    /// Adds a job to what the pane shows, unless it is listed already.
    pub(super) fn list(&mut self, job_dir: &Path, title: &str) {
        if self.listed.insert(job_dir.to_owned()) {
            let job = self.path().parent().and_then(|run_dir| job_dir.strip_prefix(run_dir).ok()).map(Path::to_owned);
            // On a full disk the pane misses a job, and the run says what is wrong.
            self.write(&Line { title: title.to_owned(), job }).or_log("list a job for a pane");
        }
    }

    fn write(&mut self, line: &Line) -> io::Result<()> {
        self.file.write_all((serde_json::to_string(line)? + "\n").as_bytes())
    }
}

/// The main function of a pane. It passes the output of the pane's jobs to `sink` as it appears, and returns when the
/// pane should close.
pub fn follow(manifest: &Path, sink: impl FnMut(LogEntry) + Send + 'static) -> Result<()> {
    let (lock, lines) = match File::open(manifest).and_then(|lock| Ok((lock, File::open(manifest)?))) {
        // The task finished before the pane had started.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(()),
        opened => opened.map_err(|cause| Error::file(manifest, cause))?,
    };
    let run_dir = manifest.parent().unwrap_or(manifest).to_owned();
    threads::spawn_or_panic("pane", move || show(BufReader::new(lines), &run_dir, sink));
    lock.lock_shared().map_err(|cause| Error::file(manifest, cause))?;
    // The file is still there if the coordinator was killed.
    let _ = fs::remove_file(manifest);
    Ok(())
}

fn show(mut lines: impl BufRead, run_dir: &Path, mut sink: impl FnMut(LogEntry)) {
    let mut text = String::new();
    let mut jobs = Vec::new();
    let mut shown = HashSet::new();
    loop {
        while lines.read_line(&mut text).is_ok() && text.ends_with('\n') {
            match serde_json::from_str(&std::mem::take(&mut text)) {
                Ok(Line { title, job: Some(job) }) => jobs.push((run_dir.join(job), title)),
                Ok(Line { title, job: None }) => sink(LogEntry::Heading { title }),
                // This process has no log. A line that cannot be read only costs the pane one job.
                Err(_) => {}
            }
        }
        for (dir, title) in &jobs {
            for part in logs::parts(dir).into_iter().filter(|part| shown.insert((dir.clone(), part.name.clone()))) {
                if let Err(cause) = show_part(dir, title, &part, ReadMode::Follow, OutputFormat::Events, &mut sink) {
                    sink(LogEntry::Output { text: cause.to_string() });
                }
            }
        }
        thread::sleep(POLL_INTERVAL);
    }
}
