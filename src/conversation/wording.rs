//! The one sentence that a person gets when a turn fails. The cause itself goes to the owner, through `talaria why`.

use crate::agent::TurnEnd;
use crate::message::Problem;
use crate::model::Failure;

pub const BROKEN: &str = "Something broke while I was answering that, so I have set it aside.";
pub const OUT_OF_STEPS: &str =
    "I stopped because this was taking too many steps; say \"go on\" if you want me to continue.";

/// For the person, and for the owner.
pub fn failure(end: &TurnEnd) -> Option<(&str, Problem)> {
    match end {
        TurnEnd::Answered => None,
        TurnEnd::OutOfSteps => {
            Some((OUT_OF_STEPS, Problem::new("the turn used all its steps", "raise limits.steps_per_turn")))
        }
        TurnEnd::Failed(error) => Some((sentence(&error.failure), error.problem.clone())),
    }
}

pub fn sentence(failure: &Failure) -> &str {
    match failure {
        Failure::NotSetUp => {
            "I can't answer yet because I have no model set up; my owner can fix that with talaria init."
        }
        Failure::BadKey => "I can't answer because the model provider rejects my key, which my owner needs to replace.",
        Failure::NoCredit => "I can't answer because my credit with the model provider has run out.",
        Failure::NoSuchModel => "I can't answer because the provider does not have the model that I am set to use.",
        Failure::RateLimited => "The model provider is limiting my requests, so please try again in a few minutes.",
        Failure::Unavailable => "I can't reach my model just now, so please try again in a moment.",
        Failure::Stalled => "My model took too long to answer, so please try again.",
        Failure::Overflow(_) => "That does not fit in my model's window, so please send less at a time.",
        Failure::Filtered => {
            "The model provider's content filter blocked that, so I have left it out of our conversation."
        }
        Failure::Rejected | Failure::NoTools => {
            "The model provider would not accept that, so I have left it out of our conversation."
        }
        Failure::OverBudget(sentence) => sentence,
        Failure::Blank => "My model sent an empty answer twice, so please try again or put it another way.",
        Failure::Stuck => "I was getting nowhere with that, so I have stopped; try asking for less at once.",
        Failure::Unrecorded => "I can't answer just now because my database is failing.",
    }
}
