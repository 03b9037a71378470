//! Files, which go within the calls as Base64, so that signal-cli needs no folder in common with talaria.

use async_trait::async_trait;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::rpc::{self, Rpc};
use super::send::addressed;
use crate::message::{Attachment, AttachmentKind, Problem, Recipient, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::{DownloadError, Files, SendError, Upload};

const LARGEST_FILE: usize = 100 << 20;
/// For what an answer holds beside the file.
const ENVELOPE_BYTES: u64 = 1024;

pub fn attachments(data: &Value) -> Vec<Attachment> {
    let file = |item: &Value| {
        // The rest of a long text.
        let media_type = item["contentType"].text().replace("text/x-signal-plain", "text/plain");
        let kind = match AttachmentKind::of(&media_type) {
            AttachmentKind::Audio if item["isVoiceNote"] == true || item["filename"].is_null() => AttachmentKind::Voice,
            kind => kind,
        };
        let file = RemoteFile::new(item["id"].text(), item["filename"].filled(), &media_type, item["size"].as_u64());
        Attachment { kind, detail: item["caption"].text().into(), file: Some(file) }
    };
    let bare = |kind, detail: &str| Attachment { kind, detail: detail.into(), file: None };
    let contact = |contact: &Value| {
        let parts = [&contact["name"]["given"], &contact["name"]["family"], &contact["phone"][0]["value"]];
        bare(AttachmentKind::Contact, &Vec::from_iter(parts.into_iter().filter_map(Loose::filled)).join(" "))
    };
    let files = data["attachments"].items().iter().map(file).chain(data["contacts"].items().iter().map(contact));
    let sticker = data["sticker"].is_object().then(|| bare(AttachmentKind::Sticker, ""));
    let poll = data["pollCreate"]["question"].filled().map(|question| bare(AttachmentKind::Poll, question));
    files.chain(sticker).chain(poll).collect()
}

#[async_trait]
impl Files for Rpc {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let request = self.request("getAttachment", serde_json::json!({"id": file.id}));
        let answer =
            match self.web.download(request, (limit / 3).saturating_mul(4).saturating_add(ENVELOPE_BYTES)).await {
                Err(DownloadError::TooLarge(_)) => return Err(DownloadError::TooLarge(limit)),
                answer => serde_json::from_slice(&answer?).unwrap_or_default(),
            };
        let gone = |cause| DownloadError::Permanent(Problem::new(cause, "run signal-cli without --ignore-attachments"));
        let stored = rpc::result(answer).map_err(|fault| gone(fault.into_problem().cause))?;
        let content = BASE64_STANDARD.decode(stored["data"].text()).map_err(|error| gone(error.to_string()))?;
        if content.len() as u64 > limit { Err(DownloadError::TooLarge(limit)) } else { Ok(content) }
    }

    async fn upload(&self, to: &Recipient, Upload { name, content, .. }: Upload) -> Result<(), SendError> {
        if content.len() > LARGEST_FILE {
            return Err(SendError::Permanent(Problem::new("Signal takes no file over 100 MB", "send a smaller one")));
        }
        let (mut message, media_type) = (addressed(to), mime_guess::from_path(&name).first_or_octet_stream());
        let address = format!("data:{media_type};filename={name};base64,{}", BASE64_STANDARD.encode(content));
        message["attachments"] = vec![address].into();
        Ok(self.send(message).await.map(drop)?)
    }
}
