//! Files, which come and go through the bot's own homeserver.

use async_trait::async_trait;
use reqwest::Method;
use reqwest::header::CONTENT_TYPE;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::Matrix;
use crate::message::{Attachment, AttachmentKind, Presentation, Problem, Recipient, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::kit::web::PATIENCE_FOR_FILES;
use crate::platform::{DownloadError, Files, SendError, Upload};

const VOICE: &str = "org.matrix.msc3245.voice";

pub fn attachment(content: &Value) -> Option<Attachment> {
    let (kind, detail) = match content["msgtype"].text() {
        "m.image" => (AttachmentKind::Photo, ""),
        "m.audio" if content.get(VOICE).is_some() => (AttachmentKind::Voice, ""),
        "m.audio" => (AttachmentKind::Audio, ""),
        "m.video" => (AttachmentKind::Video, ""),
        "m.file" => (AttachmentKind::File, ""),
        "m.location" => (AttachmentKind::Location, content["geo_uri"].text().trim_start_matches("geo:")),
        "" if content.get("url").is_some() => (AttachmentKind::Sticker, content["body"].text()),
        _ => return None,
    };
    let file = content["url"].filled().map(|url| {
        let name = content["filename"].filled().or(content["body"].filled());
        RemoteFile::new(url, name, content["info"]["mimetype"].text(), content["info"]["size"].as_u64())
    });
    Some(Attachment { kind, detail: detail.into(), file })
}

#[async_trait]
impl Files for Matrix {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let Some((server, id)) = file.id.strip_prefix("mxc://").and_then(|address| address.split_once('/')) else {
            return Err(DownloadError::Permanent(Problem::new("its address is not a Matrix one", "send it again")));
        };
        let request = self.api.web.request(Method::GET, &["_matrix", "client", "v1", "media", "download", server, id]);
        self.api.web.download(request.bearer_auth(self.api.token().await?.expose_secret()), limit).await
    }

    async fn upload(&self, to: &Recipient, Upload { name, content, shown_as, key }: Upload) -> Result<(), SendError> {
        let media_type = mime_guess::from_path(&name).first_or_octet_stream().to_string();
        let request = || {
            let request = self.api.web.request(Method::POST, &["_matrix", "media", "v3", "upload"]);
            let request = request.query(&[("filename", &name)]).header(CONTENT_TYPE, &media_type);
            request.timeout(PATIENCE_FOR_FILES).body(content.clone())
        };
        let stored = self.api.call(request).await?;
        let mut message = json!({
            "msgtype": "m.file", "body": name, "filename": name, "url": stored["content_uri"], "m.mentions": {},
            "info": {"mimetype": media_type, "size": content.len()},
        });
        match shown_as {
            Presentation::Document => {}
            Presentation::Picture => message["msgtype"] = "m.image".into(),
            Presentation::Voice => (message["msgtype"], message[VOICE]) = ("m.audio".into(), json!({})),
        }
        Ok(self.post(to, message, key).await.map(drop)?)
    }
}
