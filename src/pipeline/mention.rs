//! Keeps group talk that is not meant for the bot as context, and answers none of it.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::Policies;
use super::route::Routed;
use super::stage::{Flow, Stage};
use crate::conversation::command;
use crate::message::text::excerpt;
use crate::message::*;
use crate::store::{Change, Ending, Result};

const LONGEST_REMARK: usize = 1000;
/// By the platform's clock, which counts whole seconds.
const NEXT_PIECE_WITHIN: SignedDuration = SignedDuration::from_secs(3);

pub struct Mention {
    policies: Arc<Policies>,
    keep: u32,
    /// Who has just addressed the bot with the first piece of something longer. Later pieces carry no mention.
    unfinished: Mutex<HashMap<(LaneId, UserId), Timestamp>>,
}

impl Mention {
    pub fn new(policies: Arc<Policies>, keep: u32) -> Self {
        Self { policies, keep, unfinished: Mutex::default() }
    }

    fn is_for_us(&self, Routed { message, lane, .. }: &Routed, content: &Content) -> bool {
        let Inbound { chat, sender, sent_at, .. } = &message.inbound;
        let (mut unfinished, speaker) = (self.unfinished.lock(), (lane.clone(), sender.id.clone()));
        unfinished.retain(|_, at| sent_at.duration_since(*at) <= NEXT_PIECE_WITHIN);
        let continues = unfinished.remove(&speaker).is_some();
        let needs_mention = self.policies.get(&chat.platform).is_none_or(|policy| policy.require_mention.0);
        let is_for_us = match content.addressee {
            Addressee::ThisBot => true,
            Addressee::OtherBot => false,
            Addressee::Anyone => continues || !needs_mention || command::of(message).is_some(),
        };
        if is_for_us && content.more_coming {
            unfinished.insert(speaker, *sent_at);
        }
        is_for_us
    }
}

impl Stage for Mention {
    type In = Routed;
    type Out = Routed;

    async fn run(&self, routed: Routed) -> Result<Flow<Routed>> {
        let Routed { message, caller, lane } = &routed;
        let content =
            message.content().filter(|content| caller.setting == ChatKind::Group && !self.is_for_us(&routed, content));
        let Some(content) = content else { return Ok(Flow::Next(routed)) };
        let attachments: String = content.attachments.iter().map(|kind| format!("[{kind}] ")).collect();
        let remark = Remark {
            message: message.id,
            speaker: caller.name.clone(),
            text: attachments + &excerpt(&content.text, LONGEST_REMARK),
        };
        let verdict = match content.addressee {
            Addressee::OtherBot => {
                Verdict::new(Fate::Observed, "mention", "it replies to another bot").fix("mention this bot in it")
            }
            Addressee::ThisBot | Addressee::Anyone => {
                Verdict::new(Fate::Observed, "mention", "it does not mention the bot").fix(format!(
                    "mention the bot or reply to it, or set platforms.{}.require_mention to false",
                    message.inbound.chat.platform
                ))
            }
        };
        Ok(Flow::End(Ending::from(verdict).with(Change::Overhear { lane: lane.clone(), remark, keep: self.keep })))
    }
}
