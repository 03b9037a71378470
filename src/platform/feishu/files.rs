//! Files both ways. A file's id is its message's id, its type and its key.

use async_trait::async_trait;
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde_json::json;

use super::Feishu;
use crate::message::{Presentation, Problem, Recipient, RemoteFile};
use crate::platform::kit::web::PATIENCE_FOR_FILES;
use crate::platform::{DownloadError, Fault, Files, SendError, Upload};

const LARGEST_PICTURE: usize = 10 << 20;
const LARGEST_FILE: usize = 30 << 20;

#[async_trait]
impl Files for Feishu {
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, DownloadError> {
        let mut pieces = file.id.split(' ');
        let [message, kind, key] = std::array::from_fn(|_| pieces.next().unwrap_or_default());
        let fetch = || async {
            let (path, token) = (["im", "v1", "messages", message, "resources", key], self.api.token().await?);
            self.api.web.download(self.api.request(Method::GET, &path, &token).query(&[("type", kind)]), limit).await
        };
        match fetch().await {
            Err(DownloadError::Permanent(_)) => {
                // Asking for the message renews a stale token, or else names the scope that is missing.
                self.api.messages(message).await.map_err(Fault::from)?;
                fetch().await
            }
            fetched => fetched,
        }
    }

    async fn upload(&self, to: &Recipient, Upload { name, content, shown_as, key }: Upload) -> Result<(), SendError> {
        if content.is_empty() || content.len() > LARGEST_FILE {
            let cause = format!("Feishu takes files of 1 byte to 30 MB, and {name} has {} bytes", content.len());
            return Err(SendError::Permanent(Problem::new(cause, "send it in pieces, or a link to it")));
        }
        let (kind, store, stored_as) = match shown_as {
            Presentation::Picture if content.len() <= LARGEST_PICTURE => ("image", "image", "message"),
            Presentation::Voice if content.starts_with(b"OggS") => ("audio", "file", "opus"),
            Presentation::Picture | Presentation::Voice | Presentation::Document => ("file", "file", "stream"),
        };
        let fill = |request: RequestBuilder| {
            let form = Form::new().text(format!("{store}_type"), stored_as);
            let form = if store == "file" { form.text("file_name", name.clone()) } else { form };
            let part = Part::stream_with_length(content.clone(), content.len() as u64).file_name(name.clone());
            request.multipart(form.part(store, part)).timeout(PATIENCE_FOR_FILES)
        };
        let stored = self.api.call(Method::POST, &["im", "v1", &format!("{store}s")], fill).await?;
        let field = format!("{store}_key");
        self.api.put(to, kind, json!({ &field: stored["data"][&field] }), key).await?;
        Ok(())
    }
}
