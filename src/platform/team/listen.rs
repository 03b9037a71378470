//! Takes events from the socket, and from the history those that came while there was none.

use std::convert::Infallible;
use std::time::Duration;

use jiff::Timestamp;
use tokio::time::{Instant, sleep_until};

use super::backlog::Backlog;
use super::{Event, Heard, Login, Me, Team};
use crate::message::{AccountId, Inbox};
use crate::platform::LinkError;

/// The time up to which every message is stored. It moves with the clock, so that a message costs no write for it.
const CURSOR: &str = "heard_until";
const ADVANCE_EVERY: Duration = Duration::from_secs(60);
/// An event can be this late, on top of the heartbeats that it takes to notice a dead socket.
const LATENESS: Duration = Duration::from_secs(60);
const LONGEST_GAP: Duration = Duration::from_secs(86_400);

impl Team {
    pub async fn listen(&self, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
        let Login { me, identity, at } = self.service.sign_in().await?;
        let (signed_in, account) = (Instant::now(), &identity.account);
        let advance = |to: Timestamp| inbox.advance(account, [(CURSOR.to_owned(), to.to_string())].into());
        let since = match inbox.cursors(account).await?.get(CURSOR).and_then(|time| time.parse::<Timestamp>().ok()) {
            Some(since) => since.max(at.checked_sub(LONGEST_GAP).unwrap_or(at)),
            None => advance(at).await.map(|()| at)?,
        };
        let mut socket = self.service.connect(self.heartbeat).await?;
        // One may have been edited or deleted meanwhile.
        self.roots.clear();
        inbox.connected(&identity).await;
        let (mut backlog, mut next_advance) = (Backlog::since(since), signed_in + ADVANCE_EVERY);
        loop {
            let due = backlog.due();
            let frames = tokio::select! {
                biased;
                frames = socket.batch() => frames?,
                () = sleep_until(due.unwrap_or(next_advance)) => Vec::new(),
            };
            if frames.is_empty() && due.is_some() {
                self.hand_in(inbox, backlog.read_next(self, &me).await?, &me).await?;
            } else if frames.is_empty() {
                let certain = signed_in.elapsed().saturating_sub(self.heartbeat * 3 + LATENESS);
                if let Some(until) = at.checked_add(certain).ok().filter(|_| !certain.is_zero()) {
                    advance(until).await?;
                }
                next_advance = Instant::now() + ADVANCE_EVERY;
            }
            let mut heard = Heard::default();
            frames.into_iter().for_each(|frame| self.service.hear(&frame.into_data(), &me, &mut heard));
            while backlog.hurry(&heard.events) {
                self.hand_in(inbox, backlog.read_next(self, &me).await?, &me).await?;
            }
            self.hand_in(inbox, heard.events, &me).await?;
            heard.acks.into_iter().for_each(|ack| socket.send(ack));
            if let Some(end) = heard.end {
                return Err(end);
            }
        }
    }

    pub async fn hand_in(&self, inbox: &dyn Inbox, events: Vec<Event>, me: &Me) -> Result<(), LinkError> {
        let mut decoded = Vec::new();
        for event in events {
            decoded.extend(self.decode(event, me).await?);
        }
        if !decoded.is_empty() {
            inbox.accept(&AccountId::new(&me.id), decoded).await?;
        }
        Ok(())
    }
}
