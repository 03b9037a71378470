//! The `image_generate` tool.

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Courier, failed};
use crate::message::{Presentation, ToolSpec};
use crate::model::Studio;
use crate::tool::{Context, Impact, Output, Tool, ToolError, parse, spec};

pub struct ImageGenerate(pub Courier, pub Arc<Studio>);

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    prompt: String,
    aspect_ratio: Option<AspectRatio>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum AspectRatio {
    Landscape,
    Square,
    Portrait,
}

#[async_trait]
impl Tool for ImageGenerate {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>(
            "image_generate",
            "Draw a picture or photo from a description, and send the image to this chat.",
        )
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { prompt, aspect_ratio } = parse(arguments)?;
        if prompt.trim().is_empty() {
            return Err(ToolError("describe the image in `prompt`".into()));
        }
        let size = match aspect_ratio {
            Some(AspectRatio::Landscape) => "1536x1024",
            Some(AspectRatio::Portrait) => "1024x1536",
            Some(AspectRatio::Square) | None => "1024x1024",
        };
        let image = self.1.draw(context.caller, &prompt, size).await.map_err(failed)?;
        self.0.keep_and_send(context, image, Presentation::Picture).await
    }
}
