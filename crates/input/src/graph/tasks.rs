//! Validates one task as it is written, and fills in its defaults. The same rules apply to a user's tasks and to a
//! model's.

use crate::{
    reader::{
        de::Spanned,
        diagnostics::{Diagnostics, Place},
    },
    suggest::suggestion,
    values::{
        checks::{self, CheckEntry},
        scalar::{self, RepoPath, TierName},
    },
};
use greenrail_types::{
    check::Check,
    graph::{Judgment, Risk, TaskKind, TaskSpec},
    ids::{self, RoleName, TaskId, Tier},
    lookalike::quoted,
    role::{Filesystem, Role, Roles},
};
use schemars::JsonSchema;
use serde::Deserialize;
use std::collections::HashSet;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Task", extend("required" = ["id", "requirements"]))]
pub(super) struct TaskFile {
    /// Lower-case letters, digits and hyphens, up to 80.
    #[schemars(required)]
    pub id: Option<Spanned<String>>,
    /// What the agent is to do.
    #[schemars(required)]
    pub requirements: Option<Spanned<String>>,
    /// A `changeset` becomes a commit; a `text` task reads and answers.
    pub kind: Option<TaskKind>,
    /// By default `implementer`, or `scout` for a text task.
    pub role: Option<Spanned<String>>,
    /// By default the role's if one is named, or else `balanced`.
    #[serde(alias = "modelClass")]
    pub tier: Option<Spanned<TierName>>,
    /// What the task hands over.
    pub deliverable: Option<String>,
    /// Tasks that must be done first.
    #[serde(alias = "dependsOn")]
    pub depends_on: Vec<Spanned<String>>,
    /// Tasks that must be done first, and whose answers or handoffs this one is given.
    #[serde(alias = "contextFrom")]
    pub context_from: Vec<Spanned<String>>,
    /// The only paths that the task may change. By default, any.
    pub owned_paths: Option<Vec<RepoPath>>,
    /// Files that the task must leave.
    pub outputs: Vec<Spanned<RepoPath>>,
    /// Criteria that the agent must show to be met.
    pub acceptance: Option<Vec<Spanned<String>>>,
    /// What a mistake would cost. By default `low`.
    pub risk: Option<Risk>,
    /// Lets the task change or remove tests without a review.
    pub may_edit_tests: Option<bool>,
    /// Checks beside the repository's.
    pub checks: Option<Spanned<Vec<Spanned<CheckEntry>>>>,
    /// A criterion that checks cannot decide.
    pub judgment: Option<Spanned<JudgmentFile>>,
}

/// What a task has unless it says otherwise. Checks and judgment apply to changesets only.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Defaults")]
pub(super) struct DefaultsFile {
    /// A `changeset` becomes a commit; a `text` task reads and answers.
    kind: Option<TaskKind>,
    /// Each task's role.
    role: Option<Spanned<String>>,
    /// Each task's tier.
    #[serde(alias = "modelClass")]
    tier: Option<Spanned<TierName>>,
    /// The only paths that a task may change.
    owned_paths: Vec<RepoPath>,
    /// Criteria that each agent must show to be met.
    acceptance: Vec<Spanned<String>>,
    /// What a mistake would cost. By default `low`.
    risk: Option<Risk>,
    /// Lets tasks change or remove tests without a review.
    may_edit_tests: bool,
    /// Checks for each changeset, beside the repository's.
    checks: Vec<Spanned<CheckEntry>>,
    /// A criterion for each changeset that checks cannot decide.
    judgment: Option<Spanned<JudgmentFile>>,
}

/// A criterion that checks cannot decide, and who decides it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "Judgment", extend("required" = ["criterion"]))]
pub(super) struct JudgmentFile {
    /// What the judge has to agree with.
    #[schemars(required)]
    criterion: Option<String>,
    /// By default `reviewer`.
    role: Option<Spanned<String>>,
    /// By default the role's.
    #[serde(alias = "modelClass")]
    tier: Option<Spanned<TierName>>,
}

/// The graph's `defaults` after validation. They are validated once, so a mistake in them is reported once and not for
/// each task.
#[derive(Default)]
struct Defaults<'a> {
    kind: TaskKind,
    role: Option<&'a Role>,
    tier: Option<Spanned<Tier>>,
    owned_paths: Vec<String>,
    acceptance: Vec<String>,
    risk: Risk,
    may_edit_tests: bool,
    checks: Vec<Check>,
    judgment: Option<Judgment>,
}

/// A task whose edges have not been validated yet. After a problem, `spec` holds placeholders, and is used only to find
/// further problems.
pub(super) struct UnlinkedTask {
    pub spec: TaskSpec,
    /// The task's name in messages: its id, or its number if it has none.
    pub label: String,
    pub place: Place,
    pub id_place: Option<Place>,
    /// The ids in `depends_on` and `context_from`.
    pub inputs: Vec<Spanned<String>>,
}

/// Turns the tasks of one graph into [`UnlinkedTask`]s.
pub(super) struct TaskResolver<'a> {
    roles: &'a Roles,
    diagnostics: &'a mut Diagnostics,
    defaults: Defaults<'a>,
    /// Every use of a tier, for the caller to check against the configuration.
    pub tiers: Vec<Spanned<Tier>>,
}

/// What to say about an id that may not be used.
pub(super) fn invalid_id(id: &str) -> Option<String> {
    let rule = "use lower-case letters, digits and hyphens, with no hyphen first";
    (!ids::is_valid_id(id)).then(|| format!("invalid id {}; {rule}, up to {}", quoted(id), ids::MAX_ID_LEN))
}

/// The role of a task that names none.
pub(super) fn default_role(kind: TaskKind) -> RoleName {
    match kind {
        TaskKind::Changeset => RoleName::implementer(),
        TaskKind::Text => RoleName::scout(),
    }
}

fn spanned_tier(tier: Spanned<TierName>) -> Spanned<Tier> {
    Spanned { place: tier.place, value: tier.value.0 }
}

impl<'a> TaskResolver<'a> {
    pub(super) fn new(roles: &'a Roles, defaults: DefaultsFile, diagnostics: &'a mut Diagnostics) -> Self {
        let mut resolver = Self { roles, diagnostics, defaults: Defaults::default(), tiers: Vec::new() };
        resolver.defaults = Defaults {
            kind: defaults.kind.unwrap_or_default(),
            role: defaults.role.and_then(|role| resolver.role(&role, role.place, "`defaults`")),
            tier: defaults.tier.map(spanned_tier),
            owned_paths: scalar::paths(defaults.owned_paths),
            acceptance: resolver.acceptance(defaults.acceptance, "`defaults`"),
            risk: defaults.risk.unwrap_or_default(),
            may_edit_tests: defaults.may_edit_tests,
            checks: checks::resolve(defaults.checks, resolver.diagnostics),
            judgment: defaults.judgment.and_then(|judgment| resolver.judgment(judgment, "`defaults`")),
        };
        resolver
    }

    pub(super) fn resolve(
        &mut self,
        position: usize,
        Spanned { place, value: task }: Spanned<TaskFile>,
    ) -> UnlinkedTask {
        let label = task.id.as_ref().map_or(format!("task {}", position + 1), |id| format!("task {}", quoted(id)));
        match &task.id {
            Some(id) => {
                if let Some(message) = invalid_id(id) {
                    self.diagnostics.add(id.place, message);
                }
            }
            None => self.diagnostics.add_missing_key(place, "id", format!("{label} has no `id`; add one")),
        }
        let no_requirements = format!("{label} has no `requirements`; say what it is to do");
        match &task.requirements {
            Some(text) if text.trim().is_empty() => self.diagnostics.add(text.place, no_requirements),
            Some(_) => {}
            None => self.diagnostics.add_missing_key(place, "requirements", no_requirements),
        }

        let kind = task.kind.unwrap_or(self.defaults.kind);
        let is_changeset = kind == TaskKind::Changeset;
        let role_place = task.role.as_ref().map_or(place, |role| role.place);
        let role = match (&task.role, self.defaults.role) {
            (Some(name), _) => self.role(name, role_place, &label),
            (None, None) => self.role(default_role(kind).as_str(), place, &label),
            (None, default) => default,
        };
        if let Some(role) = role.filter(|role| is_changeset && role.access.filesystem == Filesystem::Read)
            && !self.diagnostics.is_suppressed(place, "kind")
        {
            let hint = "give it the `kind` \"text\", or a role that writes, such as `implementer`";
            let message = format!("{label} is a changeset, but the role `{}` may not write; {hint}", role.name);
            self.diagnostics.add(role_place, message);
        }
        // A role decides the tier only if the graph names that role.
        let names_role = task.role.is_some() || self.defaults.role.is_some();
        let by_role = || match role {
            Some(role) if names_role => Spanned { place: role_place, value: role.tier.clone() },
            _ => Spanned { place: role_place, value: Tier::balanced() },
        };
        let tier = task.tier.map(spanned_tier).or_else(|| self.defaults.tier.clone()).unwrap_or_else(by_role);
        self.tiers.push(tier.clone());

        if !is_changeset {
            let checks = task.checks.as_ref().filter(|checks| !checks.is_empty()).map(|checks| checks.place);
            let judgment = task.judgment.as_ref().map(|judgment| judgment.place);
            let outputs = task.outputs.first().map(|output| output.place);
            for (key, place) in [("checks", checks), ("judgment", judgment), ("outputs", outputs)] {
                if let Some(place) = place {
                    let message = format!("{label} is a text task, which changes no files; remove its `{key}`");
                    self.diagnostics.add(place, message);
                }
            }
        }
        // If all of the task's checks turn out to be invalid, do not also report that it has no check.
        if task.checks.as_ref().is_some_and(|checks| !checks.is_empty()) {
            self.diagnostics.suppress(place, "checks");
        }
        let spec = TaskSpec {
            id: TaskId::new(task.id.as_ref().map_or("", |id| id.as_str())),
            kind,
            role: role.map_or(default_role(kind), |role| role.name.clone()),
            tier: tier.value,
            requirements: task.requirements.map(|text| text.value).unwrap_or_default(),
            deliverable: task.deliverable.filter(|text| !text.trim().is_empty()),
            depends_on: distinct(&task.depends_on),
            context_from: distinct(&task.context_from),
            owned_paths: task.owned_paths.map_or_else(|| self.defaults.owned_paths.clone(), scalar::paths),
            outputs: task.outputs.into_iter().map(|output| output.value.0).collect(),
            acceptance: match task.acceptance {
                Some(criteria) => self.acceptance(criteria, &label),
                None => self.defaults.acceptance.clone(),
            },
            risk: task.risk.unwrap_or(self.defaults.risk),
            may_edit_tests: task.may_edit_tests.unwrap_or(self.defaults.may_edit_tests),
            checks: match task.checks {
                Some(entries) => checks::resolve(entries.value, self.diagnostics),
                None if is_changeset => self.defaults.checks.clone(),
                None => Vec::new(),
            },
            judgment: match task.judgment {
                Some(judgment) => self.judgment(judgment, &label),
                None if is_changeset => self.defaults.judgment.clone(),
                None => None,
            },
        };
        let inputs = task.depends_on.into_iter().chain(task.context_from).collect();
        UnlinkedTask { spec, label, place, id_place: task.id.map(|id| id.place), inputs }
    }

    /// Validates a judgment. `owner` is how messages name the task or graph that has it.
    pub(super) fn judgment(
        &mut self,
        Spanned { place, value }: Spanned<JudgmentFile>,
        owner: &str,
    ) -> Option<Judgment> {
        let criterion = value.criterion.filter(|text| !text.trim().is_empty());
        if criterion.is_none() {
            let message = format!("the judgment of {owner} has no `criterion`; say what the judge is to decide");
            self.diagnostics.add_missing_key(place, "criterion", message);
        }
        let name = value.role.unwrap_or(Spanned { place, value: RoleName::reviewer().to_string() });
        let role = self.role(&name, name.place, &format!("the judgment of {owner}"));
        let tier =
            value.tier.map(spanned_tier).or(role.map(|role| Spanned { place: name.place, value: role.tier.clone() }))?;
        self.tiers.push(tier.clone());
        Some(Judgment { role: role?.name.clone(), tier: tier.value, criterion: criterion? })
    }

    /// Finds a role by its name in any letter case, or reports that there is none.
    fn role(&mut self, name: &str, place: Place, owner: &str) -> Option<&'a Role> {
        let in_any_case = || self.roles.values().find(|role| role.name.as_str().eq_ignore_ascii_case(name.trim()));
        let role = self.roles.get(&RoleName::new(name)).or_else(in_any_case);
        if role.is_none() && !self.diagnostics.is_full() {
            let hint = suggestion(name, self.roles.keys().map(RoleName::as_str));
            self.diagnostics.add(place, format!("{owner} names the unknown role {}; {hint}", quoted(name)));
        }
        role
    }

    fn acceptance(&mut self, criteria: Vec<Spanned<String>>, owner: &str) -> Vec<String> {
        for blank in criteria.iter().filter(|criterion| criterion.trim().is_empty()) {
            self.diagnostics
                .add(blank.place, format!("{owner} has an empty `acceptance` criterion; fill or remove it"));
        }
        criteria.into_iter().map(|criterion| criterion.value).collect()
    }
}

fn distinct(ids: &[Spanned<String>]) -> Vec<TaskId> {
    let mut seen = HashSet::new();
    ids.iter().filter(|id| seen.insert(id.as_str())).map(|id| TaskId::new(id.as_str())).collect()
}
