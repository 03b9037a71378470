//! Removes saved attachments. It goes through the sandbox, since links in a workspace may point anywhere.

use std::sync::Arc;
use std::time::Duration;

use tokio::io::AsyncWriteExt;

use crate::message::{Audience, InboxId};
use crate::sandbox::{Backend, Command, SandboxError, Workspaces};

const PATIENCE: Duration = Duration::from_secs(60);
const REMOVE_ALL: &str = "rm -rf attachments";
const REMOVE_LISTED: &str = "while read -r n; do rm -f attachments/$n-* attachments/$n.* || exit; done";

#[derive(Clone)]
pub struct Attachments {
    pub backend: Arc<dyn Backend>,
    pub workspaces: Arc<Workspaces>,
}

impl Attachments {
    /// Those of some messages, or all.
    pub async fn remove(&self, audience: &Audience, messages: Option<&[InboxId]>) -> Result<(), SandboxError> {
        if messages.is_some_and(<[InboxId]>::is_empty) {
            return Ok(());
        }
        let script = if messages.is_some() { REMOVE_LISTED } else { REMOVE_ALL }.to_owned();
        let list: String = messages.into_iter().flatten().map(|message| format!("{}\n", message.0)).collect();
        let removal = async {
            let command = Command { script, has_input: messages.is_some(), ..Command::default() };
            let mut process = self.backend.spawn(&self.workspaces.place(audience, false)?, command).await?;
            if let Some(mut input) = process.input.take() {
                let sent = async { input.write_all(list.as_bytes()).await.and(input.shutdown().await) }.await;
                sent.map_err(|error| SandboxError(error.to_string()))?;
            }
            match process.control.wait().await? {
                0 => Ok(()),
                code => Err(SandboxError(format!("rm ended with exit code {code}"))),
            }
        };
        tokio::time::timeout(PATIENCE, removal).await.unwrap_or_else(|_| Err(SandboxError("rm took too long".into())))
    }
}
