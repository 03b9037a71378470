//! The hooks before and after a tool, for the model's calls and for what amounts to one.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{Hooks, Scene};
use crate::config::HookPoint::{AfterTool, BeforeTool};
use crate::message::{Caller, InboxId, Problem, ToolCall};

#[derive(Serialize, Deserialize)]
struct Arguments {
    arguments: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
struct Text {
    text: String,
}

impl Hooks {
    /// Rewrites the call as the guards say, or says why it is blocked.
    pub async fn before_tool(&self, turn: InboxId, caller: &Caller, call: &mut ToolCall) -> Result<(), Problem> {
        let asked = Arguments { arguments: call.parsed_arguments() };
        let Arguments { arguments } = self.run(BeforeTool, scene(turn, caller, call), &asked, |_| None).await?;
        call.set_arguments(arguments);
        Ok(())
    }

    /// Returns a result's text as the guards have left it, or why it is withheld.
    pub async fn after_tool(
        &self,
        turn: InboxId,
        caller: &Caller,
        call: &ToolCall,
        text: &str,
        is_error: bool,
    ) -> Result<String, Problem> {
        let scene = scene(turn, caller, call).with("arguments", call.parsed_arguments()).with("is_error", is_error);
        self.run(AfterTool, scene, &Text { text: text.into() }, |_| None).await.map(|Text { text }| text)
    }
}

fn scene(turn: InboxId, caller: &Caller, call: &ToolCall) -> Scene {
    Scene::of(Some(turn), caller).with("tool", call.name.as_str())
}
