//! Git processes that answer one request after another, since starting git costs more than most of its answers.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, Write};
use std::process::{ChildStdin, ChildStdout};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use crate::error::IoContext;
use crate::process::{Git, complaint};
use crate::{Error, Result};

/// Long enough for a burst of work. Git remembers packs and the time of day, so an older one is not to be believed;
/// and a run that waits keeps no process.
const LIFE: Duration = Duration::from_secs(1);

/// The processes of one command that are waiting for a request. A thread that finds none starts its own.
#[derive(Debug, Default)]
pub(crate) struct Residents(Arc<Mutex<Vec<Resident>>>);

/// Dropping it closes git's input, which ends git. So does our death.
#[derive(Debug)]
struct Resident {
    name: String,
    requests: ChildStdin,
    answers: BufReader<ChildStdout>,
    complaints: File,
    born: Instant,
    _wakes_its_keeper: mpsc::Sender<()>,
}

impl Residents {
    /// `read` must take the whole answer. Git must not answer at length before it has read all of a long `request`.
    pub(crate) fn ask<'a, T>(
        &self,
        command: impl FnOnce() -> Git<'a>,
        request: &[u8],
        read: impl FnOnce(&mut dyn BufRead) -> io::Result<T>,
    ) -> Result<T> {
        let waiting = young(&self.0).pop();
        let mut resident = waiting.map_or_else(|| self.start(command()), Ok)?;
        match resident.requests.write_all(request).and_then(|()| read(&mut resident.answers)) {
            Ok(answer) => {
                let mut waiting = young(&self.0);
                waiting.extend((resident.born.elapsed() < LIFE).then_some(resident));
                Ok(answer)
            }
            Err(error) => Err(resident.failure(&error)),
        }
    }

    fn start(&self, git: Git<'_>) -> Result<Resident> {
        let temp_dir = std::env::temp_dir();
        let complaints = tempfile::tempfile().cannot("write a file in", &temp_dir)?;
        let (name, mut child) = git.start_piped(complaints.try_clone().cannot("write a file in", &temp_dir)?)?;
        let broken = |detail: String| Error::Git { command: name.clone(), detail };
        let pipes = child.stdin.take().zip(child.stdout.take());
        let (requests, answers) = pipes.ok_or_else(|| broken("it has no pipes".into()))?;
        let born = Instant::now();
        let all = Arc::downgrade(&self.0);
        let (_wakes_its_keeper, dropped) = mpsc::channel();
        let keeper = move || {
            let _ = dropped.recv_timeout(LIFE);
            all.upgrade().inspect(|all| drop(young(all)));
            child.wait()
        };
        thread::Builder::new().spawn(keeper).map_err(|error| broken(error.to_string()))?;
        let answers = BufReader::with_capacity(1 << 16, answers);
        Ok(Resident { name, requests, answers, complaints, born, _wakes_its_keeper })
    }
}

/// Lets go of those that have had their time.
fn young(all: &Mutex<Vec<Resident>>) -> MutexGuard<'_, Vec<Resident>> {
    let mut all = all.lock().unwrap_or_else(PoisonError::into_inner);
    all.retain(|resident| resident.born.elapsed() < LIFE);
    all
}

impl Resident {
    fn failure(mut self, error: &io::Error) -> Error {
        let said = self.complaints.rewind().map(|()| complaint(&self.complaints)).unwrap_or_default();
        Error::Git { command: self.name, detail: if said.is_empty() { error.to_string() } else { said } }
    }
}

/// One field of an answer, without the byte that ends it.
pub(crate) fn field(answer: &mut dyn BufRead, end: u8) -> io::Result<Vec<u8>> {
    let mut field = Vec::new();
    answer.read_until(end, &mut field)?;
    field.pop_if(|last| *last == end).ok_or_else(|| io::Error::other("it ended before it had answered"))?;
    Ok(field)
}

pub(crate) fn expect_line(answer: &mut dyn BufRead, expected: &str) -> io::Result<()> {
    match field(answer, b'\n')? {
        line if line == expected.as_bytes() => Ok(()),
        line => Err(io::Error::other(format!("it printed {:?}, not {expected:?}", String::from_utf8_lossy(&line)))),
    }
}
