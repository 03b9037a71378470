//! A mail as an inbound message. Its body is not looked at until its sender has been vouched for.

use jiff::Timestamp;
use mail_parser::{HeaderName, Message};
use serde::{Deserialize, Serialize};

use super::imap::Fetched;
use super::threads::{self, Thread};
use super::{ADDRESS, Account, KIND, LARGEST_MAIL, authentication, is_address, loops, mime, quotes};
use crate::message::text::{head_and_tail, one_line};
use crate::message::*;

const LONGEST_TEXT: usize = 100_000;

#[derive(Serialize, Deserialize)]
pub struct FileId {
    pub validity: u32,
    pub uid: u32,
    /// None stands for all the files of a mail that is too large.
    pub index: Option<usize>,
}

pub fn inbound(account: &Account, validity: u32, uid: u32, mail: &Fetched) -> Inbound {
    let unread = |what: &str| Inbound { sent_at: mail.arrived, ..unreadable(validity, uid, what) };
    let Some(head) = mime::head(&mail.raw) else { return unread("a mail without headers") };
    let Some((address, name)) = author(&head) else { return unread("a mail without one plain address in From") };
    let thread = Thread::of(&head);
    let (body, kind) = if address == account.address {
        (Body::Unreadable("the bot's own mail".into()), SenderKind::ThisBot)
    } else if let Some(what) = loops::automatic(&head, &address) {
        (Body::Unreadable(what.into()), SenderKind::Anonymous)
    } else if let Err(problem) = verify(account, &head, &address) {
        (Body::Unverified(problem), SenderKind::Anonymous)
    } else {
        (Body::Message(content(mail, &thread, validity, uid)), SenderKind::Person)
    };
    // Senders choose their Message-IDs, so a forgery must not use up the key of the real thing.
    let id = head.message_id().map_or(head.raw_message(), str::as_bytes);
    let key = threads::digest(&[&[u8::from(kind == SenderKind::Person)], address.as_bytes(), b" ", id]);
    Inbound {
        id: MessageId::new(&key),
        chat: Chat { platform: PlatformName::new(KIND.name), id: ChatId::new(&address), kind: ChatKind::Private },
        title: None,
        thread: thread.id(&key),
        sender: Sender { id: UserId::new(address), name, kind, language: None },
        sent_at: mail.arrived,
        context: ReplyContext::of(&thread).filter(|_| kind == SenderKind::Person),
        key,
        body,
    }
}

pub fn lost(validity: u32, uid: u32, problem: &Problem) -> Inbound {
    unreadable(validity, uid, &format!("a mail that cannot be fetched: {}", problem.cause))
}

fn unreadable(validity: u32, uid: u32, what: &str) -> Inbound {
    Inbound {
        key: format!("{validity}:{uid}"),
        chat: Chat { platform: PlatformName::new(KIND.name), ..Chat::default() },
        title: None,
        thread: None,
        id: MessageId::default(),
        sender: Sender::default(),
        sent_at: Timestamp::now(),
        context: None,
        body: Body::Unreadable(what.into()),
    }
}

fn has_one(head: &Message, name: &HeaderName) -> bool {
    head.headers().iter().filter(|header| header.name == *name).count() == 1
}

/// With two authors, the server may have checked one while we read the other.
fn author(head: &Message) -> Option<(String, String)> {
    let authors: Vec<_> = head.from().filter(|_| has_one(head, &HeaderName::From))?.iter().collect();
    let [author] = authors.as_slice() else { return None };
    let address = author.address().filter(|address| is_address(address))?.to_ascii_lowercase();
    let name = one_line(author.name().unwrap_or(&address), 80);
    Some((address, name))
}

fn verify(account: &Account, head: &Message, address: &str) -> Result<(), Problem> {
    authentication::check(mime::topmost(head, "Authentication-Results").as_deref(), &account.authserv_id, address)?;
    // A signature stays good when whoever got the mail sends it on to the bot. Few cover a `Cc` that was not
    // there, or a second `To`, so either may be their addition.
    let is_bot = |recipient: &str| {
        let (local, domain) = recipient.split_once('@').unwrap_or_default();
        let untagged = format!("{}@{domain}", local.split('+').next().unwrap_or_default());
        [recipient, &untagged].iter().any(|address| address.eq_ignore_ascii_case(&account.address))
    };
    let mut recipients = head.to().filter(|_| has_one(head, &HeaderName::To)).into_iter().flat_map(|list| list.iter());
    if recipients.any(|recipient| recipient.address().is_some_and(is_bot)) {
        return Ok(());
    }
    let cause = "the mail is not addressed to the bot, so someone else may have sent it on";
    Err(Problem::new(cause, format!("put {ADDRESS} in To")))
}

fn content(mail: &Fetched, thread: &Thread, validity: u32, uid: u32) -> Content {
    let parts = mime::read(&mail.raw);
    let written = quotes::own_words(&parts.text, thread.is_reply());
    let text = match thread.subject.as_str() {
        subject if subject.is_empty() || thread.is_reply() || written.starts_with('/') => written,
        subject if written.is_empty() => subject.into(),
        subject => format!("Subject: {subject}\n\n{written}"),
    };
    let attachment = |index, name: &str, media_type: &str, size: usize| {
        let id = serde_json::to_string(&FileId { validity, uid, index }).unwrap_or_default();
        let file = RemoteFile { id, name: name.into(), media_type: media_type.into(), size: Some(size as u64) };
        Attachment { kind: AttachmentKind::of(media_type), detail: String::new(), file: Some(file) }
    };
    let listed = |(index, file): (_, &mime::File)| attachment(Some(index), &file.name, &file.media_type, file.size());
    let attachments = match mail.size > LARGEST_MAIL {
        true => vec![attachment(None, "mail.eml", "message/rfc822", mail.size)],
        false => parts.files.iter().enumerate().map(listed).collect(),
    };
    let text = head_and_tail(&text, LONGEST_TEXT).into_owned();
    Content { text, addressee: Addressee::ThisBot, attachments, ..Content::default() }
}
