//! Starting a supervisor, in two steps: its process can get going while the caller makes the workspace ready.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use crate::error::{Doing, Error, Result};
use crate::layout::{self, Handoff};
use crate::{Spec, StartResult, open_files};

/// A supervisor that waits to be told what to run, and has touched nothing. If this is dropped, it just exits.
pub struct WaitingSupervisor {
    dir: PathBuf,
    program: PathBuf,
    spawned: Receiver<io::Result<Option<ChildStdin>>>,
    answer: PipeReader,
}

impl WaitingSupervisor {
    /// Starts the process in a session of its own, and does not wait for that.
    pub(crate) fn launch(launcher: &[impl AsRef<OsStr>], dir: PathBuf) -> Result<Self> {
        let program = Path::new(launcher.first().map_or(OsStr::new(""), AsRef::as_ref));
        let mut command = Command::new(program);
        command.args(launcher.iter().skip(1)).arg(&dir).env_clear();
        open_files::restore_in(&mut command);
        let (sender, spawned) = mpsc::channel();
        let launch = || {
            let (answer, writer) = io::pipe()?;
            command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
            // SAFETY: the closure makes only system calls, which are safe between fork and exec.
            unsafe {
                command.pre_exec(|| {
                    rustix::process::setsid()?;
                    // Whoever started us may have left descriptors open, and be waiting for them to close.
                    greenrail_os::close_others_on_exec();
                    Ok(())
                });
            }
            thread::Builder::new().spawn(move || {
                let child = command.spawn();
                drop(command);
                match child {
                    Ok(mut child) => {
                        drop((sender.send(Ok(child.stdin.take())), sender));
                        let _ = child.wait();
                    }
                    Err(error) => drop(sender.send(Err(error))),
                }
            })?;
            io::Result::Ok(answer)
        };
        let answer = launch().doing("start the supervisor", program)?;
        Ok(Self { dir, program: program.to_owned(), spawned, answer })
    }

    /// The second half of [`SupervisedCall::start`](crate::SupervisedCall::start).
    pub fn start(
        mut self,
        spec: &Spec,
        env: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
        secrets: &[String],
    ) -> Result<StartResult> {
        layout::create_private_dir(&self.dir)?;
        let env = env.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let handoff = Handoff { spec: spec.clone(), env, secrets: secrets.to_vec() };
        let handoff = serde_json::to_vec(&handoff).doing("describe the call in", &self.dir)?;
        let said = self.hand_over(&handoff).doing("start the supervisor", &self.program)?;
        if said.ends_with(layout::CLAIMED) {
            Ok(StartResult::Started)
        } else if self.dir.join(layout::MARKER).exists() {
            Ok(StartResult::AlreadyStarted)
        } else {
            let said = if said.is_empty() { "it gave no reason" } else { said.trim() };
            Err(Error::Launch { dir: self.dir, said: said.to_owned() })
        }
    }

    /// Returns what the supervisor printed before it let go of its standard streams.
    fn hand_over(&mut self, handoff: &[u8]) -> io::Result<String> {
        let stdin = self.spawned.recv().map_err(io::Error::other)??;
        // A supervisor that died early breaks the pipe; what it said tells more than that error would.
        let _ = stdin.map(|mut stdin| stdin.write_all(handoff));
        let mut said = Vec::new();
        self.answer.read_to_end(&mut said)?;
        Ok(String::from_utf8_lossy(&said).into_owned())
    }
}
