//! What `access` does with someone who is not listed: lets them in if an owner has approved them, or asks one.

use super::access::Visitor;
use crate::config::Policy;
use crate::conversation::{Owners, display_name};
use crate::message::*;
use crate::store::{Admission, Change, Ending, Result, Store};

/// With one request per visitor, this bounds what strangers can make the bot send.
const MOST_UNANSWERED_AN_HOUR: u32 = 20;

/// None admits them.
pub async fn consider(
    store: &Store,
    owners: &Owners,
    visitor: &Visitor<'_>,
    unlisted: Verdict,
) -> Result<Option<Ending>> {
    let Inbound { chat, body, .. } = &visitor.message.inbound;
    let or_approve = |code: &str| format!("{}, or run `talaria pairing approve {code}`", unlisted.fix);
    let is_knocking = match body {
        Body::Message(_) if chat.kind == ChatKind::Private => visitor.policy == Policy::Pairing,
        Body::Message(content) => content.addressee == Addressee::ThisBot,
        body => matches!(body, Body::Joined),
    };
    let ending: Ending = match store.admission(&chat.platform, chat.kind, visitor.ids.clone()).await? {
        Some(Admission { is_approved: Some(true), .. }) => return Ok(None),
        Some(Admission { is_approved: Some(false), code, .. }) => {
            Verdict::new(Fate::Refused, "access", "an owner has turned them down").fix(or_approve(&code)).into()
        }
        Some(Admission { code, .. }) => {
            Verdict::new(Fate::Refused, "access", "they are waiting for an owner's approval")
                .fix(or_approve(&code))
                .into()
        }
        None if !is_knocking => unlisted.into(),
        None if store.unanswered_this_hour().await? >= MOST_UNANSWERED_AN_HOUR => {
            Verdict { reason: format!("{}, and too many others have asked this hour", unlisted.reason), ..unlisted }
                .into()
        }
        None => {
            let code = text::code().to_uppercase();
            let ending = Ending::from(unlisted.clone().fix(or_approve(&code)));
            request(visitor, code, owners.contact().await, ending).unwrap_or_else(|| unlisted.into())
        }
    };
    // A reply context may hold a token or quote the message, and a refused message keeps neither.
    let place = Recipient { reply_to: None, context: None, ..visitor.message.recipient() };
    let (id, name, language) = (visitor.ids[1].clone(), name_of(visitor).to_string(), visitor.caller.language);
    Ok(Some(
        ending.with(Change::Offer { message: visitor.message.id, remedy: Remedy::Admit { id, name, place, language } }),
    ))
}

fn name_of(Visitor { message, caller, .. }: &Visitor) -> Words {
    match message.inbound.chat.kind {
        ChatKind::Private => caller.name.clone().into(),
        ChatKind::Group => message.inbound.title.as_deref().map_or(words::NAMELESS, |title| display_name(title).into()),
    }
}

/// None if nobody would hear of it. A group's owner is asked only once, and that once must not be wasted.
fn request(
    visitor @ Visitor { message, caller, ids, policy }: &Visitor,
    code: String,
    owner: Option<Contact>,
    mut ending: Ending,
) -> Option<Ending> {
    let question = match message.inbound.chat.kind {
        ChatKind::Private => words::person_knocks(&caller.name, caller.person.as_str()),
        ChatKind::Group => words::group_knocks(&caller.name, name_of(visitor), &ids[0]),
    };
    if *policy == Policy::Pairing {
        ending = ending.replying(message, words::your_pairing_code(&code).say(caller.language));
    }
    if let Some(owner) = owner {
        let button = |label, command| Button::sending(format!("/{command} {code}"), &label, owner.language);
        let buttons = vec![button(words::APPROVE, "admit"), button(words::DENY, "reject")];
        ending =
            ending.with(Change::Say(Outgoing { buttons, ..owner.tell(&words::with_pairing_code(question, &code)) }));
    }
    let place = Recipient { reply_to: None, ..message.recipient() };
    let admission = Admission {
        id: ids[1].clone(),
        name: name_of(visitor).to_string(),
        place,
        language: caller.language,
        code,
        is_approved: None,
        asked_at: jiff::Timestamp::now(),
    };
    (!ending.changes.is_empty()).then(|| ending.with(Change::RequestAdmission(admission)))
}
