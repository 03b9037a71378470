//! How a message ended, and why.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Language, Recipient};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Pending,
    Answered,
    /// Kept as context for a later answer.
    Observed,
    /// The sender or the chat is not allowed to ask this.
    Refused,
    /// There was nothing to answer.
    Ignored,
    Failed,
}

impl Fate {
    pub const ALL: [Self; 6] =
        [Self::Pending, Self::Answered, Self::Observed, Self::Refused, Self::Ignored, Self::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Answered => "answered",
            Self::Observed => "observed",
            Self::Refused => "refused",
            Self::Ignored => "ignored",
            Self::Failed => "failed",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|fate| fate.name().eq_ignore_ascii_case(name))
    }
}

/// Reasons and fixes are for the owner, outlive the message's text, and so never quote it.
#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub fate: Fate,
    pub stage: &'static str,
    pub reason: String,
    /// Empty where nothing needs fixing.
    pub fix: String,
}

impl Verdict {
    pub fn new(fate: Fate, stage: &'static str, reason: impl Into<String>) -> Self {
        Self { fate, stage, reason: reason.into(), fix: String::new() }
    }

    pub fn failed(stage: &'static str, problem: Problem) -> Self {
        Self::new(Fate::Failed, stage, problem.cause).fix(problem.fix)
    }

    pub fn fix(self, fix: impl Into<String>) -> Self {
        Self { fix: fix.into(), ..self }
    }
}

/// A fix that takes one press. It is stored beside the fate, and so holds none of the message's text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Remedy {
    /// Let this person or group in.
    Admit { id: String, name: String, place: Recipient, language: Language },
    /// Send the turn's answer again, from the conversation's log.
    Resend { to: Recipient },
}

/// Something that is wrong, and what the owner can do about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub cause: String,
    pub fix: String,
}

impl Problem {
    pub fn new(cause: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { cause: cause.into(), fix: fix.into() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}. Fix: {}", self.cause.trim_end_matches('.'), self.fix)
    }
}

impl std::error::Error for Problem {}
