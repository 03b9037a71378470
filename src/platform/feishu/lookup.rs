//! What an event leaves out: names, quoted messages, and whose a private chat is.
//! A message is never held up for long, or lost, for want of a name or a quote.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::api::Failure;
use super::{Feishu, content};
use crate::message::{Addressee, Content, Cursors, Inbox, Problem, Quote};
use crate::platform::Fault;
use crate::platform::kit::Loose;

/// Feishu sends an event again after three seconds without an answer, which costs less than a lost quote.
const PATIENCE: Duration = Duration::from_secs(5);
const KEPT_FOR: Duration = Duration::from_secs(6 * 3600);
const MOST_KEPT: usize = 4096;

#[derive(Default)]
pub struct Known {
    /// Of people and of groups.
    names: Cache<Option<String>>,
    /// Whom a message in each thread answers.
    threads: Cache<Addressee>,
    /// Feishu's id of each private chat, with its person's. They are stored as cursors.
    private_chats: OnceCell<Mutex<Cursors>>,
}

/// Many who ask at once cause one fetch.
#[derive(Default)]
struct Cache<T>(Mutex<HashMap<String, Dated<T>>>);

type Dated<T> = (Instant, Arc<OnceCell<T>>);

impl<T: Clone> Cache<T> {
    fn cell(&self, key: &str) -> Arc<OnceCell<T>> {
        let mut cells = self.0.lock();
        if let Some((_, cell)) = cells.get(key).filter(|(made, _)| made.elapsed() < KEPT_FOR) {
            return cell.clone();
        }
        if cells.len() >= MOST_KEPT {
            cells.clear();
        }
        let cell = Arc::new(OnceCell::new());
        cells.insert(key.to_owned(), (Instant::now(), cell.clone()));
        cell
    }

    async fn get(&self, key: &str, fetch: impl Future<Output = Result<T, Failure>>) -> Option<T> {
        patiently(self.cell(key).get_or_try_init(|| fetch)).await.cloned()
    }
}

async fn patiently<T>(fetch: impl Future<Output = Result<T, Failure>>) -> Option<T> {
    let fetched = tokio::time::timeout(PATIENCE, fetch).await.map_err(|_| "it takes too long".to_owned());
    let fetched = fetched.and_then(|fetched| fetched.map_err(|failure| failure.fault.into_problem().to_string()));
    fetched.inspect_err(|why| tracing::warn!("feishu: a message goes without a name or a quote: {why}")).ok()
}

/// A refusal is an answer too, so that it is not asked for with every message.
fn unless_refused<T: Default>(fetched: Result<T, Failure>) -> Result<T, Failure> {
    match fetched {
        Err(Failure { fault: Fault::Refused(problem), .. }) => {
            tracing::info!("feishu: a name cannot be looked up: {problem}");
            Ok(T::default())
        }
        fetched => fetched,
    }
}

fn filled(name: &Value) -> Option<String> {
    name.filled().map(str::to_owned)
}

impl Known {
    pub fn name(&self, id: &str) -> Option<String> {
        self.names.cell(id).get().cloned().flatten()
    }

    pub fn person_in(&self, chat: &str) -> Option<String> {
        self.private_chats.get()?.lock().get(chat).cloned()
    }
}

impl Feishu {
    /// A recall names only its chat, and may come after a restart.
    pub async fn learn_private_chats(&self, inbox: &dyn Inbox, events: &[Value]) -> Result<(), Problem> {
        let account = self.account();
        let load = || async { inbox.cursors(&account).await.map(Mutex::new) };
        let (known, mut new) = (self.known.private_chats.get_or_try_init(load).await?, Cursors::new());
        for envelope in events {
            let (message, sender) = (&envelope["event"]["message"], &envelope["event"]["sender"]);
            let (chat, is_person) = (message["chat_id"].text(), sender["sender_type"] == "user");
            if message["chat_type"] == "p2p" && is_person && !known.lock().contains_key(chat) {
                new.insert(chat.into(), sender["sender_id"]["open_id"].text().into());
            }
        }
        if !new.is_empty() {
            inbox.advance(&account, new.clone()).await?;
            known.lock().extend(new);
        }
        Ok(())
    }

    /// Their `message` tells it, and failing that the directory, which needs scopes of its own.
    pub async fn name(&self, sender: &str, message: &str) -> Option<String> {
        let fetch = async {
            let found = unless_refused(self.api.messages(message).await)?;
            if let Some(name) = found.first().and_then(|message| filled(&message["sender"]["sender_name"])) {
                return Ok(Some(name));
            }
            let listed = unless_refused(self.api.get(&["contact", "v3", "users", sender]).await)?;
            Ok(filled(&listed["data"]["user"]["name"]))
        };
        self.known.names.get(sender, fetch).await.flatten()
    }

    pub async fn title(&self, group: &str) -> Option<String> {
        let fetch = async {
            let found = unless_refused(self.api.get(&["im", "v1", "chats", group]).await)?;
            Ok(filled(&found["data"]["name"]))
        };
        self.known.names.get(group, fetch).await.flatten()
    }

    /// Of a card, or of the messages that were forwarded as one.
    pub async fn whole_text(&self, id: &str) -> Option<String> {
        Some(self.transcript(&patiently(self.api.messages(id)).await?)?.text).filter(|text| !text.is_empty())
    }

    /// The addressee and the quote that a reply to `parent` has.
    pub async fn replied_to(&self, parent: &str, thread: Option<&str>) -> Content {
        if parent.is_empty() {
            return Content::default();
        }
        if thread != Some(parent) {
            return patiently(self.quoting(parent)).await.unwrap_or_default();
        }
        // Everything in a thread replies to its first message, which is worth quoting only once.
        let mut first = Content::default();
        let fetch = async {
            first = self.quoting(parent).await?;
            Ok(first.addressee)
        };
        let addressee = self.known.threads.get(parent, fetch).await.unwrap_or_default();
        Content { addressee, ..first }
    }

    async fn quoting(&self, id: &str) -> Result<Content, Failure> {
        let found = self.api.messages(id).await?;
        let (Some(message), Some(said)) = (found.first(), self.transcript(&found)) else {
            return Ok(Content::default());
        };
        let addressee = match message["sender"]["sender_type"].text() {
            "app" if message["sender"]["id"].text() == self.api.app_id => Addressee::ThisBot,
            "app" => Addressee::OtherBot,
            _ => Addressee::Anyone,
        };
        let quote = Some(Quote { speaker: self.speaker(message), text: said.text });
        Ok(Content { addressee, quote, quoted_attachments: said.attachments, ..Content::default() })
    }

    fn transcript(&self, found: &[Value]) -> Option<Content> {
        let (first, forwarded) = found.split_first()?;
        let mut whole = content::read_fetched(first).filter(|_| first["deleted"] != true)?;
        for (message, said) in forwarded.iter().filter_map(|message| Some((message, content::read_fetched(message)?))) {
            whole.text += &format!("\n{}: {}", self.speaker(message), said.text);
            // Feishu lets nobody fetch these.
            whole.text.extend(said.attachments.iter().map(|item| format!("[{}]", item.kind.name())));
        }
        Some(whole)
    }

    fn speaker(&self, message: &Value) -> String {
        let (id, name) = (message["sender"]["id"].text(), &message["sender"]["sender_name"]);
        filled(name).or_else(|| self.known.name(id)).unwrap_or_else(|| id.into())
    }
}
