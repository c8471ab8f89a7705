//! Copies a job's output through the store: a worker uploads it, and any machine that wants to read it downloads a
//! copy.

use crate::{
    error::{Error, Result},
    files::{create_private, remove},
    home::Home,
    worker::logs::{self, RUNNING_ELSEWHERE, SharedFile},
};
use greenrail_store::queue::{Lease, Queue};
use greenrail_types::{
    ids::{JobId, RunId},
    time::Timestamp,
};
use std::{
    collections::HashMap,
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    os::unix::fs::FileExt,
    path::{Component, Path, PathBuf},
    time::Duration,
};

/// Uploads a job's files. It remembers how many bytes of each file the store has.
#[derive(Default)]
pub(super) struct LogUploader(HashMap<String, u64>);

impl LogUploader {
    /// Sends what the job has written since the last time.
    pub(super) fn upload_new(&mut self, queue: &dyn Queue, lease: &Lease, job_dir: &Path) -> Result<()> {
        for SharedFile { name, growing, instead } in logs::shared_files(job_dir) {
            let path = job_dir.join(&name);
            let sent = self.0.get(&name).copied();
            let offset = sent.unwrap_or_default();
            let mut bytes = match instead {
                Some(_) if sent.is_some() => continue,
                Some(bytes) => bytes,
                None => read_from(&path, offset).map_err(|cause| Error::file(&path, cause))?,
            };
            if growing {
                bytes.truncate(bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1));
            }
            if !bytes.is_empty() {
                queue.write_log(lease, &name, offset, &bytes)?;
                self.0.insert(name, offset + bytes.len() as u64);
            }
        }
        Ok(())
    }
}

fn read_from(path: &Path, offset: u64) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.read_to_end(&mut bytes).map(|_| bytes)
}

/// Where this machine keeps its copies of logs and commits. All of it can be fetched again.
pub(crate) fn copies(home: &Home) -> Home {
    Home::at(home.root().join("copies"))
}

/// Brings the copy of a job's folder up to date, unless it is younger than `fresh_for`, and gives it. `created` tells
/// the run from an earlier one with its id.
pub(crate) fn refresh(
    queue: &dyn Queue,
    home: &Home,
    (run, created): (&RunId, Timestamp),
    job: JobId,
    fresh_for: Duration,
) -> Result<PathBuf> {
    let dir = copies(home).run(run).join(format!("{}-{job}", created.0));
    let running = dir.join(RUNNING_ELSEWHERE);
    if running.metadata().and_then(|it| it.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|age| age < fresh_for)) {
        return Ok(dir);
    }
    // Ask this before listing the files. A worker uploads a job's last lines before its result, so the copy of an ended
    // job is then complete.
    let is_running = queue.open_jobs(Some(run))?.iter().any(|open| open.job == job);
    let mut files = queue.log_files(run, Some(job))?;
    files.retain(|file| Path::new(&file.name).components().all(|part| matches!(part, Component::Normal(_))));
    files.sort_by_key(|file| greenrail_exec::SupervisedCall::is_outcome_file(&file.name));
    let fail = |cause| Error::file(&dir, cause);
    create_private(&dir).map_err(fail)?;
    if is_running {
        fs::write(&running, "\n").map_err(fail)?;
    }
    for file in files {
        let path = dir.join(&file.name);
        let have = path.metadata().map_or(0, |found| found.len());
        if have < file.len {
            let bytes = queue.read_log(&file.lease, &file.name, have)?;
            create_private(path.parent().unwrap_or(&dir)).map_err(fail)?;
            // Write at the offset instead of appending, so that two readers that fetch the same bytes do not duplicate
            // them.
            let copy = File::options().write(true).create(true).truncate(false).open(&path);
            copy.and_then(|copy| copy.write_all_at(&bytes, have)).map_err(fail)?;
        }
    }
    if !is_running {
        remove(&running).map_err(fail)?;
    }
    Ok(dir)
}
