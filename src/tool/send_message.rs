//! The `send_message` tool. Writing to another chat crosses audiences, so it takes an owner's tap.

use async_trait::async_trait;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Context, Impact, Need, Output, Tool, ToolError, parse, spec};
use crate::message::*;
use crate::store::{Change, Store};

const MOST_LISTED: u32 = 100;

pub struct SendMessage {
    pub store: Store,
    pub platforms: Vec<PlatformName>,
}

#[derive(Deserialize, JsonSchema)]
struct Arguments {
    #[serde(default)]
    action: Action,
    /// platform:chat or platform:chat:topic. Leave out for this chat.
    #[schemars(example = &"telegram:-1001234567890")]
    target: Option<String>,
    message: Option<String>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[default]
    Send,
    List,
}

#[async_trait]
impl Tool for SendMessage {
    fn spec(&self) -> ToolSpec {
        spec::<Arguments>("send_message", "Send a message to another chat, or list the chats that I know.")
    }

    fn impact(&self) -> Impact {
        Impact::Transactional
    }

    async fn need(&self, arguments: &str, Context { origin, caller, .. }: Context<'_>) -> Result<Need, ToolError> {
        let Arguments { action, target, .. } = parse(arguments)?;
        let elsewhere = Need::Tap(words::FOR_ANOTHER_CHAT);
        Ok(match (action, self.recipient(target.as_deref(), origin).await) {
            (Action::List, _) => Need::Tap(words::FOR_THE_CHAT_LIST),
            (Action::Send, Ok(to)) if to.chat == origin.chat => Need::Nothing,
            // Only an owner may learn whether a chat is known.
            (Action::Send, Err(unknown)) if caller.role == Role::Owner => return Err(unknown),
            (Action::Send, _) => elsewhere,
        })
    }

    async fn call(&self, arguments: &str, Context { origin, .. }: Context<'_>) -> Result<Output, ToolError> {
        let Arguments { action, target, message } = parse(arguments)?;
        if action == Action::List {
            let mut places = self.store.recent_places(MOST_LISTED).await?;
            places.retain(|place| self.platforms.contains(&place.chat.platform));
            let line = |Recipient { chat, thread, .. }: &Recipient| {
                format!("{} ({:?})\n", LaneId::at(&chat.platform, &chat.id, thread.as_ref()), chat.kind)
            };
            return Ok(places.iter().map(line).collect::<String>().into());
        }
        let message = message
            .filter(|message| !message.trim().is_empty())
            .ok_or_else(|| ToolError("`message` is needed".into()))?;
        let outgoing = Outgoing::new(self.recipient(target.as_deref(), origin).await?, Wording::Markdown(message));
        Ok(Output { text: "Queued for delivery.".into(), changes: vec![Change::Say(outgoing)], ..Output::default() })
    }
}

impl SendMessage {
    /// Only chats that have written to the bot, so that a mistyped id is an error and not a message to a stranger.
    async fn recipient(&self, target: Option<&str>, origin: &Inbound) -> Result<Recipient, ToolError> {
        let Some(target) = target.map(str::trim).filter(|target| !target.is_empty()) else {
            return Ok(Recipient { reply_to: None, ..origin.recipient() });
        };
        let place = self.store.place(target).await?.filter(|place| self.platforms.contains(&place.chat.platform));
        place.ok_or_else(|| {
            ToolError(format!(
                "I know no chat `{target}`. Someone there must write to me first; action `list` shows those that have."
            ))
        })
    }
}
