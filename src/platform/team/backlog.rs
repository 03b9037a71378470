//! The history that is still to be read after a gap. It is read a request at a time, between live events, since a
//! large team's can take minutes at the pace that the platform allows.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::Instant;

use super::{Event, Me, Source, Team};
use crate::platform::Fault;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

pub struct Backlog {
    since: Timestamp,
    sources: VecDeque<Source>,
    not_before: Instant,
}

impl Backlog {
    pub fn since(since: Timestamp) -> Self {
        Self { since, sources: [Source::All].into(), not_before: Instant::now() }
    }

    /// None once all is read.
    pub fn due(&self) -> Option<Instant> {
        self.sources.front().map(|_| self.not_before)
    }

    /// Puts next what must come before these live events. False if there is nothing, or it cannot be read now.
    pub fn hurry(&mut self, live: &[Event]) -> bool {
        let comes_first = |source: &Source| match source {
            Source::All => !live.is_empty(),
            Source::Channel(channel) | Source::Thread { channel, .. } => {
                live.iter().any(|Event(_, post)| post.channel == *channel)
            }
        };
        let place = self.sources.iter().position(comes_first).filter(|_| self.not_before <= Instant::now());
        place.inspect(|place| self.sources.swap(0, *place)).is_some()
    }

    /// Oldest first.
    pub async fn read_next(&mut self, team: &Team, me: &Me) -> Result<Vec<Event>, Fault> {
        let Some(source) = self.sources.pop_front() else { return Ok(Vec::new()) };
        let pause = match team.service.history(&source, self.since, me).await {
            Ok(mut found) => {
                found.more.into_iter().rev().for_each(|source| self.sources.push_front(source));
                found.events.sort_by_key(|Event(_, post)| post.at);
                return Ok(found.events);
            }
            Err(Fault::Refused(problem)) => {
                tracing::warn!("{}: cannot catch up on a channel: {problem}", team.platform);
                return Ok(Vec::new());
            }
            Err(fault @ Fault::Unauthorized(_)) => return Err(fault),
            Err(Fault::Throttled(wait)) => wait.clamp(Duration::from_secs(1), LONGEST_PAUSE),
            Err(Fault::Passing(problem)) => {
                tracing::warn!("{}: catching up waits: {}", team.platform, problem.cause);
                PAUSE_AFTER_FAILURE
            }
        };
        self.sources.push_back(source);
        self.not_before = Instant::now() + pause;
        Ok(Vec::new())
    }
}
