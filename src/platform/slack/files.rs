//! Downloads, and uploads in their three steps.

use async_trait::async_trait;
use reqwest::Method;
use secrecy::ExposeSecret;
use serde_json::json;

use super::Slack;
use super::api::ADD_SCOPES;
use crate::message::{Problem, Recipient, RemoteFile};
use crate::platform::kit::web::{PATIENCE_FOR_FILES, required};
use crate::platform::{DownloadError, Files, SendError, Upload};

const FILE_HOSTS: &[&str] = &["files.slack.com"];

#[async_trait]
impl Files for Slack {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let request = self.api.web.request_at(Method::GET, &file.id, FILE_HOSTS)?;
        let content = self.api.web.download(request.bearer_auth(self.api.bot_token.expose_secret()), limit).await?;
        let is_page = content.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"<!doctype html"));
        if is_page && file.size != Some(content.len() as u64) {
            let cause = "Slack gave its sign-in page for the file, as it does without the scope files:read";
            return Err(DownloadError::Permanent(Problem::new(cause, ADD_SCOPES)));
        }
        Ok(content)
    }

    async fn upload(&self, to: &Recipient, Upload { name, content, .. }: Upload) -> Result<(), SendError> {
        let (channel, length) = (self.team.channel_of(to).await?, content.len().to_string());
        let place = self.api.call("files.getUploadURLExternal", &[("filename", &name), ("length", &length)]).await?;
        let request = self.api.web.request_at(Method::POST, &required(&place["upload_url"])?, FILE_HOSTS)?;
        let answer = self.api.web.send(request.timeout(PATIENCE_FOR_FILES).body(content)).await?;
        if !answer.status.is_success() {
            return Err(answer.fault("lower media.max_upload_mb").into());
        }
        let files = json!([{"id": place["file_id"], "title": name}]).to_string();
        let share = [("files", files.as_str()), ("channel_id", &channel)];
        Ok(self.call_in_thread(to, "files.completeUploadExternal", &share).await.map(drop)?)
    }
}
