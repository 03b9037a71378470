//! Decides whether an album in a group is for the bot. The mention may be on any of its items, so `mention` lets them
//! all through, and they are judged here once they are gathered.

use std::sync::Arc;

use super::Policies;
use super::gather::Gathered;
use super::mention::{addresses_us, observed};
use super::stage::{Flow, Stage};
use crate::message::{ChatKind, Received};
use crate::store::Result;

pub struct Album {
    pub policies: Arc<Policies>,
    pub keep: u32,
}

impl Stage for Album {
    type In = Gathered;
    type Out = Gathered;

    async fn run(&self, mut gathered: Gathered) -> Result<Flow<Gathered>> {
        let Gathered { claim, caller, messages } = &gathered;
        let album_of = |message: &Received| message.content().and_then(|content| content.album.clone());
        let is_overheard = |message: &Received| {
            let album = album_of(message);
            let mut items = messages.iter().filter(|item| album_of(item) == album);
            caller.setting == ChatKind::Group
                && album.is_some()
                && !items.any(|item| addresses_us(&self.policies, item, caller))
        };
        match messages.iter().position(is_overheard) {
            Some(0) => {
                let observe = |message: &Received| observed(message, caller, &claim.lease.lane, self.keep);
                let mut ending = observe(&claim.head.message);
                let others = messages.iter().skip(1).take_while(|message| is_overheard(message));
                ending.changes.extend(others.flat_map(|message| observe(message).of(message.id)));
                return Ok(Flow::End(ending));
            }
            // It stays in the queue, and is judged when it comes first.
            Some(first) => gathered.messages.truncate(first),
            None => {}
        }
        Ok(Flow::Next(gathered))
    }
}
