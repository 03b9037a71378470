//! How listening, sending and downloading fail. The variant says what to do next.

use std::time::Duration;

use crate::message::{ChatId, Problem};

#[derive(Debug)]
pub enum LinkError {
    /// Only the owner can mend it, so trying again is pointless.
    Fatal(Problem),
    Passing {
        problem: Problem,
        wait: Option<Duration>,
    },
    /// The platform has asked for a new connection, as it routinely does.
    Renew,
}

impl LinkError {
    pub fn into_problem(self) -> Problem {
        match self {
            Self::Fatal(problem) | Self::Passing { problem, .. } => problem,
            Self::Renew => {
                Problem::new("the platform keeps asking for a new connection", "wait; the daemon keeps trying")
            }
        }
    }
}

/// As when the inbox cannot store.
impl From<Problem> for LinkError {
    fn from(problem: Problem) -> Self {
        Self::Passing { problem, wait: None }
    }
}

#[derive(Debug)]
pub enum DownloadError {
    /// Holds the limit in bytes, which may be the platform's own.
    TooLarge(u64),
    Passing(Problem),
    Permanent(Problem),
}

#[derive(Debug)]
pub enum SendError {
    RetryAfter(Duration),
    Moved(ChatId),
    /// The formatting was refused; the bare text may pass.
    Markup(Problem),
    /// The bot may not write there until it is written to. The text then goes with that chat's next reply.
    WindowClosed(Problem),
    Passing(Problem),
    Permanent(Problem),
}

/// How one call to a platform failed, whatever it was for. It holds no secret.
#[derive(Debug)]
pub enum Fault {
    Passing(Problem),
    Throttled(Duration),
    /// The credentials are not accepted.
    Unauthorized(Problem),
    Refused(Problem),
}

impl Fault {
    /// `what` went wrong on the way to the platform with this `title`, or within it.
    pub fn outage(title: &str, what: impl std::fmt::Display) -> Self {
        let fix = "if it lasts, check the network and the platform's address; the daemon keeps trying";
        Self::Passing(Problem::new(format!("cannot reach {title}: {what}"), fix))
    }

    pub fn into_problem(self) -> Problem {
        match self {
            Self::Passing(problem) | Self::Unauthorized(problem) | Self::Refused(problem) => problem,
            Self::Throttled(wait) => Problem::new(
                format!("the platform asks for a pause of {} seconds", wait.as_secs()),
                "wait; the daemon keeps trying",
            ),
        }
    }
}

impl From<Fault> for LinkError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Unauthorized(problem) => Self::Fatal(problem),
            Fault::Throttled(wait) => Self::Passing { problem: fault.into_problem(), wait: Some(wait) },
            Fault::Passing(problem) | Fault::Refused(problem) => problem.into(),
        }
    }
}

impl From<Fault> for SendError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Throttled(wait) => Self::RetryAfter(wait),
            // The answer waits, since the owner may well replace the credentials within the day.
            Fault::Passing(problem) | Fault::Unauthorized(problem) => Self::Passing(problem),
            Fault::Refused(problem) => Self::Permanent(problem),
        }
    }
}

impl From<Fault> for DownloadError {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Refused(problem) | Fault::Unauthorized(problem) => Self::Permanent(problem),
            Fault::Passing(_) | Fault::Throttled(_) => Self::Passing(fault.into_problem()),
        }
    }
}
