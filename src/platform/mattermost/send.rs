//! Posting, editing, typing and files.

use async_trait::async_trait;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::Mattermost;
use super::api::judged;
use super::markup::Quiet;
use crate::message::{MessageId, Recipient, RemoteFile, RichText, SendKey, ThreadId};
use crate::platform::kit::markup::Dialect;
use crate::platform::kit::web::{PATIENCE_FOR_FILES, required};
use crate::platform::{DownloadError, Editor, Files, Revision, SendError, Typist, Upload};

/// With it the server fetches no link for a preview.
pub fn no_previews() -> Value {
    json!({"unsafe_links": "true"})
}

pub fn root_of(to: &Recipient) -> &str {
    to.thread.as_ref().map_or("", ThreadId::as_str)
}

impl Mattermost {
    /// `post` holds whatever goes with the text.
    pub(super) async fn post(
        &self,
        to: &Recipient,
        text: &RichText,
        mut post: Value,
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        post["channel_id"] = self.team.channel_of(to).await?.into();
        post["root_id"] = root_of(to).into();
        post["message"] = Quiet.write(text).into();
        post["pending_post_id"] = format!("talaria:{key}").into();
        if post["props"].is_null() {
            post["props"] = no_previews();
        }
        let create = |post: &Value| self.api.web.send(self.api.request(Method::POST, &["posts"]).json(post));
        let mut answer = create(&post).await?;
        if answer.status.is_client_error()
            && answer.json::<Value>().is_ok_and(|error| error["id"] == "api.post.create_post.root_id.app_error")
        {
            post["root_id"] = "".into();
            answer = create(&post).await?;
        }
        Ok(MessageId::new(required(&judged(&answer)?["id"])?))
    }

    pub(super) async fn patch(&self, message: &MessageId, changes: Value) -> Result<(), SendError> {
        Ok(self.api.call(Method::PUT, &["posts", message.as_str(), "patch"], &changes).await.map(drop)?)
    }
}

#[async_trait]
impl Editor for Mattermost {
    async fn draft(&self, to: &Recipient, text: &RichText) -> Result<MessageId, SendError> {
        self.post(to, text, json!({}), SendKey::random()).await
    }

    async fn edit(&self, _: &Recipient, message: &MessageId, text: &RichText, _: Revision) -> Result<(), SendError> {
        self.patch(message, json!({"message": Quiet.write(text)})).await
    }
}

#[async_trait]
impl Typist for Mattermost {
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        let place = json!({"channel_id": self.team.channel_of(to).await?, "parent_id": root_of(to)});
        Ok(self.api.call(Method::POST, &["users", "me", "typing"], &place).await.map(drop)?)
    }
}

#[async_trait]
impl Files for Mattermost {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        self.api.web.download(self.api.request(Method::GET, &["files", &file.id]), limit).await
    }

    async fn upload(&self, to: &Recipient, Upload { name, content, key, .. }: Upload) -> Result<(), SendError> {
        let (channel, length) = (self.team.channel_of(to).await?, content.len() as u64);
        let file = Part::stream_with_length(content, length).file_name(name);
        let form = Form::new().text("channel_id", channel).part("files", file);
        let request = self.api.request(Method::POST, &["files"]).timeout(PATIENCE_FOR_FILES).multipart(form);
        let id = required(&self.api.send(request).await?["file_infos"][0]["id"])?;
        self.post(to, &RichText::default(), json!({"file_ids": [id]}), key).await.map(drop)
    }
}
