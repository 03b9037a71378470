//! A principal as someone who writes in the chats of the `web` platform.

use axum::http::StatusCode;
use futures_util::future::BoxFuture;

use super::{ApiError, Principal};
use crate::message::*;
use crate::platform::{terminal, web};
use crate::store::{Decision, FeedEntry, KeyRole, Posted, WebChat, WebFile};

/// Of a request that may carry files.
pub const LARGEST_BODY: usize = 32 * 1024 * 1024;
const LONGEST_TEXT: usize = 1024 * 1024;
const MOST_FILES: usize = 10;

#[derive(Default)]
pub struct Post {
    /// Tells a repeat.
    pub key: Option<String>,
    pub text: String,
    /// What the model reads before the text, and the feed leaves out.
    pub preface: String,
    pub files: Vec<WebFile>,
}

/// Ends when the message would survive a power cut.
pub type Handing = BoxFuture<'static, Result<(), ApiError>>;

impl Post {
    pub fn command(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn check(&self, principal: &Principal) -> Result<(), ApiError> {
        let largest = principal.profile.config.settings.media.max_download();
        let fault = match self.files.iter().find(|file| file.about.size > largest) {
            _ if self.text.trim().is_empty() && self.files.is_empty() => {
                return Err(ApiError::bad_request("a message needs text or an attachment"));
            }
            _ if self.text.len() + self.preface.len() > LONGEST_TEXT => {
                "the text is over 1 MiB; attach it as a file".into()
            }
            _ if self.files.len() > MOST_FILES => format!("a message has at most {MOST_FILES} attachments"),
            Some(file) => format!("{} is over {} MB, which is media.max_download_mb", file.about.name, largest >> 20),
            None => return Ok(()),
        };
        Err(ApiError::new(StatusCode::PAYLOAD_TOO_LARGE, fault))
    }
}

impl Principal {
    pub fn sender(&self) -> Sender {
        match self.key.as_ref().filter(|key| key.role != KeyRole::Owner) {
            Some(key) => Sender {
                id: UserId::new(&key.name),
                name: key.name.clone(),
                kind: SenderKind::Person,
                ..Sender::default()
            },
            None => Sender { id: UserId::new(terminal::SENDER), kind: SenderKind::Local, ..Sender::default() },
        }
    }

    /// As the pipeline will see them.
    pub async fn caller(&self) -> Result<Caller, ApiError> {
        let nowhere = ChatId::default();
        let inbound = web::inbound(&nowhere, self.sender(), "", String::new(), &[]);
        let mut caller = self.profile.owners.caller(&inbound, &nowhere);
        if inbound.sender.kind != SenderKind::Local {
            caller.audience = Audience::person(&self.profile.store.first_account(&caller.person).await?);
        }
        Ok(caller)
    }

    /// Someone else's is as unknown as one that does not exist.
    pub async fn chat(&self, id: &str) -> Result<WebChat, ApiError> {
        let found = self.profile.store.web_chat(&self.sender().id, &ChatId::new(id)).await?;
        found.ok_or_else(|| ApiError::not_found("conversation"))
    }

    pub async fn questions_in(&self, chat: &ChatId) -> Result<Vec<Decision>, ApiError> {
        let mut open = self.profile.store.open_questions().await?;
        open.retain(|question| question.asked_in == Some(web::lane(chat)));
        Ok(open)
    }

    pub async fn post(&self, chat: &ChatId, post: Post) -> Result<FeedEntry, ApiError> {
        let (entry, handing) = self.begin_post(chat, post).await?;
        handing.await.map(|()| entry)
    }

    /// It runs to its end even if the client hangs up, or a message would be in the feed and never answered.
    pub async fn begin_post(&self, chat: &ChatId, post: Post) -> Result<(FeedEntry, Handing), ApiError> {
        post.check(self)?;
        let (profile, chat, sender) = (self.profile.clone(), chat.clone(), self.sender());
        let begun = tokio::spawn(async move {
            let Post { key, text, preface, files } = post;
            let key = key.unwrap_or_else(web::new_id);
            let names = |files: &[FeedFile]| Vec::from_iter(files.iter().map(|file| (file.name.clone(), file.size)));
            let attached = names(&Vec::from_iter(files.iter().map(|file| file.about.clone())));
            let (entry, is_open) = match profile.store.post_web_message(&chat, &key, &text, files).await? {
                Posted::New(entry) => (entry, true),
                Posted::Repeat(entry, is_open) => (entry, is_open),
                Posted::TooMany => {
                    return Err(ApiError::new(
                        StatusCode::TOO_MANY_REQUESTS,
                        "too many messages wait in this conversation",
                    ));
                }
            };
            let inbound = match &entry.event {
                FeedEvent::Message { text: first, files, .. } if *first == text && names(files) == attached => {
                    web::inbound(&chat, sender, &key, preface + &text, files)
                }
                _ => {
                    return Err(ApiError::new(
                        StatusCode::CONFLICT,
                        "that Idempotency-Key was used for another message",
                    ));
                }
            };
            let handing = tokio::spawn(async move {
                if is_open { profile.door.hand_in(&AccountId::new(web::NAME), inbound).await } else { Ok(()) }
            });
            Ok((entry, Box::pin(async { Ok(handing.await??) }) as Handing))
        });
        begun.await?
    }
}
