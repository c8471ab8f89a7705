//! Folds in what becomes of a landing.

use crate::{
    brief::Range,
    run::{
        LandingKind, Status,
        state::{Delivery, Landing, Run},
    },
};
use std::mem;

impl Run {
    pub(super) fn land(&mut self) {
        let Some(Landing { branch, kind, staged: Some((moved, tree)), .. }) = self.landing.take() else { return };
        let (upto, partial) = match kind {
            LandingKind::Partial { upto, .. } => (upto, true),
            LandingKind::Whole { .. } | LandingKind::Undo => (self.head.clone(), false),
        };
        let work = Range { from: mem::replace(&mut self.unlanded_from, upto.clone()), to: upto };
        self.landings.push(Delivery { branch, moved, tree, work, partial });
        self.mended_for = None;
        self.milestone = Some(Status::Landed);
    }

    pub(super) fn undo(&mut self) {
        if let Some(undone) = self.landings.pop() {
            let staged = self.landing.as_ref().and_then(|landing| landing.staged.as_ref());
            self.reverted |= staged.is_some_and(|(moved, _)| moved.to != undone.moved.from);
            self.unlanded_from = undone.work.from;
        }
        self.drop_landing();
        self.milestone = Some(Status::Undone);
    }

    /// As an undo, but that the run may be at rest, or have gone on since the landing.
    pub(super) fn lose_landing(&mut self) {
        if let Some(lost) = self.landings.pop() {
            self.unlanded_from = lost.work.from;
        }
        self.spec.options.land = false;
        if self.milestone.is_some() {
            self.milestone = Some(Status::Undone);
        }
        if self.status == Status::Landed {
            self.status = Status::Undone;
        }
    }

    pub(super) fn drop_landing(&mut self) {
        self.landing = None;
        self.landing_withdrawn = false;
        self.spec.options.land = false;
    }

    /// `run --land` asked for whatever the run would verify, so it outlasts the landing of one version.
    pub(super) fn withdraw_landing(&mut self) {
        let withdrawn = self.landing.take();
        self.spec.options.land &= withdrawn.is_some_and(|landing| matches!(landing.kind, LandingKind::Whole { .. }));
        self.landing_withdrawn = !self.spec.options.land;
    }
}
