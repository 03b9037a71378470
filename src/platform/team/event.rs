//! What happens in a channel, before any id in it has been looked up.

use jiff::Timestamp;
use serde_json::Value;

use crate::message::{Attachment, AttachmentKind, Language, Quote, RemoteFile};
use crate::platform::LinkError;
use crate::platform::kit::Loose;

#[derive(Clone, Default)]
pub struct Post {
    pub channel: String,
    pub id: String,
    /// The first message of its thread, if that is another.
    pub root: Option<String>,
    /// Where the platform says so without being asked.
    pub root_author: Option<String>,
    pub author: String,
    pub is_from_bot: bool,
    pub at: Timestamp,
    pub edited_at: Option<Timestamp>,
    /// In the platform's markup.
    pub text: String,
    pub files: Vec<Attachment>,
    /// A message that is forwarded with it.
    pub shared: Option<Quote>,
}

pub enum Act {
    Wrote,
    Edited,
    Deleted,
    AddedBot,
    /// The post has the id of the message with the button, and says what the button says. Holds the press's own id.
    Pressed(String),
    Unreadable(&'static str),
}

pub struct Event(pub Act, pub Post);

/// What a batch of frames came to.
#[derive(Default)]
pub struct Heard {
    pub events: Vec<Event>,
    /// To be sent once the events are stored.
    pub acks: Vec<String>,
    pub end: Option<LinkError>,
}

pub enum Piece {
    Text(String),
    /// A mention, by id.
    Person(String),
    ThisBot,
}

/// One request's worth of history.
pub enum Source {
    /// The list of channels.
    All,
    Channel(String),
    Thread {
        channel: String,
        root: String,
    },
}

#[derive(Default)]
pub struct Found {
    pub events: Vec<Event>,
    pub more: Vec<Source>,
}

#[derive(Clone)]
pub struct Person {
    pub name: String,
    pub is_bot: bool,
    pub language: Option<Language>,
}

#[derive(Clone)]
pub enum Channel {
    /// With the ids of its two members, where others can write in it too.
    Private(Option<String>),
    /// With its name.
    Group(Option<String>),
}

pub const NOTICE: Act = Act::Unreadable("a service notice, or a kind of message that has no text");

impl Event {
    pub fn malformed(id: String) -> Self {
        let post = Post { id, at: Timestamp::now(), ..Post::default() };
        Self(Act::Unreadable("an event that talaria cannot read or has no use for"), post)
    }

    /// What a message in the history says has happened after `since`. The bot may have had its first text.
    pub fn with_edit_since(self, since: Timestamp) -> impl Iterator<Item = Self> {
        let Self(act, post) = &self;
        let is_edited = matches!(act, Act::Wrote) && post.edited_at.is_some_and(|at| at > since);
        let edit = is_edited.then(|| Self(Act::Edited, post.clone()));
        (post.at > since).then_some(self).into_iter().chain(edit)
    }
}

pub fn attachment(file: RemoteFile) -> Attachment {
    Attachment { kind: AttachmentKind::of(&file.media_type), detail: String::new(), file: Some(file) }
}

/// The text of a field, unless it is empty.
pub fn text_of(field: &Value) -> Option<String> {
    field.filled().map(str::to_owned)
}

/// Alerts and the like come as cards, with no text beside them.
pub fn text_of_cards(cards: &Value) -> String {
    let said = |card: &Value| ["text", "fallback", "title"].into_iter().find_map(|field| text_of(&card[field]));
    Vec::from_iter(cards.items().iter().filter_map(said)).join("\n")
}
