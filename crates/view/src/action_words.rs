//! What each action is called, and what it will do, as the dashboard and `watch` tell it.

use crate::{actions::Action, caps::Cap, live::Live};
use greenrail_core::approval::Approval;

pub struct ActionWords {
    /// For a button.
    pub name: String,
    /// For a person who is about to confirm it.
    pub effect: String,
}

impl Live {
    pub fn words_for(&self, action: &Action) -> ActionWords {
        let run = &self.report.run;
        let target = run.target.as_deref().unwrap_or("your branch");
        let words = |name: &str, effect: &str| ActionWords { name: name.to_owned(), effect: effect.to_owned() };
        match action {
            Action::Answer { .. } => words("Answer", "The task goes on with your answer."),
            Action::Approve { approval: Approval::Plan, version } => {
                words(&format!("Approve version {version}"), "Agents then start on this plan.")
            }
            Action::Approve { version, .. } => {
                words(&format!("Approve version {version}"), "The work is checked again, and becomes one commit.")
            }
            Action::RaiseCap { cap } => {
                let likely = self.suggested_caps.map(|caps| caps.likely(*cap)).unwrap_or_default();
                let name = if *cap == Cap::Time { "Raise the time limit" } else { "Raise the cap" };
                words(name, &format!("{} is likely to be enough.", cap.with_unit(&likely)))
            }
            Action::Resume => {
                words("Resume", "The run goes on in the background, and sleeps through providers' limits.")
            }
            Action::ReloadConfig => words("Reload the configuration", "The run reads its settings again, and goes on."),
            Action::Finalize => words("Run the final gate again", "All checks run again on the run branch."),
            Action::Land { partial: false, .. } => words("Land", &self.landing_effect()),
            Action::Land { partial: true, .. } => words(
                "Land finished tasks",
                &format!("The run is not verified, and its final checks are left out. {}", self.landing_effect()),
            ),
            Action::MergeTarget => {
                words(&format!("Have an agent merge {target}"), "A new task merges it in, and fixes what breaks.")
            }
            Action::Undo { .. } => {
                words("Undo the landing", &format!("{target} moves back, or gets a checked revert."))
            }
            Action::Publish { .. } => words("Publish", "The checks run again, and then the run branch is pushed."),
            Action::TakeRemarks => words(
                "Take in the pull request's review",
                "A new task gets its unresolved comments and its failed CI jobs.",
            ),
            Action::RetryAll => words("Retry all", "Each task that failed or was cancelled gets one more attempt."),
            Action::Retry { task } => words(&format!("Retry {task}"), "It gets one more attempt."),
            Action::Verify { .. } => words("Check its saved work", "The checks run on its files. No agent is called."),
            Action::Skip { task } => {
                words("Skip it", &format!("The run goes on without the work of {task}, and of the tasks that need it."))
            }
            Action::Stop { task } => words("Stop it", &format!("{task} is cancelled, and its files are kept.")),
            Action::Followup { task: Some(task) } => words(&format!("Follow up on {task}"), "What should change?"),
            Action::Followup { task: None } => words("Follow up", "What should a new task do?"),
            Action::Abort => words("Abort", "Its agents are stopped, and their work is kept."),
            Action::Dismiss { aborts: false } => words("Dismiss", "It no longer asks for you. Its work is kept."),
            Action::Dismiss { aborts: true } => {
                words("Dismiss", "It is aborted, and no longer asks for you. Its work is kept.")
            }
            Action::Restore => words("Restore", "It is no longer dismissed."),
            Action::Delete { .. } => words(
                "Delete",
                "Its journal, its logs, its branch and all of its work that has not landed are removed for good.",
            ),
        }
    }

    fn landing_effect(&self) -> String {
        let run = &self.report.run;
        let Some(target) = &run.target else { return "The branch that you name moves to this work.".into() };
        let replay = if run.base_moved {
            format!("{target} has moved, so the work is replayed on it and checked again. ")
        } else {
            String::new()
        };
        if self.is_target_checked_out {
            format!("{replay}{target} moves to this work, and the files in its checkout change with it.")
        } else {
            format!("{replay}{target} moves to this work. It is not checked out, so none of your files change.")
        }
    }
}
