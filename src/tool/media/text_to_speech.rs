//! The `text_to_speech` tool.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Courier, failed};
use crate::config::Mask;
use crate::message::{Presentation, ToolSpec};
use crate::model::Studio;
use crate::tool::{Context, Impact, Output, Tool, ToolError, parse, spec};

/// In characters. OpenAI's endpoint takes no more.
const LONGEST_TEXT: usize = 4096;

pub struct TextToSpeech(pub Courier, pub Arc<Studio>, pub Mask);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// Plain words, without Markdown.
    text: String,
}

#[async_trait]
impl Tool for TextToSpeech {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("text_to_speech", "Speak a text aloud, and send the audio to this chat as a voice message.")
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { text } = parse(arguments)?;
        if !(1..=LONGEST_TEXT).contains(&text.trim().chars().count()) {
            return Err(ToolError(format!("give from 1 to {LONGEST_TEXT} characters; speak a longer text in parts")));
        }
        let speech = self.1.speak(context.caller, &self.2.apply(text.trim())).await.map_err(failed)?;
        self.0.keep_and_send(context, speech, Presentation::Voice).await
    }
}
