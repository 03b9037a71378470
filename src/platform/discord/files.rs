//! What a message carries, and files both ways.

use async_trait::async_trait;
use reqwest::Method;
use serde_json::{Value, json};

use super::Discord;
use crate::message::{Attachment, AttachmentKind, Recipient, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::{DownloadError, Files, SendError, Upload};

const DOMAINS: &[&str] = &["discordapp.com", "discordapp.net"];

pub fn attachments(message: &Value) -> impl Iterator<Item = Attachment> {
    let described = |kind, words: &Value| Some(Attachment { kind, detail: words.filled()?.into(), file: None });
    let stickers = message["sticker_items"]
        .items()
        .iter()
        .filter_map(move |item| described(AttachmentKind::Sticker, &item["name"]));
    let poll = described(AttachmentKind::Poll, &message["poll"]["question"]["text"]);
    message["attachments"].items().iter().filter_map(file).chain(stickers).chain(poll)
}

fn file(wire: &Value) -> Option<Attachment> {
    let media_type = wire["content_type"].as_str().and_then(|full| full.split(';').next()).unwrap_or_default();
    let kind = if wire["waveform"].is_string() { AttachmentKind::Voice } else { AttachmentKind::of(media_type) };
    let (id, name) = (wire["url"].filled()?.into(), wire["filename"].filled()?.into());
    let file = RemoteFile { id, name, media_type: media_type.into(), size: wire["size"].as_u64() };
    Some(Attachment { kind, detail: String::new(), file: Some(file) })
}

#[async_trait]
impl Files for Discord {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        self.api.web.download(self.api.web.request_at(Method::GET, &file.id, DOMAINS)?, limit).await
    }

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError> {
        let message = json!({"attachments": [{"id": 0, "filename": upload.name}], "allowed_mentions": {"parse": []}});
        self.create(to, message, upload.key, Some(&upload)).await.map(drop)
    }
}
