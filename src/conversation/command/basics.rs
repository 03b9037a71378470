//! `/new`, `/stop`, `/status` and `/help`.

use super::{COMMANDS, Invocation};
use crate::conversation::Conversations;
use crate::message::{ChatKind, Role};
use crate::store::{Change, Ending, Queued, Result};

pub async fn new(_: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let ending = asked.reply("Started a new conversation. I still have my notes.");
    let overheard = Change::DropOverheard { lane: asked.lane.clone(), through: asked.message.id };
    Ok(ending.with(Change::EndConversation { lane: asked.lane.clone() }).with(overheard))
}

pub async fn stop(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let sender = (!asked.caller.speaks_for_chat()).then(|| asked.message.inbound.sender.id.clone());
    let mut lanes = conversations.store.background_lanes(asked.lane).await?;
    lanes.push(asked.lane.clone());
    let mut queue = Vec::new();
    for lane in &lanes {
        queue.extend(conversations.store.queue(lane).await?);
    }
    let is_theirs = |queued: &Queued| sender.as_ref().is_none_or(|sender| queued.message.inbound.sender.id == *sender);
    Ok(match queue.as_slice() {
        [] => asked.reply("There is nothing to stop."),
        queue if !queue.iter().any(is_theirs) => {
            asked.reply("I am answering someone else, and only they or my owner can stop that.")
        }
        _ => {
            let stops = lanes.into_iter().map(|lane| Change::Stop { lane, sender: sender.clone() });
            stops.fold(asked.reply("Stopped."), Ending::with)
        }
    })
}

pub async fn status(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let queue = conversations.store.queue(asked.lane).await?;
    let activity = match queue.iter().skip(1).filter(|queued| queued.turn.is_none()).count() {
        _ if queue.is_empty() => "Idle.".to_owned(),
        0 => "Working on an answer.".to_owned(),
        waiting => format!("Working on an answer, with {waiting} more waiting."),
    };
    let model = super::model::in_use(conversations, asked, &conversations.store.choice(asked.lane).await?);
    let role = if asked.caller.role == Role::Owner { "an owner" } else { "a member" };
    Ok(asked.reply(format!("{activity}\n{model}\nYou are {}, {role}.", asked.caller.person)))
}

pub async fn help(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let opening = match asked.caller.setting {
        ChatKind::Private => "Write to me and I will answer. I also know these commands:",
        ChatKind::Group => "Mention me or reply to me and I will answer. I also know these commands:",
    };
    let theirs = COMMANDS.iter().filter(|command| command.is_for(asked.caller, conversations));
    Ok(asked.reply(
        theirs.fold(opening.to_owned(), |text, command| format!("{text}\n/{} — {}", command.names[0], command.does)),
    ))
}
