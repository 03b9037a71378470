//! The `read_result` tool: pages through a tool result that was too large to show whole.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Impact, Output, Tool, ToolError, parse, spec};
use crate::message::ToolSpec;
use crate::store::Store;

/// Leaves room for the line under a page, so that a page is never itself set aside.
const FOOTER: usize = 100;

pub struct ReadResult(pub Store);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    id: String,
    /// In characters.
    offset: Option<u32>,
}

#[async_trait]
impl Tool for ReadResult {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("read_result", "Read more of a tool result that was shortened.")
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { id, offset } = parse(arguments)?;
        let (offset, length) =
            (offset.unwrap_or(0), u32::try_from(context.room.saturating_sub(FOOTER)).unwrap_or(u32::MAX));
        let found = self.0.aside(&context.caller.audience, id, offset, length).await?;
        let (page, total) = found.ok_or_else(|| ToolError("no result has that id".into()))?;
        let end = offset.saturating_add(length);
        let footer =
            if end < total { format!("[{total} characters in all; go on from offset {end}]") } else { "[end]".into() };
        Ok(Output { text: format!("{page}\n{footer}"), ..Output::default() })
    }
}
