//! A `PRIVMSG` as an inbound message.

use jiff::Timestamp;

use super::line::{Line, is_channel, unstyled};
use super::{KIND, people};
use crate::message::text::strip_mention;
use crate::message::*;

/// Clients cut a paste into lines of about this many bytes, or a few more.
const FULL_LINE: usize = 400;

/// None for what a server announces, and for what goes to only some of a channel.
pub fn inbound(line: &Line, own_nick: &str) -> Option<Inbound> {
    let (target, (nick, user_at_host)) = (line.parameter(0), line.source.split_once('!')?);
    // The name is all that the model sees of who spoke.
    let (id, name, kind) = match &line.account {
        Some(account) => (people::account_id(account), account.clone(), SenderKind::Person),
        None => (people::anonymous_id(nick, user_at_host), format!("{nick} (unverified)"), SenderKind::Anonymous),
    };
    let (chat, setting) = match target {
        _ if target.eq_ignore_ascii_case(own_nick) => (ChatId::new(&id), ChatKind::Private),
        _ if is_channel(target) => (ChatId::new(target.to_ascii_lowercase()), ChatKind::Group),
        _ => return None,
    };
    // Nothing is ever delivered twice.
    let key = format!("{:032x}", fastrand::u128(..));
    Some(Inbound {
        id: MessageId::new(&key),
        key,
        chat: Chat { platform: PlatformName::new(KIND.name), id: chat, kind: setting },
        title: (setting == ChatKind::Group).then(|| target.into()),
        thread: None,
        sender: Sender { id, name, kind, language: None },
        sent_at: Timestamp::now(),
        context: ReplyContext::of(nick),
        body: body(line.parameter(1), nick, own_nick),
    })
}

fn body(written: &str, nick: &str, own_nick: &str) -> Body {
    let text = match written.strip_prefix('\x01').map(|request| request.strip_prefix("ACTION ")) {
        None => unstyled(written),
        Some(Some(action)) => format!("* {nick} {}", unstyled(action)),
        Some(None) => return Body::Unreadable("a CTCP request".into()),
    };
    let mut words = text.split(|c: char| !c.is_alphanumeric() && !"[]\\`_^{|}-".contains(c));
    let is_named = words.any(|word| word.eq_ignore_ascii_case(own_nick));
    let marked = format!("@{}", text.trim_start_matches('@'));
    let rest = strip_mention(&marked, own_nick).filter(|rest| is_named && !rest.is_empty());
    Body::Message(Content {
        text: rest.unwrap_or(&text).into(),
        addressee: if is_named { Addressee::ThisBot } else { Addressee::Anyone },
        more_coming: written.len() >= FULL_LINE,
        ..Content::default()
    })
}
