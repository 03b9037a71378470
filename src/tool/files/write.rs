//! The `write_file` tool.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Files;
use crate::message::ToolSpec;
use crate::tool::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};

pub struct WriteFile(pub Files);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    path: String,
    content: String,
}

#[async_trait]
impl Tool for WriteFile {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("write_file", "Create or overwrite a file, and its folders.")
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    fn is_common(&self) -> bool {
        true
    }

    async fn need(&self, arguments: &str, _: Context<'_>) -> Result<Need, ToolError> {
        parse::<Arguments>(arguments)?;
        Ok(self.0.need_to_write().await)
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { path, content } = parse(arguments)?;
        self.0.site(context)?.write(&path, content.as_bytes()).await?;
        Ok(format!("Wrote {} bytes to {path}.", content.len()).into())
    }
}
