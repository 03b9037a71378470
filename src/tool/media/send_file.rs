//! The `send_file` tool.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Courier;
use crate::message::{Presentation, ToolSpec};
use crate::tool::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};

pub struct SendFile {
    pub courier: Courier,
    /// In bytes.
    pub limit: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
}

#[async_trait]
impl Tool for SendFile {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("send_file", "Send a file from the workspace to this chat, as an attachment to download.")
    }

    fn impact(&self) -> Impact {
        Impact::Transactional
    }

    async fn need(&self, _: &str, _: Context<'_>) -> Result<Need, ToolError> {
        Ok(self.courier.files.need_to_read().await)
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { path } = parse(arguments)?;
        let place = self.courier.files.workspaces.place(&context.caller.audience, context.is_trusted)?;
        let content = self.courier.files.backend.read(&place, &path, self.limit).await?;
        if content.is_empty() {
            return Err(ToolError(format!("{path} is empty, and chats take no empty files")));
        }
        let sending = self.courier.send(context, &path, &content, Presentation::Document).await?;
        Ok(Output { changes: vec![sending], ..format!("Sent {path} to the chat.").into() })
    }
}
