//! Files both ways. One is uploaded in the parts that QQ asks for, and then sent as a message.

use async_trait::async_trait;
use md5::{Digest, Md5};
use reqwest::Method;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use serde_json::{Value, json};

use super::api::number;
use super::{KIND, Qq};
use crate::message::{Attachment, AttachmentKind, Presentation, Recipient, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::kit::web::{PATIENCE_FOR_FILES, required};
use crate::platform::{DownloadError, Fault, Files, SendError, Upload};

const DOMAINS: &[&str] = &["qq.com", "qq.com.cn", "qpic.cn", "ugcimg.cn", "myqcloud.com", "tencentcos.cn"];
/// What QQ means by a file's first 10 MB.
const HEAD: usize = 10_002_432;

pub fn attachment(wire: &Value) -> Option<Attachment> {
    let (given, name) = (wire["content_type"].as_str().unwrap_or_default(), wire["filename"].filled());
    // Voice is in SILK, which few programs read, and QQ offers it as WAV too.
    let (kind, url, name, media_type, size) = match wire["voice_wav_url"].filled() {
        Some(url) => (AttachmentKind::Voice, url, "voice.wav".to_owned(), "audio/wav", None),
        None => {
            let media_type = if given.contains('/') { given } else { "" };
            let made_up = || format!("file.{}", media_type.split_once('/').map_or("bin", |(_, subtype)| subtype));
            let kind = if given == "voice" { AttachmentKind::Voice } else { AttachmentKind::of(media_type) };
            (kind, wire["url"].filled()?, name.map_or_else(made_up, str::to_owned), media_type, number(&wire["size"]))
        }
    };
    let has_scheme = url.starts_with("https://") || url.starts_with("http://");
    let id = if has_scheme { url.into() } else { format!("https://{}", url.trim_start_matches('/')) };
    let file = RemoteFile { id, name, media_type: media_type.into(), size };
    Some(Attachment { kind, detail: String::new(), file: Some(file) })
}

fn md5(bytes: &[u8]) -> String {
    hex::encode(Md5::digest(bytes))
}

fn described(Upload { name, content, shown_as, .. }: &Upload) -> impl FnOnce() -> Value + use<> {
    let file_type = match shown_as {
        Presentation::Picture => 1,
        Presentation::Voice => 3,
        Presentation::Document => 4,
    };
    let (name, content) = (name.clone(), content.clone());
    move || {
        json!({
            "file_type": file_type, "file_name": name, "file_size": content.len(),
            "md5": md5(&content), "md5_10m": md5(content.get(..HEAD).unwrap_or(&content)),
            "sha1": hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, &content)),
        })
    }
}

#[async_trait]
impl Files for Qq {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let at = |address: &str| self.api.web.request_at(Method::GET, address, DOMAINS);
        // Some addresses come as plain HTTP.
        let request = at(&file.id).or_else(|_| at(&file.id.replacen("http://", "https://", 1)))?;
        self.api.web.download(request, limit).await
    }

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError> {
        let (api, outage) = (&self.api, |what| Fault::outage(KIND.title, what));
        let file =
            tokio::task::spawn_blocking(described(&upload)).await.map_err(|_| outage("the daemon is stopping"))?;
        let plan = api.post(to, "upload_prepare", &file).await?;
        let (id, mut parts, mut rest) =
            (required(&plan["upload_id"])?, Vec::from_iter(plan["parts"].items()), upload.content.clone());
        parts.sort_by_key(|part| number(&part["index"]));
        for part in parts {
            let size = [part, &plan].into_iter().find_map(|of| number(&of["block_size"]).filter(|size| *size > 0));
            let size = size.ok_or_else(|| outage("its plan for an upload has no sizes"))?;
            let bytes = rest.split_to(size.min(rest.len() as u64) as usize);
            let done =
                json!({"upload_id": id, "part_index": part["index"], "block_size": bytes.len(), "md5": md5(&bytes)});
            let put = api.web.request_at(Method::PUT, &required(&part["presigned_url"])?, DOMAINS)?;
            let answer = api.web.send(put.body(bytes).timeout(PATIENCE_FOR_FILES)).await?;
            if !answer.status.is_success() {
                return Err(answer.fault("ask for the file again").into());
            }
            api.post(to, "upload_part_finish", &done).await?;
        }
        let stored = api.post(to, "files", &json!({ "upload_id": id })).await?;
        let message = json!({"msg_type": 7, "media": {"file_info": required(&stored["file_info"])?}});
        self.deliver(to, message, upload.key).await?;
        Ok(())
    }
}
