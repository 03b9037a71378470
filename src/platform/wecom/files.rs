//! Files: fetched encrypted, each with a key of its own, and sent in chunks over the socket.

use std::ops::RangeInclusive;

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD, Engine};
use md5::{Digest, Md5};
use percent_encoding::percent_decode_str;
use reqwest::Method;
use reqwest::header::{CONTENT_DISPOSITION, HeaderMap};
use serde_json::{Value, json};

use super::WeCom;
use crate::message::{Presentation, Problem, Recipient, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::kit::cipher::{self, LONGEST_PADDING};
use crate::platform::{DownloadError, Fault, Files, SendError, Upload};

const DOMAINS: &[&str] = &["myqcloud.com", "qq.com", "qpic.cn"];
const CHUNK: usize = 512 << 10;
const FILE_SIZES: RangeInclusive<usize> = 5..=20 << 20;
const LARGEST_PICTURE: usize = 10 << 20;
const LARGEST_VOICE: usize = 2 << 20;

/// Its id is its key, a space and its address. Both are of use for five minutes.
pub fn remote(item: &Value, name: &str) -> Option<RemoteFile> {
    let id = format!("{} {}", item["aeskey"].text(), item["url"].as_str()?);
    Some(RemoteFile { id, name: name.into(), media_type: String::new(), size: None })
}

#[async_trait]
impl Files for WeCom {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        Ok(self.download_named(file, limit).await?.0)
    }

    async fn download_named(&self, file: &RemoteFile, limit: u64) -> Result<(Vec<u8>, Option<String>), DownloadError> {
        let (key, address) = file.id.split_once(' ').unwrap_or_default();
        let request = self.web.request_at(Method::GET, address, DOMAINS)?;
        let (sealed, headers) =
            match self.web.download_with_headers(request, limit.saturating_add(LONGEST_PADDING.into())).await {
                Err(DownloadError::TooLarge(_)) => return Err(DownloadError::TooLarge(limit)),
                fetched => fetched?,
            };
        let content = if key.is_empty() { Some(sealed) } else { decrypted(key, sealed) };
        match content {
            None => Err(DownloadError::Permanent(Problem::new("WeCom's key does not open it", "send it again"))),
            Some(content) if content.len() as u64 > limit => Err(DownloadError::TooLarge(limit)),
            Some(content) => Ok((content, name_in(&headers))),
        }
    }

    async fn upload(&self, to: &Recipient, upload: Upload) -> Result<(), SendError> {
        let size = upload.content.len();
        if !FILE_SIZES.contains(&size) {
            let problem = Problem::new("WeCom takes files of 5 bytes to 20 MB", "send it as text, or in parts");
            return Err(SendError::Permanent(problem));
        }
        let kind = match upload.shown_as {
            Presentation::Picture if size <= LARGEST_PICTURE => "image",
            Presentation::Voice if size <= LARGEST_VOICE && upload.content.starts_with(b"#!AMR") => "voice",
            Presentation::Document | Presentation::Picture | Presentation::Voice => "file",
        };
        let media = json!({"media_id": self.store(kind, &upload).await?});
        match self.reply(to, json!({"msgtype": kind, kind: media})).await {
            Err(Fault::Refused(_)) => self.push(to, kind, media).await,
            replied => Ok(replied?),
        }
    }
}

impl WeCom {
    /// Returns its media id.
    async fn store(&self, kind: &str, Upload { name, content, .. }: &Upload) -> Result<Value, Fault> {
        let (md5, chunks) = (hex::encode(Md5::digest(content)), content.len().div_ceil(CHUNK));
        let plan =
            json!({"type": kind, "filename": name, "total_size": content.len(), "total_chunks": chunks, "md5": md5});
        let id = self.calls.call("aibot_upload_media_init", plan).await?["upload_id"].clone();
        for (index, chunk) in content.chunks(CHUNK).enumerate() {
            let chunk = json!({"upload_id": id, "chunk_index": index, "base64_data": BASE64_STANDARD.encode(chunk)});
            self.calls.call("aibot_upload_media_chunk", chunk).await?;
        }
        Ok(self.calls.call("aibot_upload_media_finish", json!({ "upload_id": id })).await?["media_id"].clone())
    }
}

/// WeCom's keys come with or without padding, and their last character may carry stray bits.
fn decrypted(key: &str, sealed: Vec<u8>) -> Option<Vec<u8>> {
    let key = BASE64_STANDARD_NO_PAD.decode(format!("{}A", key.trim_end_matches('='))).ok()?;
    cipher::decrypt(key.get(..32)?, key.get(..16)?, sealed)
}

fn name_in(headers: &HeaderMap) -> Option<String> {
    let header = String::from_utf8_lossy(headers.get(CONTENT_DISPOSITION)?.as_bytes());
    let value = |name: &str| header.split(';').find_map(|part| part.trim().strip_prefix(name));
    let name = value("filename*=").and_then(|value| value.splitn(3, '\'').nth(2)).or(value("filename="))?;
    Some(percent_decode_str(name.trim_matches('"')).decode_utf8_lossy().into_owned()).filter(|name| !name.is_empty())
}
