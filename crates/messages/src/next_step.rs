//! What a person can do next with a run, and the command that does it.

use greenrail_types::ids::{RunId, TaskId, WaitId};

/// The follow-up for a landing that a moved branch is in the way of.
pub const MERGE_FOLLOWUP: &str = "Merge in the moved branch, and fix what breaks";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NextStep {
    // Looking.
    Status,
    Report,
    Decisions,
    FollowLogs,
    Logs {
        task: TaskId,
    },
    Diff {
        task: Option<TaskId>,
    },
    /// Get the files of a task, or else of the run branch, to work on by hand.
    Open {
        task: Option<TaskId>,
    },

    // Going on.
    Resume,
    ResumeAndWait,
    RaiseCostCap,
    RaiseTokenCap,
    RaiseTimeout,
    ReloadConfig,
    Answer {
        question: WaitId,
    },
    Approve,
    Abort,

    // Repairing.
    Retry {
        tasks: Vec<TaskId>,
    },
    RetryWithRequirements {
        task: TaskId,
    },
    Verify {
        task: TaskId,
    },
    /// With no task, the person picks one.
    Skip {
        task: Option<TaskId>,
    },
    TakeOver {
        task: TaskId,
    },
    Finalize,
    Followup {
        task: Option<TaskId>,
    },
    /// A follow-up that merges in the user's branch, which has moved.
    FollowupToMerge,
    FollowupFromPullRequest,

    // Delivering.
    Land,
    LandOntoBranch,
    LandPart,
    Publish,
    PushOnly,
}

impl NextStep {
    pub fn retry(task: &TaskId) -> Self {
        Self::Retry { tasks: vec![task.clone()] }
    }

    /// The command line. A word in capitals is for the person to fill in.
    pub fn command(&self, run: &RunId) -> String {
        let spaced = |task: &Option<TaskId>| task.as_ref().map(|task| format!(" {task}")).unwrap_or_default();
        let arguments = match self {
            Self::Status => format!("status {run}"),
            Self::Report => format!("report {run}"),
            Self::Decisions => format!("decisions {run}"),
            Self::FollowLogs => format!("logs {run} -f"),
            Self::Logs { task } => format!("logs {run} {task}"),
            Self::Diff { task } => format!("diff {run}{}", spaced(task)),
            Self::Open { task } => format!("open {run}{}", spaced(task)),
            Self::Resume => format!("resume {run}"),
            Self::ResumeAndWait => format!("resume {run} --wait"),
            Self::RaiseCostCap => format!("resume {run} --max-cost USD"),
            Self::RaiseTokenCap => format!("resume {run} --max-tokens N"),
            Self::RaiseTimeout => format!("resume {run} --timeout DURATION"),
            Self::ReloadConfig => format!("resume {run} --reload-config"),
            Self::Answer { question } => format!("answer {run} {question} \"TEXT\""),
            Self::Approve => format!("approve {run}"),
            Self::Abort => format!("abort {run}"),
            Self::Retry { tasks } => {
                let flags: Vec<_> = tasks.iter().map(|task| format!("--retry {task}")).collect();
                format!("resume {run} {}", flags.join(" "))
            }
            Self::RetryWithRequirements { task } => format!("resume {run} --retry {task} --requirements \"TEXT\""),
            Self::Verify { task } => format!("resume {run} --verify {task}"),
            Self::Skip { task } => format!("resume {run} --skip {}", task.as_ref().map_or("TASK", TaskId::as_str)),
            Self::TakeOver { task } => format!("takeover {run} {task}"),
            Self::Finalize => format!("resume {run} --finalize"),
            Self::Followup { task } => format!("followup {run}{} \"TEXT\"", spaced(task)),
            Self::FollowupToMerge => format!("followup {run} \"{MERGE_FOLLOWUP}\""),
            Self::FollowupFromPullRequest => format!("followup {run} --from-pr"),
            Self::Land => format!("land {run}"),
            Self::LandOntoBranch => format!("land {run} --onto BRANCH"),
            Self::LandPart => format!("land {run} --partial"),
            Self::Publish => format!("publish {run}"),
            Self::PushOnly => format!("publish {run} --push-only"),
        };
        format!("greenrail {arguments}")
    }

    /// Whether the command takes over the run, and so is refused while another process holds it.
    pub fn takes_the_run(&self) -> bool {
        matches!(
            self,
            Self::Resume
                | Self::ResumeAndWait
                | Self::RaiseCostCap
                | Self::RaiseTokenCap
                | Self::RaiseTimeout
                | Self::ReloadConfig
                | Self::Retry { .. }
                | Self::RetryWithRequirements { .. }
                | Self::Verify { .. }
                | Self::Skip { .. }
                | Self::Finalize
        )
    }
}
