//! `/whoami`, `/why`, `/admit`, `/reject` and `/link`.

use super::Invocation;
use crate::conversation::Conversations;
use crate::message::*;
use crate::store::{Admission, Change, Ending, FateFilter, Result};

const FATES_SEARCHED: u32 = 500;
/// A Matrix id or an email address may have 255 bytes, and the platform's name comes before it.
const LONGEST_ID: usize = 300;
const FATES_SHOWN: usize = 8;

pub async fn whoami(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (caller, Inbound { chat, thread, .. }) = (asked.caller, &asked.message.inbound);
    let mut text = words::i_am(who(caller), conversations.profile.as_str());
    if caller.setting == ChatKind::Group {
        text += words::this_chat_is(LaneId::at(&chat.platform, &chat.id, thread.as_ref()).as_str());
    } else {
        let first = conversations.store.first_account(&caller.person).await?;
        let accounts = conversations.store.linked_to(&first).await?.into_iter().chain([first]);
        for account in accounts.filter(|account| *account != caller.person) {
            text += words::linked_with(account.as_str());
        }
    }
    Ok(asked.reply(text))
}

pub fn who(caller: &Caller) -> Words {
    match caller.role {
        Role::Owner => words::you_are_an_owner(caller.person.as_str()),
        Role::Member => words::you_are_a_member(caller.person.as_str()),
    }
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
            let time = words::SHORT_TIME.of_time(&row.time.to_zoned_datetime(conversations.zone.clone()));
            let fix = if row.fix.is_empty() { Words::default() } else { words::fix(&row.fix) };
            words::fate_line(
                time,
                row.sender.as_str(),
                row.chat.as_str(),
                fate_in_words(row.fate),
                row.reason.trim_end_matches('.'),
                fix,
            )
        })
        .collect();
    Ok(asked.reply(if lines.is_empty() { words::ALL_ANSWERED } else { Words::from("\n\n").join(lines) }))
}

fn fate_in_words(fate: Fate) -> Words {
    match fate {
        Fate::Pending => words::PENDING,
        Fate::Answered => words::ANSWERED,
        Fate::Observed => words::OBSERVED,
        Fate::Refused => words::REFUSED,
        Fate::Ignored => words::IGNORED,
        Fate::Failed => words::FAILED,
    }
}

pub async fn admit(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, true).await
}

pub async fn reject(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    decide(conversations, asked, false).await
}

async fn decide(conversations: &Conversations, asked: &Invocation<'_>, is_approved: bool) -> Result<Ending> {
    let admissions = conversations.store.admissions().await?;
    let Some(admission) = admissions.iter().find(|admission| admission.code.eq_ignore_ascii_case(&asked.keyword()))
    else {
        return Ok(asked.reply(words::NO_SUCH_PAIRING));
    };
    let reply = asked.reply(if is_approved { words::ADMITTED } else { words::TURNED_DOWN });
    Ok(verdict_on(admission, is_approved).into_iter().fold(reply, Ending::with))
}

/// Whoever is let in is told so, since what they first wrote was not kept.
pub fn verdict_on(admission: &Admission, is_approved: bool) -> Vec<Change> {
    let welcome = match admission.place.chat.kind {
        ChatKind::Private => words::WELCOME_PERSON,
        ChatKind::Group => words::WELCOME_GROUP,
    };
    let is_news = is_approved && admission.is_approved != Some(true);
    let welcome = is_news
        .then(|| Change::Say(Outgoing::new(admission.place.clone(), Wording::Plain(welcome.say(admission.language)))));
    welcome
        .into_iter()
        .chain([Change::DecideAdmission { code: admission.code.clone(), is_approved: Some(is_approved) }])
        .collect()
}

/// Each account names the other and confirms, after being told what that means. So a code cannot be stolen, and nobody
/// is tricked into it unawares.
pub async fn link(conversations: &Conversations, asked: &Invocation<'_>) -> Result<Ending> {
    let (me, store) = (&asked.caller.person, &conversations.store);
    if asked.caller.setting != ChatKind::Private || !asked.message.inbound.sender.kind.is_person() {
        return Ok(asked.reply(words::LINK_IN_PRIVATE));
    }
    let argument = asked.identifier();
    let (other, is_confirmed) = match argument.split_whitespace().collect::<Vec<_>>().as_slice() {
        ["off"] => {
            return Ok(asked.reply(words::UNLINKED).with(Change::Unlink { person: me.clone() }));
        }
        [other] | [other, "yes"] if other.contains(':') && other.len() <= LONGEST_ID => {
            (PersonId::new(other), argument.ends_with(" yes"))
        }
        _ => {
            return Ok(asked.reply(words::how_to_link(me.as_str())));
        }
    };
    let (mine, theirs) = (store.first_account(me).await?, store.first_account(&other).await?);
    Ok(if mine == theirs {
        asked.reply(words::ALREADY_LINKED)
    } else if !is_confirmed {
        let warning = words::link_warning(other.as_str());
        asked.confirm(warning, words::IT_IS_MINE, format!("/link {other} yes"))
    } else if !store.has_offered_link(&other, me).await? {
        asked.reply(words::link_back(me.as_str())).with(Change::OfferLink { from: me.clone(), to: other })
    } else {
        // The first owner's audience keeps its name, which the terminal and `workspace/` go by.
        let (joining, first) = if Audience::person(&mine) == conversations.owners.first_audience() {
            (theirs, mine)
        } else {
            (mine, theirs)
        };
        asked.reply(words::LINKED).with(Change::Link { joining, first })
    })
}
