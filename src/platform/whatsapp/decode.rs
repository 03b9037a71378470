//! One change of a webhook's call, in talaria's terms.

use jiff::Timestamp;
use serde_json::Value;

use super::files::attachments;
use super::send::SAYS_LABEL;
use super::window::Context;
use super::{KIND, api};
use crate::message::*;
use crate::platform::kit::Loose;
use crate::platform::kit::web::quoted;

/// Without reactions, and without the receipts of sends that went well.
pub fn events(change: &Value) -> impl Iterator<Item = Inbound> {
    let messages = change["messages"].items().iter().filter(|message| message["type"] != "reaction");
    let failures = change["statuses"].items().iter().filter(|status| status["status"] == "failed");
    messages.map(|item| message(item, change["contacts"].items())).chain(failures.map(failure))
}

fn message(message: &Value, contacts: &[Value]) -> Inbound {
    // Someone with a username may keep their number to themselves.
    let user = message["from"].filled().unwrap_or(message["from_user_id"].text());
    let contact = contacts.iter().find(|contact| contact["wa_id"] == user || contact["user_id"] == user);
    let original = |kind: &str| message[kind]["original_message_id"].text().to_owned();
    let body = match message["type"].text() {
        _ if message["group_id"].is_string() => {
            Body::Unreadable("a group's message, and the bot is in no groups".into())
        }
        "revoke" => Body::Recall { of: original("revoke") },
        "edit" => content(&message["edit"]["message"])
            .map_or_else(Body::Unreadable, |content| Body::Edit { of: original("edit"), content }),
        _ => content(message).map_or_else(Body::Unreadable, Body::Message),
    };
    let mut inbound = envelope(message, user, body);
    if matches!(&inbound.body, Body::Message(content) if content.is_press) {
        inbound.id = MessageId::new(message["context"]["id"].text());
    }
    inbound.sender.name = contact.and_then(|contact| contact["profile"]["name"].filled()).unwrap_or(user).into();
    // Meta does not say that these open the window.
    if !matches!(inbound.body, Body::Edit { .. } | Body::Recall { .. }) {
        let context = Context { message: inbound.key.clone(), second: inbound.sent_at.as_second() };
        inbound.context = ReplyContext::of(context);
    }
    inbound
}

fn failure(status: &Value) -> Inbound {
    let answers = status["biz_opaque_callback_data"].text().strip_prefix(super::send::ANSWERS);
    let answers = answers.and_then(|id| id.parse().ok()).map(InboxId);
    let user = status["recipient_id"].filled().unwrap_or(status["recipient_user_id"].text());
    let inbound = envelope(status, user, Body::Undelivered { answers, problem: api::problem(&status["errors"][0]) });
    Inbound { key: format!("failed:{}", inbound.key), ..inbound }
}

fn envelope(item: &Value, user: &str, body: Body) -> Inbound {
    let sent_at = item["timestamp"].text().parse().ok().and_then(|second| Timestamp::from_second(second).ok());
    Inbound {
        key: item["id"].text().into(),
        chat: Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(user), kind: ChatKind::Private },
        title: None,
        thread: None,
        id: MessageId::new(item["id"].text()),
        sender: Sender { id: UserId::new(user), kind: SenderKind::Person, ..Sender::default() },
        sent_at: sent_at.unwrap_or_else(Timestamp::now),
        context: None,
        body,
    }
}

/// The error says what it is instead.
fn content(message: &Value) -> Result<Content, String> {
    let kind = message["type"].text();
    let (item, attachments) = (&message[kind], attachments(kind, &message[kind]));
    let pressed = item.get("button_reply").filter(|_| kind == "interactive");
    let text = match (kind, pressed) {
        (_, Some(button)) if button["id"].text().starts_with(SAYS_LABEL) => {
            &Button::saying_label(button["title"].text())
        }
        (_, Some(button)) => button["id"].text(),
        ("text", _) => item["body"].text(),
        // A template's quick reply.
        ("button", _) => item["text"].text(),
        _ if attachments.is_empty() => return Err(format!("a message of the type `{}`", quoted(kind))),
        _ => item["caption"].text(),
    };
    // Someone else's words command nothing.
    let is_forwarded = message["context"]["forwarded"] == true || message["context"]["frequently_forwarded"] == true;
    let text = if is_forwarded { format!("[Forwarded]\n{text}") } else { text.into() };
    Ok(Content { text, attachments, is_press: pressed.is_some(), ..Content::default() })
}
