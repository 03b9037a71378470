//! Follows one chat: its stored events from a given one on, and between them the reply that is being written.

use std::collections::VecDeque;
use std::sync::Arc;

use tokio::sync::watch;

use super::{Live, Moment, Web};
use crate::message::{ChatId, MessageId};
use crate::store::{self, FeedEntry};

const PAGE: u32 = 100;

pub enum News {
    Stored(FeedEntry),
    /// `is_start` says that this is all of the draft so far.
    Delta {
        draft: MessageId,
        text: String,
        is_start: bool,
    },
    Restart {
        draft: MessageId,
    },
}

pub struct Reader {
    web: Arc<Web>,
    chat: ChatId,
    _held: Arc<Live>,
    moments: watch::Receiver<Moment>,
    after: i64,
    unread: VecDeque<FeedEntry>,
    /// At which all stored events had been fetched.
    version: Option<u64>,
    /// How many bytes of which draft have been given.
    given: Option<(MessageId, usize)>,
}

impl Web {
    pub fn read(self: &Arc<Self>, chat: &ChatId, after: i64) -> Reader {
        let live = self.hold(chat);
        let (moments, unread) = (live.subscribe(), VecDeque::new());
        Reader {
            web: self.clone(),
            chat: chat.clone(),
            _held: live,
            moments,
            after,
            unread,
            version: None,
            given: None,
        }
    }
}

impl Reader {
    /// None once the profile has stopped. Dropping the future loses nothing.
    pub async fn next(&mut self) -> store::Result<Option<News>> {
        loop {
            if let Some(entry) = self.unread.pop_front() {
                return Ok(Some(News::Stored(entry)));
            }
            let is_closed = self.web.closed.is_cancelled();
            let (version, news) = {
                let moment = self.moments.borrow_and_update();
                let is_caught_up = self.version == Some(moment.version);
                (moment.version, is_caught_up.then(|| unseen(&moment, &mut self.given)))
            };
            match news {
                None => self.fetch(version).await?,
                Some(Some(news)) => return Ok(Some(news)),
                Some(None) if is_closed => return Ok(None),
                Some(None) => _ = self.web.closed.run_until_cancelled(self.moments.changed()).await,
            }
        }
    }

    async fn fetch(&mut self, version: u64) -> store::Result<()> {
        let page = self.web.store.web_events_after(&self.chat, self.after, PAGE).await?;
        self.version = (page.len() < PAGE as usize).then_some(version);
        self.after = page.last().map_or(self.after, |last| last.id);
        self.unread = page.into();
        Ok(())
    }
}

fn unseen(moment: &Moment, given: &mut Option<(MessageId, usize)>) -> Option<News> {
    if let Some((draft, _)) = given.take_if(|(draft, _)| moment.voided.as_ref() == Some(draft)) {
        return Some(News::Restart { draft });
    }
    let draft = moment.draft.as_ref()?;
    let from =
        given.replace((draft.id.clone(), draft.text.len())).filter(|(id, _)| *id == draft.id).map(|(_, from)| from);
    let text = draft.text.get(from.unwrap_or(0)..).filter(|text| !text.is_empty())?;
    Some(News::Delta { draft: draft.id.clone(), text: text.into(), is_start: from.is_none() })
}
