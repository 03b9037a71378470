//! Chooses the one sentence that a person gets when a turn fails. The owner finds the cause with `talaria why`.

use crate::agent::TurnEnd;
use crate::message::{Problem, Words, words};
use crate::model::Failure;

/// For the person, and for the owner.
pub fn failure(end: &TurnEnd) -> Option<(Words, Problem)> {
    match end {
        TurnEnd::Answered => None,
        TurnEnd::OutOfSteps => {
            Some((words::OUT_OF_STEPS, Problem::new("the turn used all its steps", "raise limits.steps_per_turn")))
        }
        TurnEnd::Failed(error) => Some((sentence(&error.failure), error.problem.clone())),
    }
}

pub fn sentence(failure: &Failure) -> Words {
    match failure {
        Failure::NotSetUp => words::NOT_SET_UP,
        Failure::BadKey => words::BAD_KEY,
        Failure::NoCredit => words::NO_CREDIT,
        Failure::NoSuchModel => words::NO_SUCH_MODEL,
        Failure::RateLimited => words::RATE_LIMITED,
        Failure::Unavailable => words::UNAVAILABLE,
        Failure::Stalled => words::STALLED,
        Failure::Overflow(_) => words::OVERFLOW,
        Failure::Filtered => words::FILTERED,
        Failure::Rejected | Failure::NoTools => words::REJECTED,
        Failure::OverBudget(sentence) => sentence.clone(),
        Failure::Blocked(sentence) => Words::clone(sentence),
        Failure::Blank => words::BLANK,
        Failure::Stuck => words::STUCK,
        Failure::Unrecorded => words::UNRECORDED,
    }
}
