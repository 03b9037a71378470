//! `/new`, `/stop`, `/status` and `/help`.

use super::Invocation;
use super::table::COMMANDS;
use crate::conversation::Conversations;
use crate::message::{ChatKind, Words, words};
use crate::store::{Change, Ending, Queued, Result};

pub async fn new(_: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let ending = asked.reply(words::STARTED_ANEW);
    let overheard = Change::DropOverheard { lane: asked.lane.clone(), through: asked.message.id };
    Ok(ending.with(Change::EndConversation { lane: asked.lane.clone() }).with(overheard))
}

pub async fn stop(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let sender = (!asked.caller.speaks_for_chat()).then(|| asked.message.inbound.sender.id.clone());
    let mut lanes = conversations.store.busy_lanes(asked.lane.background_prefix()).await?;
    lanes.extend(conversations.store.busy_lanes(asked.lane.errand_prefix()).await?);
    lanes.push(asked.lane.clone());
    let mut queue = Vec::new();
    for lane in &lanes {
        queue.extend(conversations.store.queue(lane).await?);
    }
    let is_theirs = |queued: &Queued| sender.as_ref().is_none_or(|sender| queued.message.inbound.sender.id == *sender);
    Ok(match queue.as_slice() {
        [] => asked.reply(words::NOTHING_TO_STOP),
        queue if !queue.iter().any(is_theirs) => asked.reply(words::NOT_YOURS_TO_STOP),
        _ => {
            let stops = lanes.into_iter().map(|lane| Change::Stop { lane, sender: sender.clone() });
            stops.fold(asked.reply(words::STOPPED), Ending::with)
        }
    })
}

pub async fn status(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let queue = conversations.store.queue(asked.lane).await?;
    let activity = match queue.iter().skip(1).filter(|queued| queued.turn.is_none()).count() {
        _ if queue.is_empty() => words::IDLE,
        0 => words::WORKING,
        waiting => words::working_with_more(waiting),
    };
    let model = super::model::in_use(conversations, asked, &conversations.store.choice(asked.lane).await?);
    Ok(asked.reply(words::lines([activity, model, super::people::who(asked.caller)])))
}

pub async fn help(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let opening = match asked.caller.setting {
        ChatKind::Private => words::HELP_IN_PRIVATE,
        ChatKind::Group => words::HELP_IN_A_GROUP,
    };
    let theirs = COMMANDS.iter().filter(|command| command.is_for(asked.caller, conversations));
    let line = |command: &super::Command| command.does.map(|does| format!("\n/{} — {does}", command.names[0]));
    Ok(asked.reply(opening + theirs.map(line).collect::<Words>() + super::plugins::listed(conversations, asked.caller)))
}
