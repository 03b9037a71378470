//! Tools that come and go while a profile runs. They are never listed in a request, so a change costs no cache.

use std::sync::Arc;

use async_trait::async_trait;

use super::{Tool, ToolError};

#[async_trait]
pub trait Source: Send + Sync {
    /// What each of its tools' names begins with, such as `mcp__github__`. It follows from the config alone.
    fn prefix(&self) -> &str;

    /// A tool that is known without asking anybody.
    fn known(&self, name: &str) -> Option<Arc<dyn Tool>>;

    /// All of them, after which they are `known`.
    async fn tools(&self) -> Result<Vec<Arc<dyn Tool>>, ToolError>;
}

/// Why a source has no tools, for someone whom no gate has cleared. The cause may quote a program that serves others too.
pub(super) fn outage(error: ToolError, is_trusted: bool) -> ToolError {
    if is_trusted { error } else { ToolError("its server is down. `talaria doctor` tells an owner why.".into()) }
}
