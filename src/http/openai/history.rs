//! Splits a request's messages into the client's instructions, the past, and what is new.

use ring::digest::{Context, SHA256};

use super::wire::{ChatContent, ChatMessage, ChatRole, Part};
use crate::http::ApiError;
use crate::http::conversations::decoded;
use crate::message::{Event, InboxId, Reply, Said, UserId};
use crate::platform::web;
use crate::store::WebFile;

const MOST_MESSAGES: usize = 5000;

pub struct History {
    /// They stay out of the digests, since clients put the date and search results in them.
    pub instructions: String,
    /// Each with the digest of all up to it.
    pub past: Vec<(String, Event)>,
    pub text: String,
    pub files: Vec<WebFile>,
    /// Of the past and the new message.
    pub digest: Digest,
}

#[derive(Clone)]
pub struct Digest(Context);

/// A message's text, and its files as names and URLs.
struct Contents {
    text: String,
    files: Vec<(Option<String>, String)>,
}

impl Digest {
    pub fn of(text: &str) -> Self {
        let mut digest = Self(Context::new(&SHA256));
        digest.add("", text);
        digest
    }

    /// Clients trim what they keep, and some drop an empty answer.
    pub fn add(&mut self, kind: &str, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.0.update(format!("{kind} {} ", text.len()).as_bytes());
            self.0.update(text.as_bytes());
        }
    }

    pub fn add_answer(&mut self, text: &str) {
        self.add("assistant", text);
    }

    fn add_question(&mut self, Contents { text, files }: &Contents) {
        self.add("user", text);
        files.iter().for_each(|(_, url)| self.add("file", url));
    }

    pub fn hex(&self) -> String {
        hex::encode(self.0.clone().finish())
    }
}

impl History {
    pub fn of(holder: &UserId, messages: Vec<ChatMessage>) -> Result<Self, ApiError> {
        if messages.len() > MOST_MESSAGES {
            return Err(ApiError::bad_request(format!("send at most {MOST_MESSAGES} messages")));
        }
        let (instructions, mut talk): (Vec<_>, Vec<_>) = messages
            .into_iter()
            .map(|message| (message.role, Contents::of(message.content)))
            .partition(|(role, _)| matches!(role, ChatRole::System | ChatRole::Developer));
        let Some((ChatRole::User, new)) = talk.pop() else {
            return Err(ApiError::bad_request("the last of `messages` must be the user's"));
        };
        let (mut digest, mut past) = (Digest::of(holder.as_str()), Vec::new());
        for (role, contents) in talk {
            let event = match role {
                ChatRole::User => {
                    digest.add_question(&contents);
                    contents.said()
                }
                ChatRole::Assistant if !contents.text.trim().is_empty() => {
                    if past.is_empty() {
                        // Some providers refuse a history that the model opens.
                        past.push((String::new(), Event::Note("The conversation begins.".into())));
                    }
                    digest.add_answer(&contents.text);
                    Event::Replied(Reply { text: contents.text, ..Reply::default() })
                }
                _ => continue,
            };
            past.push((digest.hex(), event));
        }
        digest.add_question(&new);
        let instructions: Vec<_> = instructions.iter().map(|(_, contents)| contents.text.trim()).collect();
        let files = new.files.into_iter().map(|(name, url)| file(name, &url)).collect::<Result<_, _>>()?;
        Ok(Self { instructions: instructions.join("\n\n"), past, text: new.text, files, digest })
    }
}

impl Contents {
    fn of(content: Option<ChatContent>) -> Self {
        let parts = match content {
            Some(ChatContent::Text(text)) => vec![Part::Text { text }],
            Some(ChatContent::Parts(parts)) => parts,
            None => Vec::new(),
        };
        let (mut texts, mut files) = (Vec::new(), Vec::new());
        for part in parts {
            match part {
                Part::Text { text } => texts.push(text),
                Part::ImageUrl { image_url } => files.push((None, image_url.url)),
                Part::File { file } => files.push((file.filename, file.file_data)),
            }
        }
        Self { text: texts.join("\n"), files }
    }

    /// Only the `media` stage opens files, so those of a past that talaria has not seen are left out.
    fn said(self) -> Event {
        let lost = if self.files.is_empty() { "" } else { "\n[Attached files are left out.]" };
        Event::Said(Said {
            message: InboxId(0),
            local_time: "earlier".into(),
            speaker: None,
            quote: None,
            text: self.text + lost,
            images: Vec::new(),
            notes: Vec::new(),
        })
    }
}

fn file(name: Option<String>, url: &str) -> Result<WebFile, ApiError> {
    let inline = url.strip_prefix("data:").and_then(|rest| rest.split_once(";base64,"));
    let (media_type, data) = inline
        .ok_or_else(|| ApiError::bad_request("talaria fetches no attachments; send it as a Base64 `data:` URL"))?;
    let media_type = media_type.split(';').next().unwrap_or_default();
    let name = name.unwrap_or_else(|| media_type.replace('/', "."));
    Ok(web::file(&name, Some(media_type.into()), decoded(data)?))
}
