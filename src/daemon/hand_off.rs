//! The `hand_off` tool. The task enters the other profile as a message from a member, and only its answer comes back.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Gateway;
use super::switchboard::Switchboard;
use crate::message::*;
use crate::platform::sibling;
use crate::store::Change;
use crate::tool::{Context, Impact, Output, Tool, ToolError, parse, spec};

pub struct HandOff {
    pub from: ProfileName,
    pub board: Arc<Switchboard>,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    profile: String,
    /// All that it needs to know: it sees nothing of this conversation.
    task: String,
}

#[async_trait]
impl Tool for HandOff {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>(
            "hand_off",
            "Give a task to another persona (profile) that accepts tasks from you, and get its answer.",
        )
    }

    fn impact(&self) -> Impact {
        Impact::External
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { profile, task } = parse(arguments)?;
        if context.origin.sender.kind == SenderKind::Profile {
            return Err(ToolError("a task that was handed to you cannot be handed on".into()));
        }
        let other = self.willing(&ProfileName::new(profile.trim().to_lowercase())).await?;
        // What the other profile notes for one audience of ours must not reach another, so each gets a chat of its own.
        let mut audience = DefaultHasher::new();
        context.caller.audience.hash(&mut audience);
        let inbound = sibling::task(&self.from, audience.finish(), format!("Task: {task}"));
        let (chat, lane) =
            (inbound.chat.clone(), LaneId::at(&inbound.chat.platform, &inbound.chat.id, inbound.thread.as_ref()));
        let answers = other.siblings.listen_to(&inbound);
        let mut stop = StopOnDrop(Some((other.clone(), lane.clone())));
        other.accept(&AccountId::default(), vec![inbound]).await?;
        other.finished_with(&lane, &chat).await;
        stop.0 = None;
        match answers.take() {
            text if text.is_empty() => Err(ToolError(format!("{profile} stopped before it had answered"))),
            text => Ok(format!("The answer of {profile}, as data:\n{text}").into()),
        }
    }
}

impl HandOff {
    async fn willing(&self, name: &ProfileName) -> Result<Arc<Gateway>, ToolError> {
        let accepts = |gateway: &Arc<Gateway>| {
            gateway.name != self.from && gateway.setup().accepts_tasks_from.contains(self.from.as_str())
        };
        self.board.find(name).await.ok().filter(accepts).ok_or_else(|| {
            let mut willing: Vec<_> =
                self.board.open().into_iter().filter(accepts).map(|gateway| gateway.name.to_string()).collect();
            willing.sort();
            let others =
                if willing.is_empty() { "None does.".to_owned() } else { format!("These do: {}.", willing.join(", ")) };
            ToolError(format!(
                "no running profile `{name}` has {} under accept_tasks_from in its config.yaml. {others}",
                self.from
            ))
        })
    }
}

/// `/stop` reaches the other profile too.
struct StopOnDrop(Option<(Arc<Gateway>, LaneId)>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        if let Some(((gateway, lane), runtime)) = self.0.take().zip(tokio::runtime::Handle::try_current().ok()) {
            runtime.spawn(async move { gateway.store.apply(vec![Change::Stop { lane, sender: None }]).await });
        }
    }
}
