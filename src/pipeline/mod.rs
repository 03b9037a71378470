//! The way of a message, the same for every platform. Each stage passes it on or ends it with a verdict.
//! Invariant: a stage writes nothing itself; what it wants done commits with the message's fate.

mod access;
mod album;
mod attribute;
mod claim;
mod command;
mod decode;
mod dedupe;
mod dispatch;
mod echo;
mod gather;
mod hook;
mod job;
mod media;
mod mention;
mod pairing;
mod rate;
mod recall;
mod route;
mod stage;

use std::collections::HashMap;
use std::sync::Arc;

use tower::{ServiceBuilder, service_fn};

pub use dedupe::Pipeline;
pub use media::{Media, MediaParts};

use crate::config::{AccessSettings, GroupSettings, Limits};
use crate::conversation::{Conversations, Lanes, Owners};
use crate::message::{Audience, Chat, Overrides, PlatformName};
use crate::store::Store;
use stage::stage;

/// Each platform's access policy.
pub type Policies = HashMap<PlatformName, AccessSettings>;

/// Each stage that a fate can name, in order, with what it does for a message that goes on.
pub const STAGES: [(&str, &str); 19] = [
    ("dedupe", "Stores it, once"),
    ("decode", "Finds something to read"),
    ("echo", "Leaves out what bots write"),
    ("claim", "Looks for the owner's code"),
    ("access", "Checks who may write"),
    ("route", "Finds its chat"),
    ("hook", "Shows it to plugins"),
    ("recall", "Applies edits and recalls"),
    ("command", "Runs commands"),
    ("mention", "Checks that it is for the bot"),
    ("attribute", "Queues it in its chat"),
    ("gather", "Waits for its turn"),
    ("job", "Runs a job that is due"),
    ("album", "Keeps an album together"),
    ("rate", "Slows a flood"),
    ("media", "Prepares attachments"),
    ("dispatch", "Hands it over"),
    ("agent", "Asks the model, runs tools"),
    ("delivery", "Sends the answer"),
];

pub fn build(
    store: &Store,
    lanes: &Lanes,
    conversations: &Arc<Conversations>,
    owners: &Arc<Owners>,
    policies: Policies,
    limits: &Limits,
    media: Media,
) -> Pipeline {
    let policies = Arc::new(policies);
    let dispatch = dispatch::to(conversations.clone());

    // These run in the message's lane, and may take their time.
    let in_lane = ServiceBuilder::new()
        .layer(stage(recall::AmendLogs(store.clone())))
        .layer(stage(gather::Gather { store: store.clone(), owners: owners.clone(), policies: policies.clone() }))
        .layer(stage(job::RunJob(conversations.clone())))
        .layer(stage(album::Album { policies: policies.clone(), keep: limits.observed_messages }))
        .layer(stage(rate::Rate::new(limits.messages_per_minute))) // after gather: it counts turns, not pieces
        .layer(stage(media))
        .service(dispatch);

    // These run in the order of arrival, once `dedupe` has stored the message, and must be quick.
    let on_arrival = ServiceBuilder::new()
        .layer(stage(decode::Decode))
        .layer(stage(echo::Echo::new(policies.clone(), limits.bot_hops)))
        .layer(stage(claim::ClaimOwnership(owners.clone()))) // before access: the first owner is a stranger until then
        .layer(stage(access::Access { store: store.clone(), owners: owners.clone(), policies: policies.clone() }))
        .layer(stage(route::Route))
        .layer(stage(hook::Hook(conversations.hooks()))) // before all that reads its words
        .layer(stage(recall::AmendWaiting(store.clone()))) // after access: a stranger changes nothing
        .layer(stage(command::Command::new(conversations.clone(), limits.messages_per_minute))) // before mention: a command needs none
        .layer(stage(mention::Mention::new(policies, limits.observed_messages)))
        .service(service_fn(attribute::enqueue));

    lanes.set_language(owners.language);
    lanes.run_through(in_lane);
    Pipeline::new(store.clone(), on_arrival)
}

fn overrides(policies: &Policies, chat: &Chat, audience: &Audience) -> Arc<Overrides> {
    let group = policies.get(&chat.platform).and_then(|policy| policy.group(chat, audience));
    Arc::new(group.map(GroupSettings::overrides).unwrap_or_default())
}
