//! Downloads and uploads. A file's address holds the token, so no error keeps one.

use std::time::Duration;

use async_trait::async_trait;
use futures_util::StreamExt;
use serde::Serialize;
use serde_json::{Value, json};
use teloxide::net::Download;
use teloxide::requests::{MultipartPayload, MultipartRequest, Payload};
use teloxide::types::InputFile;

use super::api::{Api, Failure, GetFile, PATIENCE, within};
use super::send::reply_parameters;
use crate::config::root_cause;
use crate::message::{Presentation, Problem, Recipient, RemoteFile};
use crate::platform::{DownloadError, Files, SendError, Upload};

/// The Bot API gives out nothing larger.
const LARGEST_DOWNLOAD: u64 = 20 << 20;
const PATIENCE_FOR_FILES: Duration = Duration::from_secs(300);

#[async_trait]
impl Files for Api {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let found = match self.call(GetFile(json!({"file_id": file.id})), PATIENCE).await {
            Err(failure) if failure.says("too big") => return Err(DownloadError::TooLarge(LARGEST_DOWNLOAD)),
            found => found?,
        };
        let mut chunks = self.bot().download_file_stream(found["file_path"].as_str().unwrap_or_default());
        let (mut content, deadline) = (Vec::new(), tokio::time::Instant::now() + PATIENCE_FOR_FILES);
        loop {
            let patience = PATIENCE.min(deadline.saturating_duration_since(tokio::time::Instant::now()));
            let Some(chunk) = within(patience, async { Ok(chunks.next().await) }).await? else { return Ok(content) };
            content.extend(chunk.map_err(|error| Failure::Unreachable(root_cause(&error.without_url())))?);
            if content.len() as u64 > limit {
                return Err(DownloadError::TooLarge(limit));
            }
        }
    }

    async fn upload(&self, to: &Recipient, Upload { name, content, shown_as, .. }: Upload) -> Result<(), SendError> {
        let is_playable = [".ogg", ".mp3", ".m4a"].iter().any(|extension| name.ends_with(extension));
        let file = InputFile::memory(content).file_name(name);
        let sent = match shown_as {
            Presentation::Picture => SendPhoto::send(self, to, file).await,
            Presentation::Voice if is_playable => SendVoice::send(self, to, file).await,
            Presentation::Voice | Presentation::Document => SendDocument::send(self, to, file).await,
        };
        match sent {
            // This comes from the web server in front of the Bot API, and not always as JSON.
            Err(Failure::Said(said) | Failure::Unreachable(said)) if said.contains("Too Large") => Err(
                SendError::Permanent(Problem::new("Telegram finds the file too large", "lower media.max_upload_mb")),
            ),
            sent => sent.map_err(|failure| match failure.into() {
                SendError::Markup(problem) => SendError::Permanent(problem),
                error => error,
            }),
        }
    }
}

impl From<Failure> for DownloadError {
    fn from(failure: Failure) -> Self {
        if failure.is_refusal() { Self::Permanent(failure.problem()) } else { Self::Passing(failure.problem()) }
    }
}

/// teloxide's own payloads would parse the sent message, and take one that they do not know for a failure.
macro_rules! uploads {
    ($($name:ident: $field:ident),*) => {$(
        #[derive(Serialize)]
        struct $name {
            chat_id: String,
            #[serde(skip_serializing_if = "Option::is_none")]
            message_thread_id: Option<String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            reply_parameters: Option<String>,
            $field: InputFile,
        }

        impl $name {
            async fn send(api: &Api, to: &Recipient, $field: InputFile) -> Result<(), Failure> {
                let payload = Self {
                    chat_id: to.chat.id.to_string(),
                    message_thread_id: to.thread.as_ref().map(ToString::to_string),
                    reply_parameters: reply_parameters(to).as_ref().map(Value::to_string),
                    $field,
                };
                within(PATIENCE_FOR_FILES, MultipartRequest::new(api.bot().clone(), payload).into_future()).await.map(drop)
            }
        }

        impl Payload for $name {
            type Output = Value;
            const NAME: &'static str = stringify!($name);
        }

        impl MultipartPayload for $name {
            fn copy_files(&self, into: &mut dyn FnMut(InputFile)) {
                into(self.$field.clone());
            }

            fn move_files(&mut self, into: &mut dyn FnMut(InputFile)) {
                self.copy_files(into);
            }
        }
    )*};
}

uploads!(SendPhoto: photo, SendVoice: voice, SendDocument: document);
