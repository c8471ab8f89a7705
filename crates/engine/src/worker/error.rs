//! The error of a job that ends without a result.

use crate::problems::ToProblem;
use greenrail_core::cause::Problem;
use greenrail_messages::Describe;
use std::fmt;

#[derive(Debug)]
pub(crate) enum JobError {
    /// The job was asked to stop, or its supervisor was lost.
    Stopped,
    Failed(Box<Problem>),
}

pub(super) type Result<T> = std::result::Result<T, JobError>;

impl From<Problem> for JobError {
    fn from(problem: Problem) -> Self {
        Self::Failed(Box::new(problem))
    }
}

impl<E: ToProblem> From<E> for JobError {
    fn from(error: E) -> Self {
        error.to_problem().into()
    }
}

impl JobError {
    pub(super) fn into_problem(self) -> Problem {
        match self {
            Self::Stopped => Problem::Stopped,
            Self::Failed(problem) => *problem,
        }
    }
}

impl fmt::Display for JobError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Stopped => Problem::Stopped.in_english(),
            Self::Failed(problem) => problem.in_english(),
        })
    }
}
