//! The tools that put a file in the chat. The file goes through the outbox, and commits with the call's result.

mod image_generate;
mod send_file;
mod text_to_speech;

pub use image_generate::ImageGenerate;
pub use send_file::SendFile;
pub use text_to_speech::TextToSpeech;

use super::files::Files;
use super::{Context, Output, ToolError};
use crate::message::{Outgoing, OutgoingFile, Presentation, Wording};
use crate::model::{ModelError, Work};
use crate::store::{Change, Spool};

pub struct Courier {
    pub files: Files,
    pub spool: Spool,
}

impl Courier {
    async fn send(
        &self,
        context: Context<'_>,
        path: &str,
        content: &[u8],
        shown_as: Presentation,
    ) -> Result<Change, ToolError> {
        let spooled_as =
            self.spool.put(content).await.map_err(|error| ToolError(format!("cannot queue it: {error}")))?;
        let file = Wording::File(OutgoingFile {
            spooled_as,
            path: path.to_owned(),
            shown_as,
            language: context.caller.language,
        });
        Ok(Change::Say(Outgoing { answers: Some(context.turn), ..Outgoing::new(context.origin.recipient(), file) }))
    }

    /// It is paid for, so it is sent even if the workspace will not take a copy.
    async fn keep_and_send(
        &self,
        context: Context<'_>,
        work: Work,
        shown_as: Presentation,
    ) -> Result<Output, ToolError> {
        let path = format!("generated/{:08x}.{}", fastrand::u32(..), work.extension);
        let place = self.files.workspaces.place(&context.caller.audience, false);
        let text = match async { self.files.backend.write(&place?, &path, &work.bytes).await }.await {
            Ok(()) => format!("Sent to the chat, and saved as {path}."),
            Err(error) => format!("Sent to the chat, but not saved: {error}"),
        };
        Ok(Output { changes: vec![self.send(context, &path, &work.bytes, shown_as).await?], ..text.into() })
    }
}

fn failed(error: ModelError) -> ToolError {
    ToolError(error.problem.to_string())
}
