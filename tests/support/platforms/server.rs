//! What people do on a platform and what they see there, in terms that all platforms share.

use std::time::{Duration, Instant};

use crate::support::{Value, until};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Who {
    Olga,
    Ana,
    Stranger,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Private(Who),
    /// One group, with everyone and the bot in it.
    Group,
}

/// The columns of the table in `docs/platforms/README.md`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    Groups,
    /// The bot is shown group talk that does not mention it.
    Observing,
    /// A reply to the bot counts as a mention.
    Replies,
    Threads,
    Edits,
    Recalls,
    Files,
    Streaming,
    Typing,
    Buttons,
    /// The platform refuses a send that comes too fast, and says so.
    Throttling,
    /// An event has an id, by which a repeat is known.
    Deduping,
    /// What is written while the bot is down reaches it afterwards.
    CatchUp,
    /// A send that is repeated shows once.
    SendOnce,
}

#[derive(Clone, Debug)]
pub struct Writing {
    pub from: Who,
    pub place: Place,
    pub text: String,
    /// In the platform's own way, before the text.
    pub mentions_bot: bool,
    pub reply_to: Option<Seen>,
    pub thread: Option<String>,
    /// With its name.
    pub file: Option<(String, Vec<u8>)>,
}

impl Who {
    pub fn privately(self, text: &str) -> Writing {
        let (mentions_bot, reply_to, thread, file) = Default::default();
        Writing { from: self, place: Place::Private(self), text: text.into(), mentions_bot, reply_to, thread, file }
    }

    pub fn in_group(self, text: &str) -> Writing {
        Writing { place: Place::Group, ..self.privately(text) }
    }

    pub fn to_bot(self, text: &str) -> Writing {
        Writing { mentions_bot: true, ..self.in_group(text) }
    }

    /// As the platform shows it.
    pub fn name(self) -> String {
        format!("{self:?}")
    }
}

/// A person's message that the server has taken.
#[derive(Clone, Debug)]
pub struct Posted {
    pub writing: Writing,
    /// Whatever the server needs to edit, delete or deliver it again.
    pub handle: Value,
}

/// A message of the bot's, as it now stands.
#[derive(Clone, Debug)]
pub struct Seen {
    pub id: String,
    /// What the reader sees: the markup is parsed, and gone.
    pub text: String,
    /// The pieces of `text` that are shown as code.
    pub code: Vec<String>,
    /// How often it has been edited.
    pub revisions: usize,
    pub buttons: Vec<String>,
    pub thread: Option<String>,
    pub file: Option<(String, Vec<u8>)>,
    /// The platform would notify a whole group of it.
    pub pings_everyone: bool,
    pub at: Instant,
}

impl Seen {
    pub fn new(id: impl ToString, text: impl Into<String>) -> Self {
        let (code, revisions, buttons, thread, file, pings_everyone) = Default::default();
        let (id, text, at) = (id.to_string(), text.into(), Instant::now());
        Self { id, text, code, revisions, buttons, thread, file, pings_everyone, at }
    }

    /// As an app that knows CommonMark shows it. An image or HTML would have that app fetch something, so they fail.
    pub fn of_markdown(id: impl ToString, source: &str) -> Self {
        use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
        let (mut seen, mut is_code) = (Self::new(id, ""), false);
        for event in Parser::new_ext(source, Options::ENABLE_STRIKETHROUGH) {
            match event {
                Event::Start(Tag::Image { .. }) | Event::Html(_) | Event::InlineHtml(_) => panic!("markup in {source}"),
                Event::Start(Tag::CodeBlock(_)) => is_code = true,
                Event::Text(text) if !is_code => seen.text += &text,
                Event::Text(code) | Event::Code(code) => {
                    seen.text += &code;
                    seen.code.push(code.into_string());
                }
                Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Item) => seen.text.push('\n'),
                Event::End(TagEnd::Paragraph | TagEnd::CodeBlock) => {
                    is_code = false;
                    seen.text += "\n\n";
                }
                _ => {}
            }
        }
        Self { text: seen.text.trim_end().into(), ..seen }
    }
}

/// A stand-in refuses what its platform refuses, a message over the limit above all, and echoes the bot's messages
/// if its platform does. The methods of a feature that the platform lacks are never called.
#[allow(async_fn_in_trait, reason = "it is used only through generics")]
pub trait Server: Sized {
    /// As in the config.
    const NAME: &str;
    const LACKS: &[Feature];
    const THREADS_IN: Place = Place::Group;

    async fn start() -> Self;

    /// The platform's section of the config, with pacing as good as off and a short heartbeat.
    fn settings(&self) -> Value;

    /// For `.env`.
    fn variables(&self) -> Vec<(&'static str, String)>;

    /// Those of their values that must never be printed.
    fn secrets(&self) -> Vec<String>;

    /// As the config lists them. A private chat has its person's id.
    fn id_of(&self, place: Place) -> String;

    /// Tells it the address of a daemon that has started, for a platform that delivers by webhook.
    async fn daemon_is_at(&self, _url: &str) {}

    async fn post(&self, writing: Writing) -> Posted;

    /// All the bot's messages there, threads included, oldest first.
    fn seen(&self, place: Place) -> Vec<Seen>;

    /// Ends the connection that the bot listens on, without a goodbye. The next one works.
    async fn drop_link(&self);

    /// Leaves the connection that the bot listens on open and dead. The next one works.
    async fn go_silent(&self);

    /// From now on the bot's credentials are refused, and its connection ends.
    async fn revoke(&self);

    /// Returns a `Writing::thread`.
    async fn start_thread(&self) -> String {
        unreachable!()
    }

    async fn edit(&self, _posted: &Posted, _text: &str) {
        unreachable!()
    }

    async fn recall(&self, _posted: &Posted) {
        unreachable!()
    }

    async fn redeliver(&self, _posted: &Posted) {
        unreachable!()
    }

    async fn press(&self, _who: Who, _place: Place, _message: &Seen, _label: &str) {
        unreachable!()
    }

    fn has_shown_typing(&self, _place: Place) -> bool {
        unreachable!()
    }

    /// The next send is refused as too fast, with a wait of a second.
    async fn throttle_next_send(&self) {
        unreachable!()
    }

    /// The next send is carried out, and the bot is told that it failed.
    async fn lose_next_receipt(&self) {
        unreachable!()
    }

    /// From a private message on its way to the bot until the answer leaves it. A real server overrides this, to leave
    /// its own time out.
    async fn round_trip(&self, writing: Writing, _answer: &str) -> Duration {
        let (place, before, began) = (writing.place, self.seen(writing.place).len(), Instant::now());
        self.post(writing).await;
        until("there is an answer", || self.seen(place).len() > before).await;
        self.seen(place)[before].at - began
    }
}
