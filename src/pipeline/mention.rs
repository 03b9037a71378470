//! Keeps group talk that is not meant for the bot as context, and answers none of it.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::Policies;
use super::route::Routed;
use super::stage::{Flow, Stage};
use crate::conversation::command;
use crate::message::text::{excerpt, folded};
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

    fn is_for_us(&self, Routed { message, lane, caller, .. }: &Routed, content: &Content) -> bool {
        let Inbound { sender, sent_at, .. } = &message.inbound;
        let (mut unfinished, speaker) = (self.unfinished.lock(), (lane.clone(), sender.id.clone()));
        unfinished.retain(|_, at| sent_at.duration_since(*at) <= NEXT_PIECE_WITHIN);
        let continues = unfinished.remove(&speaker).is_some();
        let is_for_us =
            (continues && content.addressee == Addressee::Anyone) || addresses_us(&self.policies, message, caller);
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
        let Routed { message, caller, lane, may_speak, .. } = &routed;
        if !may_speak && message.amends().is_none() {
            let fix = format!("add {} to that group's allow_from in config.yaml", message.inbound.sender.id);
            let verdict =
                Verdict::new(Fate::Observed, "mention", "the sender may not speak to the bot in that group").fix(fix);
            return Ok(Flow::End(Ending { verdict, ..observed(message, caller, lane, self.keep) }));
        }
        // The `album` stage judges albums, once all their items are in.
        let is_overheard = |content: &Content| {
            caller.setting == ChatKind::Group && !self.is_for_us(&routed, content) && content.album.is_none()
        };
        if message.content().is_some_and(is_overheard) {
            return Ok(Flow::End(observed(message, caller, lane, self.keep)));
        }
        Ok(Flow::Next(routed))
    }
}

pub fn addresses_us(policies: &Policies, message: &Received, caller: &Caller) -> bool {
    let (Inbound { chat, sender, .. }, Some(content)) = (&message.inbound, message.content()) else { return false };
    let policy = policies.get(&chat.platform);
    let group = policy.and_then(|policy| policy.group(chat, &caller.audience));
    let needs_mention = group
        .and_then(|group| group.require_mention)
        .or(policy.map(|policy| policy.require_mention))
        .is_none_or(|flag| flag.0);
    let needs_mention = needs_mention || sender.kind == SenderKind::OtherBot;
    let wake_words = group.and_then(|group| group.wake_words.as_ref()).or(policy.map(|policy| &policy.wake_words));
    let is_woken = || wake_words.is_some_and(|words| words.iter().any(|word| holds_phrase(&content.text, word)));
    match content.addressee {
        Addressee::ThisBot => true,
        Addressee::OtherBot => is_woken(),
        Addressee::Anyone => !needs_mention || command::of(message).is_some() || is_woken(),
    }
}

pub fn observed(message: &Received, caller: &Caller, lane: &LaneId, keep: u32) -> Ending {
    let content = message.content().cloned().unwrap_or_default();
    let remark = Remark { message: message.id, speaker: caller.name.clone(), text: overheard_text(&content) };
    let verdict = match content.addressee {
        Addressee::OtherBot => {
            Verdict::new(Fate::Observed, "mention", "it is meant for another bot").fix("mention this bot in it")
        }
        Addressee::ThisBot | Addressee::Anyone => {
            Verdict::new(Fate::Observed, "mention", "it does not mention the bot").fix(format!(
                "mention the bot or reply to it, or set platforms.{}.require_mention to false",
                message.inbound.chat.platform
            ))
        }
    };
    let for_search = (keep > 0 && !remark.text.is_empty()).then(|| Change::Observe {
        audience: caller.audience.clone(),
        lane: lane.clone(),
        remark: remark.clone(),
    });
    Ending { verdict, changes: Vec::from_iter(for_search) }.with(Change::Overhear { lane: lane.clone(), remark, keep })
}

pub fn overheard_text(content: &Content) -> String {
    let attachments: String = content.attachments.iter().map(|item| format!("[{}] ", item.kind.name())).collect();
    attachments + &excerpt(&content.text, LONGEST_REMARK)
}

/// As a whole word in any letter case or width.
/// Scripts that put no spaces between words have no such thing, so any match counts.
fn holds_phrase(text: &str, phrase: &str) -> bool {
    let (text, phrase) = (folded(text), folded(phrase));
    let spells = |c: Option<char>| c.is_some_and(|c| c.is_alphanumeric() && c < '\u{e00}');
    text.match_indices(&phrase).any(|(at, _)| {
        let (before, after) = (
            text.get(..at).and_then(|before| before.chars().next_back()),
            text.get(at + phrase.len()..).and_then(|after| after.chars().next()),
        );
        let runs_on =
            (spells(before) && spells(phrase.chars().next())) || (spells(after) && spells(phrase.chars().next_back()));
        !runs_on
    })
}
