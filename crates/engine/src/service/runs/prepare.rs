//! Prepares a run: reads its inputs, and checks everything that can be checked before the run exists.

use super::{
    run_id::id_from_goal,
    work::{ReadWork, Work},
};
use crate::{
    attachments::{Attached, Upload},
    error::{Error, Kind, Result},
    files::path_text,
    journal::now,
    log::RunLog,
    nested_run::refuse_inside_a_run,
    service::{
        Service,
        config::{
            lack_of_model, problem,
            resolve::{Fallback, Resolved, resolve},
            settings::{InputFile, Settings},
            survey::{StartNotes, dirty_warning, inspect_agents_and_sandbox},
        },
    },
    user_text,
};
use greenrail_core::{
    cause::{Note, Warning},
    decisions::Remembered,
    run::{Options, Record, Run, RunSpec, World},
};
use greenrail_git::{Repo, in_parallel};
use greenrail_input::{
    Problem, ProblemKind, Problems, SourceFile,
    graph::{self, GraphContext},
};
use greenrail_languages::tamper::has_tests;
use greenrail_types::{
    config::{Overrides, Planner},
    graph::Graph,
    ids::{Oid, RunId},
    role::Roles,
    text::ShortList,
    time::Millis,
};
use greenrail_view::PlanView;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// How many of the repository's commits show an agent its style.
const RECENT_COMMITS: usize = 8;

/// The [`Problem::file`] of a problem in a [`Work::Graph`].
pub const GRAPH_VALUE: &str = "graph";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StartRequest {
    pub work: Work,
    pub id: Option<String>,
    pub base: Option<String>,
    pub include_dirty: bool,
    /// Relative to the service's directory.
    pub attach: Vec<PathBuf>,
    pub uploads: Vec<Upload>,
    pub options: Options,
}

impl StartRequest {
    /// A request that starts from the commit at HEAD, with the graph's id or a generated one.
    pub fn of(work: Work, options: Options) -> Self {
        Self { work, id: None, base: None, include_dirty: false, attach: Vec::new(), uploads: Vec::new(), options }
    }
}

/// A run that has passed every check, and does not exist yet.
pub struct Prepared {
    pub(crate) repo: Repo,
    pub(crate) spec: RunSpec,
    pub(crate) include_dirty: bool,
    pub(crate) attached: Attached,
    start_notes: StartNotes,
    /// Holds what was logged during the preparation, until the run exists.
    pub(crate) log: RunLog,
}

impl Prepared {
    pub(crate) fn begin(&self, spec: RunSpec, memory: &[Remembered]) -> (Run, Vec<Record>) {
        let world = World { memory, ..World::at(now(), Millis(0)) };
        Run::start(spec, self.start_notes.warnings.clone(), self.start_notes.notes.clone(), &world)
    }

    /// The graph, unless a model has to be called to plan it.
    pub fn graph(&self) -> Option<Graph> {
        Some(self.begin(self.spec.clone(), &[]).0.graph()).filter(|graph| !graph.tasks.is_empty())
    }

    /// The plan for `--dry-run`. It calls no model: if a model would make the plan, this shows the one that most goals
    /// get, and says so.
    pub fn dry_run(&self) -> PlanView {
        let unplanned = PlanView::of(&self.begin(self.spec.clone(), &[]).0);
        if !unplanned.tasks.is_empty() {
            return unplanned;
        }
        let mut spec = self.spec.clone();
        let planner = std::mem::replace(&mut spec.config.run.planner, Planner::Single);
        let mut plan = PlanView::of(&self.begin(spec, &[]).0);
        plan.notes.push(format!(
            "The {planner} planner calls a model, and a dry run calls none. It may split this task, or add a review."
        ));
        PlanView {
            projected_low_usd: unplanned.projected_low_usd,
            projected_high_usd: unplanned.projected_high_usd,
            ..plan
        }
    }
}

impl Service {
    /// Validates a request, and creates nothing.
    pub fn prepare(&self, request: &StartRequest) -> Result<Prepared> {
        refuse_inside_a_run()?;
        let log = RunLog::pending();
        let _in_run = log.span().entered();
        let repo = self.repo()?;
        let find_dirty = || if request.include_dirty { Ok(Vec::new()) } else { repo.dirty_paths() };
        let look_at_checkout = || in_parallel(find_dirty, || repo.implied_copy_patterns());
        let ((dirty, implied_copies), start) = in_parallel(look_at_checkout, || starting_point(&repo, request));
        let StartingPoint { base, target, signer, recent_subjects } = start.map_err(Error::before_any_change)?;
        self.home.require_outside(repo.root())?;
        let mut attached = Attached::read(&self.dir, &request.attach, &request.uploads)?;
        let mut options = Options { signer: Some(signer), recent_subjects, ..request.options.clone() };
        let uncommitted = if request.include_dirty { repo.dirty_paths()? } else { Vec::new() };
        options.flags.folder = self.subfolder(&repo, &base, &uncommitted);
        let (settings, roles, mut graph) = self.read_inputs(&repo, request, &options.flags)?;
        let config_file = self.config_file.as_ref().and_then(|file| file.canonicalize().ok()).filter(|it| it.is_file());
        options.config_file = config_file.and_then(|file| file.to_str().map(str::to_owned));
        options.config_was_piped = self.config_file.is_some() && options.config_file.is_none();
        // Store the graph's timeout with the flags, so that it survives a reload of the configuration and an edit of
        // the plan.
        options.flags.timeout = options.flags.timeout.or(graph.timeout);
        options.flags_have_timeout = true;
        let has_checks = !graph.final_checks.is_empty() || graph.tasks.iter().any(|task| !task.checks.is_empty());
        let only_reads =
            options.read_only || (!graph.tasks.is_empty() && !graph.tasks.iter().any(|task| task.is_changeset()));
        let fallback =
            if has_checks || only_reads || options.unchecked { Fallback::NoChecks } else { Fallback::Infer(&base) };
        let store = settings.host.store.clone();
        let Resolved { config, mut start_notes, mut problems } =
            resolve(&repo, settings, &options.flags, fallback, implied_copies?)?;
        if let Err(why) = graph::require_allowed_kinds(&graph.tasks, options.read_only) {
            problems.push(problem("--read-only", format!("{why}, or drop the flag")));
        }
        if graph.tasks.is_empty() {
            problems.extend(lack_of_model(&config));
        }
        if options.land && target.is_none() {
            problems.push(problem(
                "--land",
                "HEAD is detached, so there is no branch to land on; switch to one, or give --base BRANCH",
            ));
        }
        let masker = user_text::masker(&repo, &config);
        user_text::mask(user_text::in_graph(&mut graph), &masker);
        user_text::mask(
            options.constraints.iter_mut().chain(&mut options.details).chain(&mut options.recent_subjects),
            &masker,
        );
        // Anyone may have written a ticket, or what a pipe carries, so those words bring no file in.
        if options.ticket.is_none() && !matches!(request.work, Work::Piped(_)) && !request.include_dirty {
            let words: Vec<_> =
                user_text::in_graph(&mut graph).into_iter().chain(&mut options.details).map(|text| &**text).collect();
            attached.add_named_in(&words.join("\n"), &repo, &base, &self.dir)?;
        }
        attached.mask(&masker);
        options.attachments = attached.list();
        if !options.attachments.is_empty() {
            let names = ShortList::of(options.attachments.iter().map(|it| it.place().unwrap_or(&it.name)));
            start_notes.notes.push(Note::Attached { names });
        }
        if let Some(ticket) = &mut options.ticket {
            user_text::mask(&mut ticket.acceptance, &masker);
            start_notes.notes.push(Note::GoalFromTicket { url: ticket.url.clone() });
            if ticket.was_closed {
                start_notes.warnings.push(Warning::TicketClosed { url: ticket.url.clone() });
            }
        }
        options.constraints.retain(|rule| !rule.trim().is_empty());
        start_notes.notes.extend(options.constraints.iter().map(|rule| Note::Constraint { rule: rule.clone() }));
        for task in &mut graph.tasks {
            task.risk = task.risk.max(options.risk);
        }
        let given = request.id.clone().or(graph.id.as_ref().map(RunId::to_string));
        let id = given.unwrap_or_else(|| id_from_goal(&graph.goal));
        options.backlog.retain(|other| other.as_str() != id);
        problems.extend(self.problem_with_id(&repo, &id)?);
        start_notes.warnings.extend(dirty_warning(dirty?, &options.attachments));
        let hooks = repo.commit_hooks()?;
        options.experience = self.experience()?;
        options.wants_proof = graph.tasks.is_empty();
        if options.wants_proof || config.run.proof.is_some() {
            let paths: Vec<_> = repo.tracked_files(&base)?.iter().map(|file| path_text(&file.path)).collect();
            options.has_test_files = has_tests(paths.iter().map(String::as_str), &config.tests);
        }
        let mut spec = RunSpec {
            id: RunId::new(id),
            graph,
            repository: repo.root().to_string_lossy().into_owned(),
            base_tree: repo.tree_of(&base)?,
            base: base.clone(),
            target_tip: target.as_deref().map(|branch| repo.branch_tip(branch)).transpose()?.flatten(),
            target,
            hooks: !hooks.is_empty(),
            options,
            config,
            roles,
        };
        if store.url.is_some() {
            problems.extend(self.adapt_for_workers(&repo, &mut spec, &store)?);
        }
        let prepared = Prepared { repo, spec, include_dirty: request.include_dirty, attached, start_notes, log };
        problems.extend(prepared.lack_of_checks());
        if problems.is_empty() { Ok(prepared) } else { Err(Problems(problems).into()) }
    }

    /// Reads the configuration, the roles and the graph. If any has problems, the error lists them all, with every
    /// other problem that can be found without them.
    fn read_inputs(&self, repo: &Repo, request: &StartRequest, flags: &Overrides) -> Result<(Settings, Roles, Graph)> {
        let mut problems = Vec::new();
        let settings = gather(self.settings_for_run(repo, flags.clone()), &mut problems)?;
        let roles = gather(self.roles(repo), &mut problems)?;
        let config = settings.as_ref().map(|settings| &settings.config);
        let context = roles.as_ref().map(|(roles, _)| GraphContext { roles, config, unchecked: true });
        let graph = match (self.read_work(repo, &request.work)?, context) {
            (ReadWork::Goal(goal), _) => Some(Graph::of_goal(&goal)),
            (ReadWork::GraphFile(path), Some(context)) => gather(self.read_graph(&path, &context), &mut problems)?,
            (ReadWork::Graph(value), Some(context)) => gather(read_value(&value, &context), &mut problems)?,
            (_, None) => None,
        };
        match (settings, roles, graph) {
            (Some(mut settings), Some((roles, warnings)), Some(graph)) => {
                settings.warnings.extend(warnings);
                Ok((settings, roles, graph))
            }
            (settings, ..) => {
                let agents = settings
                    .map(|it| inspect_agents_and_sandbox(repo, &it.config, &it.host.store, &mut StartNotes::default()));
                problems.extend(agents.into_iter().flatten());
                problems.extend(request.id.as_ref().map(|id| self.problem_with_id(repo, id)).transpose()?.flatten());
                Err(Problems(problems).into())
            }
        }
    }

    pub(crate) fn read_graph(&self, path: &Path, context: &GraphContext) -> Result<Graph> {
        Ok(graph::read(InputFile::required(&self.dir.join(path), &self.dir)?.source(), context)?)
    }
}

impl Prepared {
    fn lack_of_checks(&self) -> Option<Problem> {
        let RunSpec { options, config, .. } = &self.spec;
        if options.unchecked || options.read_only || !config.checks.is_empty() {
            return None;
        }
        let why = match self.graph() {
            Some(graph) => graph::require_checks(&graph, &config.checks).err()?,
            None => "no check is given, and none could be inferred; give one with --check CMD or in greenrail.toml, or pass --unchecked".into(),
        };
        Some(Problem { kind: ProblemKind::NoChecks, ..problem("checks", why) })
    }
}

pub(crate) fn read_value(value: &serde_json::Value, context: &GraphContext) -> Result<Graph> {
    Ok(graph::read(SourceFile { name: GRAPH_VALUE, bytes: value.to_string().as_bytes() }, context)?)
}

/// Moves a result's problems to the list, and passes any other error on.
fn gather<T>(result: Result<T>, problems: &mut Vec<Problem>) -> Result<Option<T>> {
    match result {
        Err(Error::Invalid(found)) => {
            problems.extend(found.0);
            Ok(None)
        }
        result => result.map(Some),
    }
}

struct StartingPoint {
    base: Oid,
    /// The branch to land on.
    target: Option<String>,
    signer: String,
    recent_subjects: Vec<String>,
}

fn starting_point(repo: &Repo, request: &StartRequest) -> Result<StartingPoint> {
    let head = repo.head()?;
    let signer = repo.require_identity()?;
    let named = request.base.as_deref().map(|rev| repo.resolve(rev)).transpose()?;
    let (base, branch) = named.map_or((head.clone(), None), |named| (named.commit, named.branch));
    if request.include_dirty && base != head {
        return Err(Error::refused(
            Kind::InvalidArgument,
            "uncommitted changes belong to HEAD, so --include-dirty cannot go with another --base; drop one",
        ));
    }
    let (complete, subjects) =
        in_parallel(|| repo.require_complete_tree(&base), || repo.recent_subjects(&base, RECENT_COMMITS));
    complete?;
    let recent_subjects = subjects?.iter().map(|subject| greenrail_types::text::head(subject, 100)).collect();
    let target = branch.map_or_else(|| repo.current_branch(), |branch| Ok(Some(branch)))?;
    Ok(StartingPoint { base, target, signer, recent_subjects })
}
