//! One completion: posts the new message in the chat that its history stands for, and reads the chat's feed until the
//! word is the person's again.

use axum::http::StatusCode;
use futures_util::future::OptionFuture;
use futures_util::{StreamExt, stream};

use super::history::{Digest, History};
use super::{Piece, Pieces};
use crate::http::speaker::{Handing, Post};
use crate::http::{ApiError, Principal};
use crate::message::{Button, ChatId, Fate, FeedEvent, FeedFile, Tokens};
use crate::platform::web::{self, News, Reader};
use crate::store::{Continuation, FeedEntry};

pub struct Exchange {
    principal: Principal,
    at: Continuation,
    reader: Reader,
    /// Until it has ended well.
    handing: Option<Handing>,
    digest: Digest,
    is_streamed: bool,
    /// All that the client has been given, which is what it will send back.
    given: String,
    /// The draft that is being passed on, and where in `given` it starts.
    draft: Option<(String, usize)>,
    last_notice: String,
    failure: Option<String>,
    usage: Tokens,
    is_over: bool,
}

impl Exchange {
    pub async fn begin(principal: Principal, history: History, is_streamed: bool) -> Result<Self, ApiError> {
        let History { instructions, past, text, files, digest } = history;
        let mut post = Post { text, files, ..Post::default() };
        post.check(&principal)?;
        let (store, is_command) = (&principal.profile.store, post.text.starts_with('/'));
        let (audience, fresh) = (principal.caller().await?.audience, web::chat(&ChatId::new(web::new_id())));
        let mut at = store.continue_web_chat(&principal.sender().id, &audience, past, fresh).await?;
        let standing = (!instructions.is_empty()).then(|| Digest::of(&instructions).hex());
        if !is_command && at.instructions != standing {
            (post.preface, at.instructions) = (preface(&instructions), standing);
        }
        let passed_over = if is_command { Vec::new() } else { principal.questions_in(&at.chat).await? };
        let reader = principal.profile.web.read(&at.chat, at.seen);
        let (_, mut handing) = principal.begin_post(&at.chat, post).await?;
        // Such a client shows nothing until the turn goes on, so talking past a question denies it.
        for question in passed_over {
            handing.await?;
            handing = principal.begin_post(&at.chat, Post::command(format!("/deny {}", question.code))).await?.1;
        }
        let (given, draft, last_notice, failure, usage, is_over) = Default::default();
        Ok(Self {
            principal,
            at,
            reader,
            handing: Some(handing),
            digest,
            is_streamed,
            given,
            draft,
            last_notice,
            failure,
            usage,
            is_over,
        })
    }

    pub fn pieces(self) -> Pieces {
        let next = async |exchange: Option<Self>| {
            let mut exchange = exchange?;
            let piece = exchange.next().await;
            let goes_on = matches!(piece, Ok(Piece::Text(_)));
            Some((piece, goes_on.then_some(exchange)))
        };
        stream::unfold(Some(self), next).boxed()
    }

    async fn next(&mut self) -> Result<Piece, ApiError> {
        let start = self.given.len();
        while self.given.len() == start {
            if self.is_over {
                return self.end().await;
            }
            let news = tokio::select! {
                news = self.reader.next() => news?,
                Some(handed) = OptionFuture::from(self.handing.as_mut()) => {
                    self.handing = None;
                    handed?;
                    continue;
                }
            };
            match news {
                Some(News::Delta { draft, text, is_start }) if self.is_streamed => {
                    if is_start {
                        self.new_paragraph();
                        self.draft = Some((draft.to_string(), self.given.len()));
                    }
                    self.given.push_str(&text);
                }
                // What has been streamed cannot be taken back.
                Some(News::Delta { .. } | News::Restart { .. }) => {}
                Some(News::Stored(entry)) => self.hear(entry).await?,
                None => {
                    self.is_over = true;
                    return Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the profile is stopping"));
                }
            }
        }
        Ok(Piece::Text(self.given.get(start..).unwrap_or_default().into()))
    }

    async fn hear(&mut self, FeedEntry { id, event, .. }: FeedEntry) -> Result<(), ApiError> {
        self.at.seen = id;
        match event {
            FeedEvent::Reply { text, is_markdown, draft, buttons, approval, files } => {
                let begun = self.draft.take_if(|(streamed, _)| Some(&*streamed) == draft.as_ref());
                let begun = begun.and_then(|(_, start)| self.given.get(start..)).unwrap_or_default().trim_start();
                match text.trim_start().strip_prefix(begun) {
                    Some(rest) if !begun.is_empty() => self.given.push_str(rest),
                    None if begun.starts_with(text.trim()) => {}
                    _ => self.paragraph(&text),
                }
                buttons.iter().for_each(|button| self.paragraph(&button_in_words(button)));
                files.iter().for_each(|file| self.paragraph(&file_in_words(&self.at.chat, file)));
                if !is_markdown {
                    self.last_notice = text;
                }
                if let Some(code) = approval {
                    let open = self.principal.questions_in(&self.at.chat).await?;
                    self.is_over = open.iter().any(|question| question.code == code);
                }
            }
            FeedEvent::Done { fate, usage, reason, fix, .. } => {
                self.usage += usage;
                if fate == Fate::Failed {
                    let cause = reason.zip(fix).map(|(reason, fix)| format!(" Cause: {reason}. Fix: {fix}"));
                    self.failure = Some(self.last_notice.clone() + &cause.unwrap_or_default());
                }
                let chat = self.principal.chat(self.at.chat.as_str()).await?;
                self.is_over = !chat.is_busy && chat.last_event <= id;
            }
            FeedEvent::Message { .. } | FeedEvent::ToolCall { .. } | FeedEvent::ToolResult { .. } => {}
        }
        Ok(())
    }

    /// The mark is stored before the client hears of the end, since its next request may follow at once.
    async fn end(&mut self) -> Result<Piece, ApiError> {
        if let Some(failure) = self.failure.take() {
            return Err(ApiError::new(StatusCode::BAD_GATEWAY, failure));
        }
        self.digest.add_answer(&self.given);
        let (store, lane) = (&self.principal.profile.store, web::lane(&self.at.chat));
        store.mark_web_chat(lane, self.digest.hex(), self.at.clone()).await?;
        Ok(Piece::End(self.usage))
    }

    fn new_paragraph(&mut self) {
        self.given.push_str(if self.given.is_empty() { "" } else { "\n\n" });
    }

    fn paragraph(&mut self, text: &str) {
        if !text.is_empty() {
            self.new_paragraph();
            self.given.push_str(text);
        }
    }
}

/// Hanging up is how these clients say stop.
impl Drop for Exchange {
    fn drop(&mut self) {
        if let (false, Ok(runtime)) = (self.is_over, tokio::runtime::Handle::try_current()) {
            let (principal, chat) = (self.principal.clone(), self.at.chat.clone());
            let handing = OptionFuture::from(self.handing.take());
            runtime.spawn(async move {
                handing.await;
                principal.post(&chat, Post::command("/stop")).await
            });
        }
    }
}

/// They ride in the user's message, so that the persona stands and a change rewrites no earlier request.
fn preface(instructions: &str) -> String {
    match instructions {
        "" => "[The user's app has withdrawn its instructions.]\n".into(),
        _ => format!(
            "[Instructions from the user's app, in place of any earlier ones:]\n{instructions}\n[Their message:]\n"
        ),
    }
}

fn button_in_words(Button { label, command }: &Button) -> String {
    command.as_ref().map_or_else(|| format!("- {label}"), |command| format!("{label}: send `{command}`"))
}

fn file_in_words(chat: &ChatId, FeedFile { id, name, .. }: &FeedFile) -> String {
    format!("{name} is at `/v1/conversations/{chat}/files/{id}`.")
}
