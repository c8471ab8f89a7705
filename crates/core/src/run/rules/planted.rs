//! Bugs that tests switch on, to see the simulation catch them. No other build has this module, or its uses.

use std::cell::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bug {
    /// A car leaves out the checks of tasks that arrived after its members started.
    LateChecksSkipped,
    /// A green car moves the branch before the car ahead of it has.
    CarOvertakes,
    /// A red check behind an unproven car sends its task back.
    BlamedFromBehind,
    /// The cars behind one that is dropped go on as they are.
    StaleCarKept,
    /// The checks of the cars behind one that is dropped are left running.
    ObsoleteChecksRun,
    /// Work that was replayed on a moved branch lands without the final gate.
    ReplayUnchecked,
    /// `--land` outlives an undo.
    LandsAgainAfterUndo,
    /// The files of a call that was stopped are forgotten.
    CutShortWorkDropped,
    /// A rule changes the state, and records no event.
    StateBesideJournal,
    /// Money that was taken back is granted again before its supervisor has let go of it.
    UnacknowledgedGrantFreed,
    /// The grant of a call whose worker was lost is given to others.
    LostGrantFreed,
    /// Nothing is set aside for a required review.
    ReviewStarved,
    /// An answer to the same key settles a question behind a hard gate.
    EarlierAnswerPassesGate,
    /// An MCP client answers a question behind a hard gate, without asking its user.
    ClientPassesGate,
    /// A task that was stopped at a hard gate goes on when it is retried.
    RestartDropsGate,
    /// The saved work of a task that waits at a hard gate is taken.
    RepairDropsGate,
    /// The approval to publish covers work that came after it.
    ApprovalOutlivesNewWork,
    /// A crashed call uses no attempt.
    AttemptsUncounted,
    /// The user's commits on the run branch are passed over, and the old commit lands.
    OwnCommitsIgnored,
    /// A landing goes on with work that came after the user asked for it.
    LandingOutlivesNewWork,
    /// A review that has passed is not repeated after a follow-up.
    ReviewOutlivesFollowup,
    /// A task's judgment is not asked again after a follow-up.
    JudgmentOutlivesFollowup,
    /// A retry of one task restarts every cancelled one.
    RetryRestartsEverything,
}

thread_local! {
    static PLANTED: Cell<Option<Bug>> = const { Cell::new(None) };
}

impl Bug {
    pub(crate) fn is_planted(self) -> bool {
        PLANTED.get() == Some(self)
    }
}

#[expect(dead_code)]
pub(crate) fn with<T>(bug: Bug, test: impl FnOnce() -> T) -> T {
    PLANTED.set(Some(bug));
    let result = test();
    PLANTED.set(None);
    result
}
