//! Follows the inbox from where it last was, and fetches an attachment when it is wanted.

use std::convert::Infallible;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::decode::{self, FileId};
use super::imap::Mailbox;
use super::{Email, LARGEST_MAIL, aside, mime};
use crate::message::{AccountId, Body, Cursors, Inbound, Inbox, Problem, RemoteFile};
use crate::platform::{DownloadError, Fault, LinkError};

const CURSOR: &str = "inbox";
/// Enough for most mail, and for the headers of the rest, which say whether more is worth fetching.
const FIRST_BYTES: usize = 128 << 10;
const STORED_TOGETHER: usize = 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Position {
    validity: u32,
    uid: u32,
    /// When that mail arrived, or else when the bot first looked.
    at: Timestamp,
}

struct Follower<'a> {
    email: &'a Email,
    inbox: &'a dyn Inbox,
    account: AccountId,
    mailbox: Mailbox,
}

pub async fn listen(email: &Email, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
    let (mailbox, identity) = (Mailbox::open(&email.imap, &email.account).await?, email.identity());
    let longest_wait = if mailbox.can_idle { email.heartbeat } else { email.poll_interval };
    let mut follower = Follower { email, inbox, account: identity.account.clone(), mailbox };
    let mut position = follower.resume().await?;
    inbox.connected(&identity).await;
    loop {
        let mut uids = follower.mailbox.search(&format!("UID {}:*", position.uid.saturating_add(1))).await?;
        // A range up to `*` always holds the last mail.
        uids.retain(|uid| *uid > position.uid);
        for uids in uids.chunks(STORED_TOGETHER) {
            follower.take_in(uids, Timestamp::MIN, &mut position).await?;
            follower.record(position).await?;
        }
        follower.mailbox.wait(longest_wait).await?;
    }
}

impl Follower<'_> {
    async fn resume(&mut self) -> Result<Position, LinkError> {
        let (cursors, validity) = (self.inbox.cursors(&self.account).await?, self.mailbox.validity);
        let last = cursors.get(CURSOR).and_then(|position| serde_json::from_str::<Position>(position).ok());
        if let Some(position) = last.filter(|last| last.validity == validity) {
            return Ok(position);
        }
        let uid = self.mailbox.search("UID *").await?.pop().unwrap_or(0);
        let mut position = Position { validity, uid, at: last.map_or_else(Timestamp::now, |last| last.at) };
        if let Some(Position { at, .. }) = last {
            // The mailbox has been numbered anew. Searches go by whole days, and times by whole seconds.
            let before = |seconds| at.checked_sub(SignedDuration::from_secs(seconds)).unwrap_or(at);
            let uids = self.mailbox.search(&format!("SINCE {}", before(86_400).strftime("%d-%b-%Y"))).await?;
            for uids in uids.chunks(STORED_TOGETHER) {
                self.take_in(uids, before(1), &mut position).await?;
            }
        }
        self.record(position).await?;
        Ok(position)
    }

    async fn take_in(&mut self, uids: &[u32], since: Timestamp, position: &mut Position) -> Result<(), LinkError> {
        let mut events = Vec::new();
        for &uid in uids {
            let event = match self.read(uid).await {
                // One mail that the server cannot give must not hold up those after it.
                Err(Fault::Refused(problem)) => Some(decode::lost(self.mailbox.validity, uid, &problem)),
                read => read?,
            };
            position.uid = position.uid.max(uid);
            events.extend(event.filter(|event| event.sent_at >= since));
        }
        position.at = events.iter().map(|event| event.sent_at).fold(position.at, Timestamp::max);
        events.iter_mut().for_each(|event| self.email.repeats.judge(event));
        Ok(self.inbox.accept(&self.account, events).await?)
    }

    async fn read(&mut self, uid: u32) -> Result<Option<Inbound>, Fault> {
        let (account, validity) = (self.email.account.clone(), self.mailbox.validity);
        let Some(start) = self.mailbox.fetch(uid, FIRST_BYTES).await? else { return Ok(None) };
        let event = decode::inbound(&account, validity, uid, &start);
        if start.raw.len() < FIRST_BYTES || start.size > LARGEST_MAIL || !matches!(event.body, Body::Message(_)) {
            return Ok(Some(event));
        }
        let Some(whole) = self.mailbox.fetch(uid, LARGEST_MAIL).await? else { return Ok(None) };
        aside(move || Some(decode::inbound(&account, validity, uid, &whole))).await
    }

    async fn record(&self, position: Position) -> Result<(), Problem> {
        let cursors = Cursors::from([(CURSOR.into(), serde_json::to_string(&position).unwrap_or_default())]);
        self.inbox.advance(&self.account, cursors).await
    }
}

/// On a connection of its own, since the other one idles.
pub async fn download(email: &Email, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
    let gone = || DownloadError::Permanent(Problem::new("its mail is no longer in the inbox", "send it again"));
    let FileId { validity, uid, index } = serde_json::from_str(&file.id).map_err(|_| gone())?;
    let index = index.ok_or(DownloadError::TooLarge(limit.min(LARGEST_MAIL as u64)))?;
    let mut mailbox = Mailbox::open(&email.imap, &email.account).await?;
    let mail = if mailbox.validity == validity { mailbox.fetch(uid, LARGEST_MAIL).await? } else { None };
    mailbox.leave().await;
    let raw = mail.ok_or_else(gone)?.raw;
    let content = aside(move || mime::read(&raw).files.get(index).map(mime::File::content)).await?.ok_or_else(gone)?;
    if content.len() as u64 > limit { Err(DownloadError::TooLarge(limit)) } else { Ok(content) }
}
