//! Scheduled jobs and their runs. `Plan` and `Run` are stored, so their serialised form is a data format.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::{Audience, Body, Inbound, JobId, LaneId, MessageId, PersonId, Recipient, Sender};

#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    pub audience: Audience,
    pub creator: PersonId,
    pub is_paused: bool,
    /// None while it is paused, once it is over, and for a webhook.
    pub next_run: Option<Timestamp>,
    pub plan: Plan,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub name: String,
    /// Whoever last said what it does. Each run comes in as a message from them, and so with the rights that they have then.
    pub sender: Sender,
    pub origin: Recipient,
    /// Where results go, if not to `origin`.
    pub targets: Vec<Recipient>,
    pub schedule: Schedule,
    /// The schedule as it was written.
    pub when: String,
    /// None for a system zone that has no name.
    pub zone: Option<String>,
    pub task: Task,
    pub skips_missed: bool,
    /// An owner saved it, which approves its script.
    pub is_approved: bool,
    /// For a job in `config.yaml`, a digest of what stands there.
    pub declared: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Schedule {
    Once(Timestamp),
    Every { seconds: i64, from: Timestamp },
    Cron(String),
    Webhook,
}

/// A message, or else a prompt, a script or both.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub message: Option<String>,
    pub prompt: Option<String>,
    pub script: Option<String>,
    pub skills: Vec<String>,
    pub model: Option<String>,
    /// The only tools that it may use.
    pub tools: Option<Vec<String>>,
}

/// A job as it stood when it fell due.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Run {
    pub job: JobId,
    pub audience: Audience,
    pub due: Timestamp,
    pub is_late: bool,
    pub plan: Plan,
}

impl JobId {
    /// Each job has a lane, so its runs cannot overlap and hold up no chat.
    pub fn lane(&self) -> LaneId {
        LaneId::new(format!("job:{self}"))
    }
}

impl Job {
    pub fn run(&self, due: Timestamp, is_late: bool) -> Run {
        Run { job: self.id.clone(), audience: self.audience.clone(), due, is_late, plan: self.plan.clone() }
    }

    pub fn is_over(&self) -> bool {
        self.next_run.is_none() && !self.is_paused && self.plan.schedule != Schedule::Webhook
    }
}

impl Plan {
    pub fn zone(&self) -> TimeZone {
        self.zone.as_deref().and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system)
    }

    pub fn recipients(&self) -> &[Recipient] {
        if self.targets.is_empty() { std::slice::from_ref(&self.origin) } else { &self.targets }
    }
}

impl Run {
    /// `occasion` tells this run from the job's others.
    pub fn into_inbound(self, occasion: &str) -> Inbound {
        let Plan { origin, sender, .. } = &self.plan;
        Inbound {
            key: format!("{}:{occasion}", self.job.lane()),
            chat: origin.chat.clone(),
            title: None,
            thread: origin.thread.clone(),
            id: MessageId::default(),
            sender: sender.clone(),
            sent_at: self.due,
            context: None,
            body: Body::Run(Box::new(self)),
        }
    }
}
