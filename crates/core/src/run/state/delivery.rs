//! Bringing the run's work to the user's branch: the landing that is under way, and those that have happened.

use crate::{
    brief::CommitRange,
    cause::LandingObstacle,
    job::{Carried, Companion},
    run::{event::LandingKind, spec::RunSpec},
};
use greenrail_types::ids::Oid;
use std::mem;

#[derive(Clone, Debug, PartialEq)]
pub struct Delivery {
    /// The branch that the run started on, and where that was. A detached HEAD has no branch.
    first_target: Option<String>,
    first_target_tip: Oid,
    /// `run --land`: whatever the run verifies is landed without a further command.
    lands_when_verified: bool,
    request: Request,
    /// The branch that a follow-up merges in, until the work has landed.
    merged_target: Option<String>,
    /// The landings that stand, oldest first.
    landings: Vec<CompletedLanding>,
    /// What other runs have landed for this one, even if it has been undone since.
    moves_by_others: Vec<CommitRange>,
    /// The commit from which the run's work has yet to land.
    unlanded_from: Oid,
    /// A landing was undone by a revert, which leaves the run's commits in the history of the user's branch.
    was_reverted: bool,
    /// What last happened to the user's branch, unless the run has worked since.
    last_delivery: Option<DeliveryEnd>,
}

#[derive(Clone, Debug, PartialEq)]
enum Request {
    None,
    /// The work changed under a landing, and the user has not asked again.
    Withdrawn,
    Open(Box<Landing>),
}

/// A landing or an undo that the user has asked for.
#[derive(Clone, Debug, PartialEq)]
pub struct Landing {
    pub branch: String,
    pub kind: LandingKind,
    /// The user's own message for the one commit that the work becomes.
    pub message: Option<String>,
    pub companions: Vec<Companion>,
    pub progress: LandingProgress,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LandingProgress {
    /// The commit that the branch should move to has yet to be made.
    Requested,
    /// The branch is to move by `moves`, once `tree` has passed its checks. They end with what is `carried`.
    Staged { moves: CommitRange, tree: Oid, carried: Vec<Carried> },
    /// `upstream` is the branch's tip, if a follow-up that merges it in can get past the obstacle.
    Obstructed { obstacle: LandingObstacle, upstream: Option<Oid> },
}

#[derive(Clone, Debug, PartialEq)]
pub struct CompletedLanding {
    pub branch: String,
    /// How the user's branch moved for this run's work.
    pub moved: CommitRange,
    pub tree: Oid,
    /// What it took from the run branch.
    pub work: CommitRange,
    pub partial: bool,
    /// The work of other runs that landed on top of it.
    pub carried: Vec<Carried>,
    /// It came on top of another run's work, so the user's branch was never at `moved.from`.
    pub was_carried: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeliveryEnd {
    Landed,
    Undone,
}

impl Landing {
    pub fn obstacle(&self) -> Option<&LandingObstacle> {
        match &self.progress {
            LandingProgress::Obstructed { obstacle, .. } => Some(obstacle),
            LandingProgress::Requested | LandingProgress::Staged { .. } => None,
        }
    }

    /// The commit of the user's branch that a follow-up has to merge in.
    pub fn upstream(&self) -> Option<&Oid> {
        match &self.progress {
            LandingProgress::Obstructed { upstream, .. } => upstream.as_ref(),
            LandingProgress::Requested | LandingProgress::Staged { .. } => None,
        }
    }

    /// The companions' work that the staged commit holds.
    pub fn carried(&self) -> &[Carried] {
        if let LandingProgress::Staged { carried, .. } = &self.progress { carried } else { &[] }
    }

    fn staged_move(&self) -> Option<&CommitRange> {
        match &self.progress {
            LandingProgress::Staged { moves, .. } => Some(moves),
            LandingProgress::Requested | LandingProgress::Obstructed { .. } => None,
        }
    }
}

impl Delivery {
    pub(super) fn new(spec: &RunSpec) -> Self {
        Self {
            first_target: spec.target.clone(),
            first_target_tip: spec.target_tip.as_ref().unwrap_or(&spec.base).clone(),
            lands_when_verified: spec.options.land,
            request: Request::None,
            merged_target: None,
            landings: Vec::new(),
            moves_by_others: Vec::new(),
            unlanded_from: spec.base.clone(),
            was_reverted: false,
            last_delivery: None,
        }
    }

    /// The branch that a landing moves, unless the user names another.
    pub fn target(&self) -> Option<&str> {
        let under_way = self.landing().map(|landing| &landing.branch);
        let last_landed = self.landings.last().map(|last| &last.branch);
        under_way.or(self.merged_target.as_ref()).or(last_landed).or(self.first_target.as_ref()).map(String::as_str)
    }

    /// Where the user's branch is, unless something other than this run has moved it.
    pub fn expected_target_tip(&self) -> &Oid {
        self.landings.last().map_or(&self.first_target_tip, |last| &last.moved.to)
    }

    pub fn lands_when_verified(&self) -> bool {
        self.lands_when_verified
    }

    pub fn landing(&self) -> Option<&Landing> {
        match &self.request {
            Request::Open(landing) => Some(landing),
            Request::None | Request::Withdrawn => None,
        }
    }

    /// Whether the run is using its turn on the user's branch.
    pub fn is_landing(&self) -> bool {
        self.landing().is_some_and(|landing| landing.obstacle().is_none())
    }

    pub fn has_whole_landing(&self) -> bool {
        self.landing().is_some_and(|landing| landing.kind.is_whole())
    }

    pub fn was_withdrawn(&self) -> bool {
        matches!(self.request, Request::Withdrawn)
    }

    pub fn landings(&self) -> &[CompletedLanding] {
        &self.landings
    }

    pub fn has_known_move(&self, moves: &CommitRange) -> bool {
        self.moves_by_others.contains(moves)
    }

    pub fn unlanded_from(&self) -> &Oid {
        &self.unlanded_from
    }

    pub fn was_reverted(&self) -> bool {
        self.was_reverted
    }

    pub fn last_delivery(&self) -> Option<DeliveryEnd> {
        self.last_delivery
    }

    pub(super) fn commits(&self) -> impl Iterator<Item = &Oid> {
        let staged = self.landing().and_then(Landing::staged_move);
        let ranges = self.landings.iter().flat_map(|landed| [&landed.moved, &landed.work]).chain(staged);
        let ends = ranges.flat_map(|range| [&range.from, &range.to]);
        ends.chain(self.landing().and_then(Landing::upstream)).chain([&self.unlanded_from])
    }

    pub(super) fn request(&mut self, landing: Landing) {
        self.request = Request::Open(Box::new(landing));
    }

    pub(super) fn set_progress(&mut self, progress: LandingProgress) {
        if let Request::Open(landing) = &mut self.request {
            landing.progress = progress;
        }
    }

    /// The user may have renamed the branch since they asked for the landing.
    pub(super) fn rename_branch(&mut self, branch: &str) {
        if let Request::Open(landing) = &mut self.request {
            branch.clone_into(&mut landing.branch);
        }
    }

    pub(super) fn drop_request(&mut self) {
        self.request = Request::None;
        self.lands_when_verified = false;
    }

    pub(super) fn withdraw(&mut self, lands_when_verified: bool) {
        self.request = if lands_when_verified { Request::None } else { Request::Withdrawn };
        self.lands_when_verified = lands_when_verified;
    }

    /// The staged landing has happened. `head` is the tip of the run branch.
    pub(super) fn complete_landing(&mut self, head: &Oid) {
        let Request::Open(landing) = mem::replace(&mut self.request, Request::None) else { return };
        let Landing { branch, kind, progress, .. } = *landing;
        let LandingProgress::Staged { moves: mut moved, tree, carried } = progress else { return };
        if let Some(first) = carried.first() {
            moved.to = first.moves.from.clone();
        }
        let partial = matches!(kind, LandingKind::Partial { .. });
        let work = self.work_upto(if let LandingKind::Partial { upto, .. } = &kind { upto } else { head });
        self.add_landing(CompletedLanding { branch, moved, tree, work, partial, carried, was_carried: false });
    }

    /// `head` and `tree` are those of the run branch.
    pub(super) fn land_with_other(&mut self, branch: &str, moves: &CommitRange, head: &Oid, tree: &Oid) {
        self.request = Request::None;
        self.moves_by_others.push(moves.clone());
        self.add_landing(CompletedLanding {
            branch: branch.to_owned(),
            moved: moves.clone(),
            tree: tree.clone(),
            work: self.work_upto(head),
            partial: false,
            carried: Vec::new(),
            was_carried: true,
        });
    }

    fn work_upto(&self, upto: &Oid) -> CommitRange {
        CommitRange { from: self.unlanded_from.clone(), to: upto.clone() }
    }

    fn add_landing(&mut self, landing: CompletedLanding) {
        self.unlanded_from = landing.work.to.clone();
        self.landings.push(landing);
        self.merged_target = None;
        self.last_delivery = Some(DeliveryEnd::Landed);
    }

    pub(super) fn complete_undo(&mut self) {
        if let Some(undone) = self.landings.pop() {
            let staged = self.landing().and_then(Landing::staged_move);
            self.was_reverted |= staged.is_some_and(|moves| moves.to != undone.moved.from);
            self.unlanded_from = undone.work.from;
        }
        self.drop_request();
        self.last_delivery = Some(DeliveryEnd::Undone);
    }

    /// Like an undo, except that the run may have worked since the landing.
    pub(super) fn lose_last_landing(&mut self) {
        if let Some(lost) = self.landings.pop() {
            self.unlanded_from = lost.work.from;
        }
        self.lands_when_verified = false;
        if self.last_delivery.is_some() {
            self.last_delivery = Some(DeliveryEnd::Undone);
        }
    }

    /// A follow-up is going to merge in the branch of the landing that is under way.
    pub(super) fn begin_merging_target(&mut self) {
        self.merged_target = self.landing().map(|landing| landing.branch.clone());
    }

    /// The run branch now holds `upstream` of the user's branch, so only what comes after that is left to land.
    pub(super) fn take_upstream(&mut self, upstream: &Oid) {
        self.unlanded_from = upstream.clone();
    }

    /// The run has gone on, so a landing or an undo is no longer the last thing that happened to it.
    pub(super) fn forget_last_delivery(&mut self) {
        self.last_delivery = None;
    }
}
