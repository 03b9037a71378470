//! The HTTP API and the dashboard's chat as a platform, so that they take the same way as every other message.
//! Invariant: knows nothing of HTTP. What it is sent goes into a chat's feed, which is in the store.

mod fates;
mod reader;

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, Weak};

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;

pub use reader::{News, Reader};

use super::{DownloadError, Files, Limits, LinkError, Platform, SendError, Sight, Upload, Viewer, Whole};
use crate::message::text::head_and_tail;
use crate::message::*;
use crate::store::{Store, StoreError, WebFile};

pub const NAME: &str = "web";
const LONGEST_RESULT: usize = 4000;

pub struct Web {
    store: Store,
    /// Of the chats that are being read or answered.
    live: Mutex<HashMap<ChatId, Weak<Live>>>,
    closed: CancellationToken,
}

type Live = watch::Sender<Moment>;

/// What is not worth storing. A reader that falls behind catches up with one longer delta, so nothing queues.
#[derive(Default)]
struct Moment {
    /// Rises when the stored feed changes.
    version: u64,
    draft: Option<Draft>,
    voided: Option<MessageId>,
    used: Tokens,
}

struct Draft {
    id: MessageId,
    turn: InboxId,
    text: String,
}

pub fn new_id() -> String {
    format!("{:032x}", fastrand::u128(..))
}

pub fn chat(id: &ChatId) -> Chat {
    Chat { platform: PlatformName::new(NAME), id: id.clone(), kind: ChatKind::Private }
}

pub fn lane(id: &ChatId) -> LaneId {
    LaneId::at(&PlatformName::new(NAME), id, None)
}

/// A file without a media type gets the one that its name suggests.
pub fn file(name: &str, media_type: Option<String>, content: Bytes) -> WebFile {
    let media_type = media_type.unwrap_or_else(|| mime_guess::from_path(name).first_or_octet_stream().to_string());
    let about = FeedFile { id: new_id(), name: safe_file_name(name), media_type, size: content.len() as u64 };
    WebFile { about, content }
}

pub fn inbound(to: &ChatId, sender: Sender, key: &str, text: String, files: &[FeedFile]) -> Inbound {
    let attachment = |FeedFile { id, name, media_type, size }| Attachment {
        kind: AttachmentKind::File,
        detail: String::new(),
        file: Some(RemoteFile { id, name, media_type, size: Some(size) }),
    };
    let attachments = files.iter().cloned().map(attachment).collect();
    Inbound {
        context: None,
        key: event_key(to, key),
        chat: chat(to),
        title: None,
        thread: None,
        id: MessageId::new(key),
        sender,
        sent_at: jiff::Timestamp::now(),
        body: Body::Message(Content { text, attachments, ..Content::default() }),
    }
}

fn event_key(chat: &ChatId, key: &str) -> String {
    format!("{chat}:{key}")
}

impl Web {
    pub fn new(store: Store) -> Arc<Self> {
        let web = Arc::new(Self { store, live: Mutex::default(), closed: CancellationToken::new() });
        let watcher = Arc::downgrade(&web);
        web.store.watch_feeds(move |chat| {
            watcher.upgrade().iter().for_each(|web| web.change(chat, |moment| moment.version += 1));
        });
        web
    }

    /// Ends every reader. Messages that are still open get their `done` after the next start.
    pub fn close(&self) {
        self.closed.cancel();
    }

    fn hold(&self, chat: &ChatId) -> Arc<Live> {
        let mut all = self.live.lock();
        all.get(chat).and_then(Weak::upgrade).unwrap_or_else(|| {
            let live = Arc::<Live>::default();
            all.retain(|_, live| live.strong_count() > 0);
            all.insert(chat.clone(), Arc::downgrade(&live));
            live
        })
    }

    fn change(&self, chat: &ChatId, change: impl FnOnce(&mut Moment)) {
        let live = self.live.lock().get(chat).and_then(Weak::upgrade);
        if let Some(live) = live {
            live.send_modify(change);
        }
    }

    async fn say(
        &self,
        to: &Recipient,
        key: Option<String>,
        reply: FeedEvent,
        files: Vec<WebFile>,
    ) -> Result<(), SendError> {
        let added = self.store.add_web_event(&to.chat.id, key, reply, files).await;
        let gone = || SendError::Permanent(Problem::new("there is no such conversation", "write to another"));
        added.map_err(|error| SendError::Passing(error.into()))?.then_some(()).ok_or_else(gone)
    }
}

#[async_trait]
impl Viewer for Web {
    fn see(&self, to: &Recipient, turn: InboxId, sight: Sight) {
        let chat = &to.chat.id;
        let event = match sight {
            Sight::Text { draft: id, delta } => {
                return self.change(chat, |moment| match &mut moment.draft {
                    Some(draft) if draft.id == id => draft.text.push_str(&delta),
                    other => *other = Some(Draft { id, turn, text: delta }),
                });
            }
            Sight::Restart { draft } => {
                return self.change(chat, |moment| (moment.draft, moment.voided) = (None, Some(draft)));
            }
            Sight::Used(tokens) => return self.change(chat, |moment| moment.used += tokens),
            Sight::Waiting(_) => return,
            Sight::Call(ToolCall { id, name, arguments, .. }) => FeedEvent::ToolCall { call: id, name, arguments },
            Sight::Result(ToolResult { call_id, name, text, is_error, .. }) => FeedEvent::ToolResult {
                call: call_id,
                name,
                text: head_and_tail(&text, LONGEST_RESULT).into(),
                is_error,
            },
        };
        self.store.add_web_event(chat, None, event, Vec::new()).now_or_never();
    }

    async fn show(&self, Whole { key, outgoing, file: upload }: Whole) -> Result<(), SendError> {
        let Outgoing { to, wording, replaces, buttons, .. } = outgoing;
        // First, so that no reader gets more of a draft after the reply that replaces it.
        self.change(&to.chat.id, |moment| drop(moment.draft.take_if(|draft| Some(&draft.id) == replaces.as_ref())));
        let (text, is_markdown) = match wording {
            Wording::Markdown(text) => (text, true),
            Wording::Plain(text) => (text, false),
            Wording::File(_) => (String::new(), false),
        };
        let files = Vec::from_iter(upload.map(|upload| file(&upload.name, None, upload.content)));
        let reply = FeedEvent::Reply {
            text,
            is_markdown,
            draft: replaces.map(|draft| draft.to_string()),
            approval: buttons
                .iter()
                .find_map(|button| button.command.as_ref()?.strip_prefix("/approve "))
                .map(str::to_owned),
            buttons,
            files: files.iter().map(|file| file.about.clone()).collect(),
        };
        // No client's key has a space in it.
        self.say(&to, Some(format!("reply {key}")), reply, files).await
    }
}

#[async_trait]
impl Platform for Web {
    fn limits(&self) -> Limits {
        Limits::NONE
    }

    async fn identify(&self) -> Result<Identity, LinkError> {
        Ok(Identity::internal(NAME))
    }

    async fn listen(&self, _: &dyn Inbox, _: &[MenuEntry]) -> Result<Infallible, LinkError> {
        std::future::pending().await
    }

    async fn send(&self, to: &Recipient, text: &RichText, _: SendKey) -> Result<MessageId, SendError> {
        let outgoing = Outgoing::new(to.clone(), Wording::Plain(text.unstyled()));
        self.show(Whole { key: new_id(), outgoing, file: None }).await.map(|()| MessageId::default())
    }

    fn files(&self) -> Option<&dyn Files> {
        Some(self)
    }

    fn viewer(&self) -> Option<&dyn Viewer> {
        Some(self)
    }
}

#[async_trait]
impl Files for Web {
    async fn download(&self, file: &RemoteFile, _: u64) -> Result<Vec<u8>, DownloadError> {
        let found = self.store.web_file(None, file.id.clone()).await;
        let gone = || DownloadError::Permanent(Problem::new("the file has been deleted", "send it again"));
        Ok(found.map_err(|error: StoreError| DownloadError::Passing(error.into()))?.ok_or_else(gone)?.content.into())
    }

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError> {
        let outgoing = Outgoing::new(to.clone(), Wording::Plain(String::new()));
        self.show(Whole { key: new_id(), outgoing, file: Some(upload) }).await
    }
}
