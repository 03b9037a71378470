//! The file tools. Invariant: they reach a file through the `Backend` alone, which holds them to the sandbox's bounds.

mod patch;
mod read;
mod search;
mod site;
mod text;
mod write;

use std::sync::Arc;

pub use patch::Patch;
pub use read::ReadFile;
pub use search::{SearchFiles, scan};
pub use write::WriteFile;

use super::{Context, Need, ToolError};
use crate::message::{Words, words};
use crate::sandbox::{Backend, Confinement, Workspaces};
use site::Site;

pub struct Files {
    pub backend: Arc<dyn Backend>,
    pub workspaces: Arc<Workspaces>,
}

impl Files {
    fn site(&self, context: Context<'_>) -> Result<Site<'_>, ToolError> {
        let place = self.workspaces.place(&context.caller.audience, context.is_trusted)?;
        Ok(Site { backend: &*self.backend, place })
    }

    pub(super) async fn need_to_read(&self) -> Need {
        self.need(words::for_reading_files, Need::Nothing).await
    }

    async fn need_to_write(&self) -> Need {
        self.need(words::for_changing_files, Need::Sandbox).await
    }

    /// With no sandbox any path may lead anywhere, through a link if not by its words.
    async fn need(&self, reason: fn(&str) -> Words, if_confined: Need) -> Need {
        match self.backend.confinement().await {
            Confinement::Full | Confinement::FilesOnly(_) => if_confined,
            Confinement::None(why) => Need::Tap(reason(&why)),
        }
    }
}
