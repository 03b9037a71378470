//! What a test can have the model do.

use std::time::Duration;

use tokio::sync::watch;

use super::Value;

#[derive(Clone)]
pub struct Answer {
    pub(super) kind: Kind,
    pub(super) held_by: Option<Gate>,
}

#[derive(Clone)]
pub(super) enum Kind {
    /// With no end, the stream breaks off.
    Stream(Vec<Step>, Option<End>, Option<Usage>),
    Trouble(Trouble),
    Http(u16, Vec<(&'static str, String)>, Value),
}

#[derive(Clone)]
pub(super) enum Step {
    Text(String),
    Reasoning(String),
    Call(String, String),
    Trouble(Trouble),
    Bytes(Vec<u8>),
    Wait(Gate),
}

#[derive(Clone, Copy, PartialEq)]
pub enum End {
    Done,
    Length,
    Filtered,
}

#[derive(Clone, Copy)]
pub struct Usage {
    /// Cached tokens included.
    pub input: u64,
    pub cached: u64,
    pub output: u64,
}

/// A failure, which each dialect words as its vendor does.
#[derive(Clone, Debug)]
pub enum Trouble {
    BadKey,
    NoCredit,
    /// With the seconds for `Retry-After`.
    RateLimit(Option<u32>),
    Overloaded,
    /// With the size of the window.
    Overflow(u32),
    Invalid,
}

/// Holds a reply back until a test opens it, or for a time.
#[derive(Clone)]
pub enum Gate {
    Manual(watch::Sender<bool>),
    Timed(Duration),
}

impl Gate {
    pub fn shut() -> Self {
        Self::Manual(watch::Sender::new(false))
    }

    pub fn open(&self) {
        if let Self::Manual(is_open) = self {
            is_open.send_replace(true);
        }
    }

    pub(super) async fn pass(&self) {
        match self {
            Self::Manual(is_open) => drop(is_open.subscribe().wait_for(|is_open| *is_open).await),
            Self::Timed(time) => tokio::time::sleep(*time).await,
        }
    }
}

/// A reply with nothing in it, to add to.
pub fn blank() -> Answer {
    Answer { kind: Kind::Stream(Vec::new(), Some(End::Done), None), held_by: None }
}

pub fn says(text: &str) -> Answer {
    blank().says(text)
}

pub fn thinks(text: &str) -> Answer {
    blank().thinks(text)
}

pub fn calls(tool: &str, arguments: Value) -> Answer {
    blank().calls(tool, arguments)
}

pub fn fails(trouble: Trouble) -> Answer {
    Answer { kind: Kind::Trouble(trouble), held_by: None }
}

pub fn http(status: u16, headers: &[(&'static str, &str)], body: Value) -> Answer {
    Answer {
        kind: Kind::Http(status, headers.iter().map(|(name, value)| (*name, (*value).to_owned())).collect(), body),
        held_by: None,
    }
}

/// Exactly these network chunks.
pub fn raw<C: AsRef<[u8]>>(chunks: impl IntoIterator<Item = C>) -> Answer {
    let apart = Gate::Timed(Duration::from_millis(2));
    chunks
        .into_iter()
        .fold(blank(), |answer, chunk| answer.then(Step::Bytes(chunk.as_ref().into())).waits(&apart))
        .ending(None)
}

pub fn never() -> Answer {
    blank().after(&Gate::shut())
}

impl Answer {
    pub fn says(self, text: &str) -> Self {
        self.then(Step::Text(text.into()))
    }

    pub fn thinks(self, text: &str) -> Self {
        self.then(Step::Reasoning(text.into()))
    }

    /// Ends the stream with an error event.
    pub fn then_fails(self, trouble: Trouble) -> Self {
        self.then(Step::Trouble(trouble)).ending(None)
    }

    pub fn calls(self, tool: &str, arguments: Value) -> Self {
        self.calls_with_text(tool, &arguments.to_string())
    }

    pub fn calls_with_text(self, tool: &str, arguments: &str) -> Self {
        self.then(Step::Call(tool.into(), arguments.into()))
    }

    /// Pauses in the middle of the stream.
    pub fn waits(self, gate: &Gate) -> Self {
        self.then(Step::Wait(gate.clone()))
    }

    /// Sends nothing at all until then.
    pub fn after(self, gate: &Gate) -> Self {
        Self { held_by: Some(gate.clone()), ..self }
    }

    pub fn ending(mut self, ending: Option<End>) -> Self {
        if let Kind::Stream(_, end, _) = &mut self.kind {
            *end = ending;
        }
        self
    }

    pub fn using(mut self, input: u64, cached: u64, output: u64) -> Self {
        if let Kind::Stream(.., usage) = &mut self.kind {
            *usage = Some(Usage { input, cached, output });
        }
        self
    }

    fn then(mut self, step: Step) -> Self {
        if let Kind::Stream(steps, ..) = &mut self.kind {
            steps.push(step);
        }
        self
    }
}
