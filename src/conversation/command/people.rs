//! `/whoami`, `/why`, `/admit`, `/reject` and `/link`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::*;
use crate::store::{Admission, Change, Ending, FateFilter, Result};

const FATES_SEARCHED: u32 = 500;
const FATES_SHOWN: usize = 8;

pub async fn whoami(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (caller, Inbound { chat, thread, .. }) = (asked.caller, &asked.message.inbound);
    let role = if caller.role == Role::Owner { "an owner" } else { "a member" };
    let mut text = format!("You are {}, {role}. I am the profile {}.", caller.person, conversations.profile);
    if caller.setting == ChatKind::Group {
        text.push_str(&format!("\nThis chat is {}.", LaneId::at(&chat.platform, &chat.id, thread.as_ref())));
    } else {
        let first = conversations.store.first_account(&caller.person).await?;
        let accounts = conversations.store.linked_to(&first).await?.into_iter().chain([first]);
        text.extend(
            accounts.filter(|account| *account != caller.person).map(|account| format!("\nLinked with {account}.")),
        );
    }
    Ok(asked.reply(text))
}

/// In a group, only that group's messages.
pub async fn why(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let chat = (asked.caller.setting == ChatKind::Group).then(|| asked.message.inbound.chat.id.clone());
    let is_for_one_chat = chat.is_some();
    let mut rows =
        conversations.store.fates(FateFilter { chat, sender: None, fate: None, last: FATES_SEARCHED }).await?;
    // The row still at `dedupe` is this command's own.
    rows.retain(|row| {
        row.fate != Fate::Answered && row.stage != "dedupe" && (is_for_one_chat || row.fate != Fate::Observed)
    });
    let lines: Vec<_> = rows
        .iter()
        .skip(rows.len().saturating_sub(FATES_SHOWN))
        .map(|row| {
            let time = row.time.to_zoned_datetime(conversations.zone.clone()).strftime("%-d %b %H:%M").to_string();
            let fix = if row.fix.is_empty() { String::new() } else { format!("\nFix: {}", row.fix) };
            format!(
                "{time}, {} in {}: {}, since {}.{fix}",
                row.sender,
                row.chat,
                row.fate.name(),
                row.reason.trim_end_matches('.')
            )
        })
        .collect();
    Ok(asked.reply(if lines.is_empty() { "Every recent message was answered.".into() } else { lines.join("\n\n") }))
}

pub async fn admit(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, true).await
}

pub async fn reject(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, false).await
}

async fn decide(conversations: &Conversations, asked: &Invocation<'_>, is_approved: bool) -> Result<Ending> {
    let admissions = conversations.store.admissions().await?;
    let Some(admission) = admissions.iter().find(|admission| admission.code.eq_ignore_ascii_case(asked.argument()))
    else {
        return Ok(
            asked.reply("I know no such pairing code. A person's lasts an hour; they get a new one by writing again.")
        );
    };
    let reply = asked.reply(if is_approved { "Admitted." } else { "Turned down. I will not ask about them again." });
    Ok(verdict_on(admission, is_approved).into_iter().fold(reply, Ending::with))
}

/// Whoever is let in is told so, since what they first wrote was not kept.
pub fn verdict_on(admission: &Admission, is_approved: bool) -> Vec<Change> {
    let welcome = match admission.place.chat.kind {
        ChatKind::Private => "My owner has let you in. Please send your message again.",
        ChatKind::Group => "My owner has let me answer here. Mention me or reply to me.",
    };
    let is_news = is_approved && admission.is_approved != Some(true);
    let welcome = is_news.then(|| Change::Say(Outgoing::new(admission.place.clone(), Wording::Plain(welcome.into()))));
    welcome
        .into_iter()
        .chain([Change::DecideAdmission { code: admission.code.clone(), is_approved: Some(is_approved) }])
        .collect()
}

/// Each account names the other and confirms, after being told what that means. So a code cannot be stolen, and nobody
/// is tricked into it unawares.
pub async fn link(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (me, store) = (&asked.caller.person, &conversations.store);
    if asked.caller.setting != ChatKind::Private || asked.message.inbound.sender.kind != SenderKind::Person {
        return Ok(asked.reply("Send /link in a private chat with me, from each of your accounts."));
    }
    let (other, is_confirmed) = match asked.argument().split_whitespace().collect::<Vec<_>>().as_slice() {
        ["off"] => {
            return Ok(asked
                .reply("This account is no longer linked. What was shared stays with the first account.")
                .with(Change::Unlink { person: me.clone() }));
        }
        [other] | [other, "yes"] if other.contains(':') && other.len() < 50 => {
            (PersonId::new(other), asked.argument().ends_with(" yes"))
        }
        _ => {
            return Ok(asked.reply(format!(
                "To give your accounts one memory, send /link {me} from the other one. /link off undoes it."
            )));
        }
    };
    let (mine, theirs) = (store.first_account(me).await?, store.first_account(&other).await?);
    Ok(if mine == theirs {
        asked.reply("Those accounts are already one.")
    } else if !is_confirmed {
        let warning = format!(
            "Whoever holds {other} will be able to read all that I remember of you. Link it only if that account is yours."
        );
        let buttons = vec![Button { label: "It is mine".into(), command: Some(format!("/link {other} yes")) }];
        asked.done().with(Change::Say(Outgoing { buttons, ..asked.message.reply(warning) }))
    } else if !store.has_offered_link(&other, me).await? {
        asked
            .reply(format!("Now send /link {me} from that account, within 15 minutes."))
            .with(Change::OfferLink { from: me.clone(), to: other })
    } else {
        // The first owner's audience keeps its name, which the terminal and `workspace/` go by.
        let (joining, first) = if Audience::person(&mine) == conversations.owners.first_audience() {
            (theirs, mine)
        } else {
            (mine, theirs)
        };
        asked.reply("Linked. Both accounts now share one memory.").with(Change::Link { joining, first })
    })
}
