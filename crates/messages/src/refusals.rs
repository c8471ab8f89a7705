//! Words for why a run refuses a command. These are errors, so they are in English, and read `cause; next step`.

use crate::NextStep;
use greenrail_core::cause::Refused;
use greenrail_types::{
    ids::RunId,
    publication::{NOTE_CHARS, TITLE_CHARS},
    text,
};

/// The `code` of the refusal as a JSON error.
pub fn code_of_refusal(refused: &Refused) -> String {
    let value = serde_json::to_value(refused).unwrap_or_default();
    value["code"].as_str().unwrap_or("refused").to_owned()
}

pub fn describe_refusal(refused: &Refused, run: &RunId) -> String {
    let command = |step: NextStep| step.command(run);
    let status = command(NextStep::Status);
    let report = command(NextStep::Report);
    let resume = command(NextStep::Resume);
    let abort = command(NextStep::Abort);
    let branch = run.branch();
    match refused {
        Refused::StaleVersion { version, seen } => {
            format!("{run} is at version {version}, not {seen}; look at it again first: {status}")
        }
        Refused::BeingAborted => format!("{run} is being aborted; try again once {abort} has returned"),
        Refused::NotFinished => format!("{run} has not finished; see {status}"),
        Refused::BranchIsMoving => {
            format!("{run} is moving a branch; try again when that is done, or complete it with {resume}")
        }
        Refused::NoPlanYet => format!("{run} has no plan yet; follow up once {status} shows its tasks"),
        Refused::TasksNotDone => format!("{run} has tasks that are not done; retry, verify or skip them: see {status}"),
        Refused::NoLongerOffered => format!("{run} has changed, so that is no longer on offer; look at it again first"),
        Refused::CapNotHigher { least, likely } => {
            format!(
                "nothing could run under that cap, since {run} needs at least {least}; {likely} is likely to be enough"
            )
        }

        Refused::NoApprovalPending { wanted } => {
            format!("{run} does not wait for {} approval; see {status}", if wanted.is_some() { "that" } else { "an" })
        }
        Refused::PublicationNeedsDestination => format!("say where to publish, with {}", command(NextStep::Publish)),
        Refused::DeliveryNotApproved => format!("the delivery of {run} has not been approved; see {status}"),
        Refused::OwnCommitsNotGated => {
            format!("{branch} has commits of yours that have not passed the final gate; run it first: {resume}")
        }
        Refused::InvalidPlan { problem } => problem.clone(),

        Refused::UnknownTask { task, known } => {
            format!("{run} has no task `{task}`; its tasks are: {}", text::list(known))
        }
        Refused::TaskIsDone { task } => {
            format!("{task} is done; to change it: {}", command(NextStep::Followup { task: Some(task.clone()) }))
        }
        Refused::TaskIsBlocked { task } => {
            format!("{task} is blocked by a task that it depends on; retry that one: see {status}")
        }
        Refused::TaskHasNotFailed { task } => format!("{task} has not failed; see {status}"),
        Refused::TaskIsUnderWay { task } => {
            format!("{task} is still under way; stop it with {abort} {task}, or carry on with {resume}")
        }
        Refused::TaskCannotStartYet { task } => format!("{task} cannot start yet; see what it waits for with {status}"),
        Refused::TaskNeedsAnother { task, needed } => {
            format!("{task} needs {needed}, which is not done; retry that one: {}", command(NextStep::retry(needed)))
        }
        Refused::TextTaskHasNoFiles { task } => {
            format!("{task} is a text task, so it has no files to check; try {}", command(NextStep::retry(task)))
        }
        Refused::MergeTaskTakesNoFiles { task } => format!(
            "{task} merges in other commits, so it takes no files of yours; tell its agent with {}, or skip it and use \
             `git merge` on the run branch",
            command(NextStep::RetryWithRequirements { task: task.clone() })
        ),
        Refused::NoWorkToCheck { task } => {
            format!("{task} has no saved work; name your own with --from DIR or --from REF")
        }
        Refused::NoSavedFiles { task } => format!("{task} has saved no files; see {status}"),
        Refused::TaskHasLeftTheRun { task } => format!(
            "{task} has landed or been pushed; take a landing back with greenrail undo {run}, or ask for a revert: {}",
            command(NextStep::Followup { task: Some(task.clone()) })
        ),
        Refused::TaskWasCheckedWithLanded { task, landed } => format!(
            "{task} was checked together with {landed}, which has landed; ask for a revert: {}",
            command(NextStep::Followup { task: Some(task.clone()) })
        ),
        Refused::TaskIsUnderOtherCommits { task, later } => format!(
            "the commits of {later} are built on {task}, and cannot be made again without it; ask for a revert: {}",
            command(NextStep::Followup { task: Some(task.clone()) })
        ),
        Refused::WhichTask { tasks } => format!("that could be for {}; name the task after the run", text::list(tasks)),
        Refused::ReviewIsRequired { task } => {
            format!("{task} is a required review, which is never skipped; try {}", command(NextStep::retry(task)))
        }
        Refused::TargetMergeWasSkipped { task } => format!(
            "{task} was to merge in your branch as it was then, and has been skipped; start afresh with {}",
            command(NextStep::Land)
        ),

        Refused::EmptyFollowup => "the follow-up is empty; say what should change".into(),
        Refused::EmptyComment => "the comment is empty; say what should change".into(),
        Refused::TooManyFollowups { task, queued } => {
            let who = task.as_ref().map_or(run.as_str(), |task| task.as_str());
            format!("{who} already has {queued} follow-ups queued; wait until it has taken them")
        }
        Refused::OutOfPrompts { task, prompts } => {
            format!("{task} has had its {prompts} prompts; follow up with no task, to add a new one")
        }
        Refused::FollowupWouldBeUnchecked => {
            format!("no check would cover the follow-up; add one, then: {}", command(NextStep::ReloadConfig))
        }

        Refused::UnknownQuestion { question } => {
            format!("{run} has no question `{question}`; see {}", command(NextStep::Decisions))
        }
        Refused::AlreadyAnswered { question, answer } => format!(
            "{question} has already been answered: {}; to change course: {}",
            text::headline(answer, 200),
            command(NextStep::Followup { task: None })
        ),
        Refused::QuestionIsClosed { question, task } => {
            format!("{question} is closed: task {task} no longer waits for it; see {status}")
        }
        Refused::HardGateNeedsPerson { question, gates } => format!(
            "{question} is behind a hard gate ({}), and this client cannot ask its user; the user answers it by running: {}",
            text::list(gates),
            command(NextStep::Answer { question: question.clone() })
        ),
        Refused::HardGateUnanswered { question, task, is_closed } => {
            let next = if *is_closed {
                format!("to have it asked again: {}", command(NextStep::retry(task)))
            } else {
                format!("the user answers it by running: {}", command(NextStep::Answer { question: question.clone() }))
            };
            format!("{task} asked {question}, which is behind a hard gate and has no answer; {next}")
        }
        Refused::SecretsNeedPerson { question } => format!(
            "{question} is about secrets, and this client cannot ask its user; the user answers it by running: {}",
            command(NextStep::Answer { question: question.clone() })
        ),
        Refused::NetworkNeedsPerson => format!(
            "only a person can open the network, and this client cannot ask its user; the user answers by running: {}",
            command(NextStep::Answer { question: greenrail_core::run::rules::NETWORK_QUESTION.into() })
        ),
        Refused::NotYesOrNo { question } => {
            format!("{question} takes no other words; answer yes or no")
        }
        Refused::EmptyAnswer => "the answer is empty; give an option, or your own words".into(),

        Refused::ModelIsInUse { task, model } => format!(
            "a call of {task} is still open on the model {model}, which the new configuration drops or moves; put it back first"
        ),
        Refused::RoleIsInUse { task, role } => {
            format!("task {task} needs the role {role}, which is gone; put it back first")
        }
        Refused::TaskWouldBeUnchecked { task } => {
            format!("the new configuration leaves task {task} with no check; add one first")
        }

        Refused::LandingHasOtherFlags { branch } => format!(
            "{run} has begun to land on {branch}, with other flags; complete that with {resume}, or give it up with {abort}"
        ),
        Refused::EmptyMessage => {
            "the commit message is empty, so nothing landed; give one, or leave the flag out".into()
        }
        Refused::TargetIsRunBranch => format!("{branch} is the run's own branch; name one of yours with --onto"),
        Refused::NoTargetBranch => format!(
            "{run} started from a detached HEAD, so it has no branch to move; name one: {}",
            command(NextStep::LandOntoBranch)
        ),
        Refused::TargetMergeUnfinished { task } => format!(
            "{task} has yet to merge your branch into {run}; let it finish, or leave it out: {}",
            command(NextStep::Skip { task: Some(task.clone()) })
        ),
        Refused::VerifiedUnderOtherRules => format!(
            "{run} was verified under another configuration; run its gate again first: {}",
            command(NextStep::Finalize)
        ),
        Refused::NotVerifiedLandInPart => {
            format!("{run} is not verified; to land only its finished tasks: {}", command(NextStep::LandPart))
        }
        Refused::AboutToBeSquashed => {
            format!("{run} becomes one commit once its final gate has passed again; see {status}")
        }
        Refused::TamperGuardNotPassed => {
            format!("the tamper guard has not passed the work of {run}, so no part can land; see {report}")
        }
        Refused::OnlyFinalChecksCoverPart => format!(
            "{run} is not verified, and only its final checks cover its finished tasks, so no part can land; fix the \
             rest, or leave it out: {}",
            command(NextStep::Skip { task: None })
        ),
        Refused::NothingToLand => format!("{run} has no finished change to land; see {report}"),
        Refused::ReviewNotPassed => format!("the work of {run} has not passed its required review; see {report}"),
        Refused::NothingToUndo => format!("{run} has no landing to undo; see {status}"),
        Refused::LandingMovedNothing { branch } => format!(
            "{branch} already had the work of {run}, so the landing moved nothing; take the work out with `git revert`"
        ),

        Refused::NotFinishedForPublishing => format!("{run} has not finished; carry on with {resume}"),
        Refused::NotVerifiedForPublishing => format!("{run} is not verified, so it is not published; see {status}"),
        Refused::NothingToPublish => format!("{run} changed no file, so there is nothing to publish; see {report}"),
        Refused::BeingPublishedOtherwise => {
            format!("{run} is being published in another way; complete that first: {resume}")
        }
        Refused::HeadHasChanged => {
            format!("{run} has changed just now; look at it again: {}", command(NextStep::Diff { task: None }))
        }
        Refused::RemoteCommitsConflict => format!(
            "what others pushed to {branch} conflicts with the run's work; to have an agent merge the two: {}",
            command(NextStep::FollowupFromPullRequest)
        ),
        Refused::InvalidTitle => {
            format!("a title is one line of 1 to {TITLE_CHARS} characters; change it, or give none")
        }
        Refused::BodyTooLong => {
            format!("the body is over {NOTE_CHARS} characters; shorten it, as the report follows it")
        }
    }
}
