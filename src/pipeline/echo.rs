//! Ends what bots write, unless they are listed, and even then any exchange that no person has joined for a while.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Policies;
use super::stage::{Flow, Stage};
use crate::message::{Chat, Fate, Inbound, Received, SenderKind, Verdict};
use crate::store::Result;

pub struct Echo {
    policies: Arc<Policies>,
    most_hops: u32,
    /// For each chat in which a listed bot spoke last, how many such messages there have been in a row.
    hops: Mutex<HashMap<Chat, u32>>,
}

impl Echo {
    pub fn new(policies: Arc<Policies>, most_hops: u32) -> Self {
        Self { policies, most_hops, hops: Mutex::default() }
    }

    fn verdict(&self, Inbound { chat, sender, .. }: &Inbound) -> Option<Verdict> {
        let ignored = |reason: &str| Verdict::new(Fate::Ignored, "echo", reason);
        let is_listed =
            || self.policies.get(&chat.platform).is_some_and(|policy| policy.allow_bots.contains(sender.id.as_str()));
        match sender.kind {
            SenderKind::ThisBot => Some(ignored("it is the bot's own message")),
            SenderKind::OtherBot if !is_listed() => Some(
                ignored("it is from another bot")
                    .fix(format!("add {} to platforms.{}.allow_bots to hear it", sender.id, chat.platform)),
            ),
            SenderKind::OtherBot => {
                let hops = *self
                    .hops
                    .lock()
                    .entry(chat.clone())
                    .and_modify(|hops| *hops = hops.saturating_add(1))
                    .or_insert(1);
                (hops > self.most_hops).then(|| {
                    ignored("only bots have written there for a while")
                        .fix("write there yourself, or raise limits.bot_hops")
                })
            }
            SenderKind::Person
            | SenderKind::BotMaker
            | SenderKind::Anonymous
            | SenderKind::Local
            | SenderKind::Profile => {
                self.hops.lock().remove(chat);
                None
            }
        }
    }
}

impl Stage for Echo {
    type In = Received;
    type Out = Received;

    async fn run(&self, message: Received) -> Result<Flow<Received>> {
        let verdict = message.content().and_then(|_| self.verdict(&message.inbound));
        Ok(verdict.map_or(Flow::Next(message), Flow::from))
    }
}
