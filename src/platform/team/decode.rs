//! Turns an event into our terms, looking up the ids in it.

use super::{Act, Channel, Event, Me, NOTICE, Person, Piece, Post, Team};
use crate::message::*;
use crate::platform::Fault;

/// In one message. Further mentions keep their ids.
const MOST_NAMES: usize = 20;

struct Spelt {
    text: String,
    mentions_bot: bool,
}

fn key_of(channel: &str, id: &str) -> String {
    format!("{channel}:{id}")
}

impl Team {
    /// None for the bot's own messages. Fails only where a later try may learn whether the channel is private.
    pub(super) async fn decode(&self, Event(mut act, post): Event, me: &Me) -> Result<Option<Inbound>, Fault> {
        let of = key_of(&post.channel, &post.id);
        if matches!(act, Act::Edited | Act::Deleted) {
            self.roots.forget(&of);
        }
        if post.author == me.id {
            return Ok(None);
        }
        if matches!(act, Act::Wrote) && post.text.is_empty() && post.files.is_empty() && post.shared.is_none() {
            act = NOTICE;
        }
        let channel = match post.channel.as_str() {
            "" => Channel::Private(None),
            id => match self.channels.get(id, self.service.channel(id)).await {
                Err(Fault::Refused(_)) => {
                    act = Act::Unreadable("in a channel that the bot may not look at");
                    Channel::Group(None)
                }
                channel => channel?,
            },
        };
        let (id, kind, title, context) = match channel {
            Channel::Group(title) => (&post.channel, ChatKind::Group, title, None),
            Channel::Private(members) => {
                let is_theirs = members.is_none_or(|members| members.contains(&post.author));
                (&post.author, ChatKind::Private, None, ReplyContext::of(&post.channel).filter(|_| is_theirs))
            }
        };
        let mut thread = post.root.clone();
        let (key, body) = match act {
            Act::Wrote => {
                let content = self.content(&post, me).await;
                if self.replies_in_thread && kind == ChatKind::Group && content.addressee == Addressee::ThisBot {
                    thread.get_or_insert_with(|| post.id.clone());
                }
                (of, Body::Message(content))
            }
            Act::Edited => {
                let key = format!("{of}:edit:{}", post.edited_at.unwrap_or_default().as_microsecond());
                (key, Body::Edit { of, content: self.content(&post, me).await })
            }
            Act::Deleted => (format!("{of}:deletion"), Body::Recall { of }),
            Act::AddedBot => (format!("{of}:joined"), Body::Joined),
            Act::Pressed(press) => {
                let (text, addressee) = (post.text.clone(), Addressee::ThisBot);
                let content = Content { text, addressee, is_press: true, ..Content::default() };
                (format!("{of}:press:{}:{press}", post.author), Body::Message(content))
            }
            Act::Unreadable(what) => (format!("{of}:unreadable"), Body::Unreadable(what.into())),
        };
        Ok(Some(Inbound {
            key,
            chat: Chat { platform: PlatformName::new(self.platform), id: ChatId::new(id), kind },
            title,
            thread: thread.map(ThreadId::new),
            id: MessageId::new(&post.id),
            sender: self.sender(&post).await,
            sent_at: post.at,
            context,
            body,
        }))
    }

    /// A name that cannot be had now must not hold up the message.
    async fn person(&self, id: &str) -> Person {
        let nameless = || Person { name: id.to_owned(), is_bot: false, language: None };
        let fetch = async {
            match self.service.person(id).await {
                Err(Fault::Refused(_)) => Ok(nameless()),
                person => person,
            }
        };
        self.people.get(id, fetch).await.unwrap_or_else(|_| nameless())
    }

    async fn sender(&self, post: &Post) -> Sender {
        if post.author.is_empty() {
            return Sender::default();
        }
        let Person { name, is_bot, language } = self.person(&post.author).await;
        let kind = if is_bot || post.is_from_bot { SenderKind::OtherBot } else { SenderKind::Person };
        Sender { id: UserId::new(&post.author), name, kind, language }
    }

    /// A message in a thread replies to the thread's first.
    async fn content(&self, post: &Post, me: &Me) -> Content {
        let Spelt { text, mentions_bot } = self.spell(&post.text, me).await;
        let mut is_our_thread = post.root_author.as_ref() == Some(&me.id);
        let mut content = Content { attachments: post.files.clone(), ..Content::default() };
        if let Some(id) = &post.root
            && let Ok(Some(root)) =
                self.roots.get(&key_of(&post.channel, id), self.service.root(&post.channel, id)).await
        {
            let (said, speaker) = (self.spell(&root.text, me).await, self.sender(&root).await.name);
            let began_conversation = self.replies_in_thread && said.mentions_bot;
            is_our_thread |= root.author == me.id || began_conversation;
            if !began_conversation {
                content.quote = Some(Quote { speaker, text: said.text }).filter(|quote| !quote.text.is_empty());
                // Or else they would be opened again for each message of the thread.
                content.quoted_attachments = if mentions_bot { root.files } else { Vec::new() };
            }
        }
        if let Some(Quote { speaker, text }) = &post.shared {
            content.quote = Some(Quote { speaker: speaker.clone(), text: self.spell(text, me).await.text });
        }
        if mentions_bot || (is_our_thread && !text.starts_with('@')) {
            content.addressee = Addressee::ThisBot;
        }
        Content { text, ..content }
    }

    /// With names for mentions, and without our own where it only says who is meant.
    async fn spell(&self, markup: &str, me: &Me) -> Spelt {
        let pieces = self.service.pieces(markup.trim_start(), me);
        let (mut text, mut names, mut mentions_bot) = (String::new(), 0, false);
        for piece in &pieces {
            match piece {
                Piece::Text(words) => text += words,
                Piece::ThisBot => {
                    mentions_bot = true;
                    text += &format!("@{}", me.name);
                }
                Piece::Person(id) => {
                    names += 1;
                    let name = if names <= MOST_NAMES { self.person(id).await.name } else { id.clone() };
                    text += &format!("@{name}");
                }
            }
        }
        let is_said = |piece: &&Piece| !matches!(piece, Piece::Text(words) if words.is_empty());
        let is_leading = matches!(pieces.iter().find(is_said), Some(Piece::ThisBot));
        let rest = text::strip_mention(&text, &me.name).filter(|rest| is_leading && !rest.is_empty());
        Spelt { text: rest.unwrap_or(&text).to_owned(), mentions_bot }
    }
}
