//! Files both ways. A file's id is the robot's code and the download code, which is of no use without the app's token.

use std::sync::Arc;

use async_trait::async_trait;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::json;

use super::DingTalk;
use super::api::read_old;
use super::send::check_reachable;
use crate::message::{Presentation, Problem, Recipient, RemoteFile};
use crate::platform::kit::Loose;
use crate::platform::kit::web::PATIENCE_FOR_FILES;
use crate::platform::{DownloadError, Files, SendError, Upload};

const LARGEST_FILE: usize = 20 << 20;
const FILE_HOSTS: &[&str] = &["dingtalk.com", "aliyuncs.com", "alicdn.com"];

#[async_trait]
impl Files for DingTalk {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let (robot, code) = file.id.split_once(' ').unwrap_or_default();
        let body = json!({"robotCode": robot, "downloadCode": code});
        let found = self.api.call(Method::POST, &["robot", "messageFiles", "download"], &body).await?;
        let (address, web) = (found["downloadUrl"].text(), &self.api.web);
        // DingTalk may name its store by plain HTTP, though that also serves HTTPS.
        let secure = || web.request_at(Method::GET, &address.replacen("http://", "https://", 1), FILE_HOSTS);
        let request = web.request_at(Method::GET, address, FILE_HOSTS).or_else(|_| secure())?;
        web.download(request, limit).await
    }

    /// The reply webhook carries no files.
    async fn upload(&self, to: &Recipient, Upload { name, content, shown_as, .. }: Upload) -> Result<(), SendError> {
        check_reachable(to).map_err(SendError::Permanent)?;
        if content.is_empty() || content.len() > LARGEST_FILE {
            let cause = format!("DingTalk takes files of 1 byte to 20 MB, and {name} has {} bytes", content.len());
            return Err(SendError::Permanent(Problem::new(cause, "send it in pieces, or a link to it")));
        }
        let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_lowercase()).unwrap_or_default();
        let is_picture =
            shown_as == Presentation::Picture && ["jpg", "jpeg", "png", "gif"].contains(&extension.as_str());
        let (kind, web) = (if is_picture { "image" } else { "file" }, &self.api.old_web);
        let attempt = |token: Arc<String>| {
            let part = Part::stream_with_length(content.clone(), content.len() as u64).file_name(name.clone());
            let request = web.request(Method::POST, &["media", "upload"]).query(&[("access_token", token.as_str())]);
            let request = request.multipart(Form::new().text("type", kind).part("media", part));
            async move { read_old(&web.send(request.timeout(PATIENCE_FOR_FILES)).await?) }
        };
        let stored = self.api.token.using(|| self.api.fetch_token(), attempt).await?;
        let (template, fields) = match is_picture {
            true => ("sampleImageMsg", json!({"photoURL": stored["media_id"]})),
            false => ("sampleFile", json!({"mediaId": stored["media_id"], "fileName": name, "fileType": extension})),
        };
        Ok(self.send_unasked(to, template, fields).await?)
    }
}
