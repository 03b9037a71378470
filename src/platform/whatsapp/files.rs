//! Media, which has an id on Meta's servers in both directions.

use async_trait::async_trait;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::WhatsApp;
use super::send::window_closed;
use crate::message::{Attachment, AttachmentKind, Presentation, Problem, Recipient, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::kit::web::PATIENCE_FOR_FILES;
use crate::platform::{DownloadError, Files, SendError, Upload};

const DOMAINS: &[&str] = &["fbsbx.com", "facebook.com", "whatsapp.net"];

pub fn attachments(kind: &str, item: &Value) -> Vec<Attachment> {
    let described = |kind, parts: &[&Value]| {
        let detail = Vec::from_iter(parts.iter().filter_map(|part| part.filled())).join(", ");
        Attachment { kind, detail, file: None }
    };
    let kind = match kind {
        "image" => AttachmentKind::Photo,
        "sticker" => AttachmentKind::Sticker,
        "audio" if item["voice"] == true => AttachmentKind::Voice,
        "audio" => AttachmentKind::Audio,
        "video" => AttachmentKind::Video,
        "document" => AttachmentKind::File,
        "location" => {
            let place = format!("{}, {}", item["latitude"], item["longitude"]).into();
            return vec![described(AttachmentKind::Location, &[&place, &item["name"], &item["address"]])];
        }
        "contacts" => {
            let contact = |card: &Value| {
                described(AttachmentKind::Contact, &[&card["name"]["formatted_name"], &card["phones"][0]["phone"]])
            };
            return item.items().iter().map(contact).collect();
        }
        _ => return Vec::new(),
    };
    let file = RemoteFile::new(item["id"].text(), item["filename"].filled(), item["mime_type"].text(), None);
    vec![Attachment { kind, detail: String::new(), file: Some(file) }]
}

#[async_trait]
impl Files for WhatsApp {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let media = self.api.call(self.api.request(Method::GET, &[&file.id])).await?;
        let request = self.api.web.request_at(Method::GET, media["url"].text(), DOMAINS)?;
        self.api.web.download(self.api.signed(request), limit).await
    }

    async fn upload(&self, to: &Recipient, Upload { name, content, shown_as, key }: Upload) -> Result<(), SendError> {
        if !self.windows.is_open(to) {
            return Err(window_closed());
        }
        let guessed = mime_guess::from_path(&name).first_or_octet_stream();
        // Of all texts, only the plain one is a known type.
        let media_type = if guessed.type_() == "text" { "text/plain" } else { guessed.essence_str() };
        let (kind, megabytes, mut item) = match shown_as {
            Presentation::Picture if ["image/jpeg", "image/png"].contains(&media_type) => ("image", 5, json!({})),
            Presentation::Voice => ("audio", 16, json!({"voice": media_type == "audio/ogg"})),
            Presentation::Picture | Presentation::Document => ("document", 100, json!({"filename": name})),
        };
        let length = content.len() as u64;
        if length > megabytes * 1_000_000 {
            let cause = format!("WhatsApp takes no {kind} over {megabytes} MB");
            return Err(SendError::Permanent(Problem::new(cause, "send a smaller one")));
        }
        let file = Part::stream_with_length(content, length).file_name(name).mime_str(media_type);
        let file = file.map_err(|error| self.api.web.unreachable(error))?;
        let form =
            Form::new().text("messaging_product", "whatsapp").text("type", media_type.to_owned()).part("file", file);
        let request = self.api.request(Method::POST, &[&self.api.phone, "media"]).timeout(PATIENCE_FOR_FILES);
        item["id"] = self.api.call(request.multipart(form)).await?["id"].text().into();
        Ok(self.post(to, kind, item, key).await.map(drop)?)
    }
}
