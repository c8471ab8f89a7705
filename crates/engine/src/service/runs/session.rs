//! A session is a run that this process holds. It can be driven here, or handed to a detached coordinator.

use super::{pins, prepare::Prepared};
use crate::{
    answers, cluster,
    coordinator::{Coordinator, Handle, Observer},
    environment,
    environment::{Environment, StoreKind},
    error::{Error, Kind, Result},
    journal::{self, Journal},
    log::{self, OrLog, RunLog},
    nested_run::refuse_inside_a_run,
    notify::Notifier,
    panes::Panes,
    pool,
    run_tools::{self, Tools},
    self_command,
    service::{
        Service,
        config::{secrets::secrets_in, settings::STORE_VARIABLE},
    },
    threads,
    withheld::needs,
};
use greenrail_store::StoreGuard;
use greenrail_types::{
    config::{HostSettings, PaneHost},
    ids::RunId,
};
use greenrail_view::{Progress, Report, WaitView};
use signal_hook::{
    consts::{SIGINT, SIGTERM},
    iterator::Signals,
};
use std::{
    fs::File,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::Stdio,
};
use tracing::{debug, error, info};

/// Passes `--config` on to a detached coordinator.
const CONFIG_FILE: &str = "GREENRAIL_DETACHED_CONFIG";

/// The file in a run's folder that gets the stderr of its detached coordinators.
pub(crate) const COORDINATOR_STDERR: &str = "coordinator.log";

pub struct Session {
    service: Service,
    pub(crate) coordinator: Coordinator,
    log: RunLog,
}

/// For a session whose progress nobody sees.
pub(crate) struct NoObserver;

impl Observer for NoObserver {
    fn progress(&mut self, _: &Progress) {}
}

/// How a session ended.
pub struct Ended {
    pub report: Report,
    /// Whether [`Handle::interrupt`] ended the session.
    pub interrupted: bool,
}

impl Service {
    /// Creates the run and holds it. Nothing is called until the session is followed or detached.
    pub fn start(&self, prepared: Prepared) -> Result<Session> {
        let _in_run = prepared.log.span().entered();
        let store = self.store()?;
        let repo = prepared.repo.clone();
        let mut spec = prepared.spec.clone();
        let guard = store.hold(&spec.id)?.ok_or_else(|| greenrail_store::Error::IdInUse(spec.id.clone()))?;
        if prepared.include_dirty
            && let Some(dirty) = repo.snapshot_checkout()?
        {
            spec.base = dirty.clone();
            spec.base_tree = repo.tree_of(&dirty)?;
            spec.options.dirty_base = true;
        }
        // On workers it is their variables that count, and only the output of a check can tell of those.
        if !spec.config.run.on_workers {
            let environment = Environment::of_process(repo.root(), &spec.config, StoreKind::of(&*store)).for_commands();
            spec.options.needs =
                needs::before_running(&repo, &spec.base, &spec.config, &environment.candidates(&repo, &spec.config));
        }
        if let Some(file) = &spec.options.config_file {
            self.hide_from_calls(Path::new(file))?;
        }
        let key = self.key_in_store(&repo)?;
        let (run, records) = prepared.begin(spec, &answers::of_repository(&*store, &key)?);
        prepared.attached.store(&self.home, run.id()).map_err(Error::Files)?;
        let journal = Journal::create(store.clone(), key, &run, &records)?;
        prepared.log.open(&self.home, &run.spec().id);
        pins::create_run_branch(&repo, &run).map_err(|error| resumable(error, &run.spec().id))?;
        run_tools::keep(&self.home, run.id());
        let variables = environment::user_variables();
        let mut coordinator = Coordinator::new(self.home.clone(), store, guard, journal, repo, run, variables);
        coordinator.queue_progress(&records);
        Ok(Session { service: self.clone(), coordinator, log: prepared.log })
    }

    /// Keeps a file of greenrail's own, such as one with a token, out of the sight of all calls for as long as it exists.
    pub fn hide_from_calls(&self, file: &Path) -> Result<()> {
        self.home.add_private_file(file).map_err(|cause| Error::file(file, cause))
    }

    /// Has a process of greenrail's use this service's store, state folder and `--config`.
    pub(crate) fn pass_on_to(&self, command: &mut std::process::Command) -> Result<()> {
        command.envs(self.config_file.iter().map(|file| (CONFIG_FILE, file)));
        command.env(STORE_VARIABLE, self.store_for_child()?).env("GREENRAIL_HOME", self.home.root());
        Ok(())
    }

    /// The service of a process that was started in that way, which then leaves its terminal's session. So closing the
    /// terminal does not end it.
    pub(crate) fn of_detached_process() -> Result<Self> {
        refuse_inside_a_run()?;
        rustix::process::setsid().or_log("start a session of its own");
        Self::open(Path::new("."), std::env::var_os(CONFIG_FILE).as_deref().map(Path::new))
    }

    pub(crate) fn take_over(&self, id: &RunId, guard: StoreGuard, log: RunLog, tools: Tools) -> Result<Session> {
        let _in_run = log.span().entered();
        debug!("taking the run over");
        let store = self.store()?;
        let (run, next_seq) = journal::load(&*store, id)?;
        log::add_secrets(&environment::configured_secrets(&run.spec().config, &environment::user_variables()));
        let repo = self.repo_of(&run)?;
        let journal = Journal::at(store.clone(), next_seq);
        if let Some(cluster) = self.cluster(&run, Some(&repo))? {
            cluster::restore(&cluster, &repo, &run)?;
        }
        pins::restore(&repo, &run)?;
        let variables = run_tools::variables(&self.home, id, tools);
        Ok(Session {
            service: self.clone(),
            coordinator: Coordinator::new(self.home.clone(), store, guard, journal, repo, run, variables),
            log,
        })
    }
}

impl Session {
    pub fn id(&self) -> &RunId {
        self.coordinator.id()
    }

    pub fn handle(&self) -> Handle {
        self.coordinator.handle()
    }

    /// Turns notices off. This is for a run that exists only for the current command, as for `plan`.
    pub fn without_notices(mut self) -> Self {
        self.service.sends_notices = false;
        self
    }

    /// From now on, SIGINT and SIGTERM interrupt the session instead of killing the process.
    pub fn interrupt_on_signals(&self) -> Result<()> {
        let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(Error::signals)?;
        let handle = self.handle();
        threads::spawn_or_panic("signals", move || {
            for _ in signals.forever() {
                handle.interrupt();
            }
        });
        Ok(())
    }

    /// Drives the run until it is at rest.
    pub fn follow(self, observer: &mut dyn Observer) -> Result<Ended> {
        let Self { service, mut coordinator, log } = self;
        let _in_run = log.span().entered();
        let id = coordinator.id().clone();
        let settings =
            service.host_settings(&coordinator.run, &coordinator.repo).or_log("read this machine's settings");
        let pool_bound = settings.as_ref().map(|settings| settings.pool.max_bytes);
        let cluster = service.cluster(&coordinator.run, Some(&coordinator.repo))?;
        let pane_host = match &settings {
            // A pane reads a supervisor's files. With workers, those are on other machines.
            Some(settings) if cluster.is_none() => settings.panes,
            _ => PaneHost::default(),
        };
        let mut panes = Panes::new(&service.home, &id, pane_host);
        let wanted = |host: HostSettings| if service.sends_notices { host.notify } else { host.notify.muted() };
        coordinator.add_secrets(settings.as_ref().map(secrets_in).unwrap_or_default());
        let mut notifier = Notifier::new(&service.home, &id, settings.map(wanted));
        let driven = cluster
            .map_or(Ok(()), |cluster| coordinator.use_cluster(cluster))
            .and_then(|()| coordinator.drive(observer, &mut notifier, &mut panes))
            .and_then(|()| pins::restore(&coordinator.repo, &coordinator.run));
        let interrupted = coordinator.interrupted;
        if let Err(error) = &driven {
            error!(%error, "the coordinator cannot go on");
        }
        for wait in WaitView::all(&coordinator.run) {
            info!(kind = %wait.kind, reason = wait.question, "the run waits, and its work is saved; see greenrail status");
        }
        info!(status = ?coordinator.run.status(), interrupted, "this process lets go of the run");
        let (run, repo) = coordinator.release();
        notifier.finish(&run, driven.as_ref().err());
        panes.finish();
        if !interrupted && let Some(max_bytes) = pool_bound {
            // A failure here does not affect the run, and `gc` reports the cause.
            pool::trim_cheaply(&service.home, max_bytes).or_log("trim the pool of workspaces");
        }
        driven.map_err(|error| resumable(error, &id))?;
        service.record_carried(&run)?;
        Ok(Ended { report: service.report_of(&run, Some(&repo), false), interrupted })
    }

    /// Hands the run to a process of its own, and returns once that holds it. The observer gets the first lines.
    pub fn detach(mut self, observer: &mut dyn Observer) -> Result<Report> {
        let in_run = self.log.span().entered();
        let id = self.id().clone();
        let service = self.service.clone();
        for line in &self.coordinator.pending_progress {
            observer.progress(line);
        }
        let log = service.home.create_run(&id)?.join(COORDINATOR_STDERR);
        let mut command = self_command::coordinator(&id).map_err(Error::Files)?;
        command.current_dir(self.coordinator.repo.root());
        service.pass_on_to(&mut command)?;
        command.stdin(Stdio::null()).stdout(Stdio::piped());
        command.stderr(File::options().create(true).append(true).open(&log).map_err(|cause| Error::file(&log, cause))?);
        self.coordinator.pending_progress.clear();
        drop(self);
        let resume = format!("carry on with greenrail resume {id}");
        let mut child = command.spawn().map_err(|cause| {
            Error::failed_because(Kind::Failed, format!("cannot start a process for {id}: {cause}; {resume}"), cause)
        })?;
        let holds = child.stdout.take().and_then(|stdout| BufReader::new(stdout).lines().next()).is_some();
        debug!(pid = child.id(), holds, "handed the run to a detached coordinator");
        // Outside the run's span, so that a server does not keep the log open for as long as the run takes.
        drop(in_run);
        threads::reap("coordinator", child);
        if !holds {
            return Err(Error::failed(
                Kind::Failed,
                format!("the process for {id} did not start (see {}); {resume}", log.display()),
            ));
        }
        service.report(&id)
    }
}

fn resumable(error: Error, id: &RunId) -> Error {
    let message = format!("{error}\nNothing is lost: carry on with greenrail resume {id}");
    Error::failed_because(error.kind(), message, error)
}

/// The main function of a detached coordinator. It prints one line as soon as this or another process holds the run.
pub(crate) fn coordinate_detached(id: &RunId) -> Result<()> {
    let service = Service::of_detached_process()?;
    let log = RunLog::of(&service.home, id);
    let _in_run = log.span().entered();
    let session =
        service.store()?.hold(id)?.map(|guard| service.take_over(id, guard, log, Tools::OfRun)).transpose()?;
    if let Some(session) = &session {
        session.interrupt_on_signals()?;
    }
    writeln!(std::io::stdout(), "held").or_log("tell the parent process that the run is held");
    if let Some(session) = session {
        session.follow(&mut NoObserver)?;
    }
    Ok(())
}
