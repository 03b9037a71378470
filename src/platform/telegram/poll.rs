//! The polling loop. Asking for a later offset confirms earlier updates for good, so they are stored first.
//!
//! The offset is never stored. Telegram keeps what is unconfirmed and the inbox drops repeats, whereas a stored offset
//! would skip updates after a change of token.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::{Value, json};

use super::api::{AnswerCallbackQuery, Api, DeleteWebhook, GetUpdates, Me, PATIENCE, SetMyCommands};
use super::decode::decode;
use crate::message::{Inbox, Language, MenuEntry, Problem};
use crate::platform::LinkError;

pub async fn listen(
    api: &Api,
    poll_seconds: u32,
    inbox: &dyn Inbox,
    menu: &[MenuEntry],
) -> Result<Infallible, LinkError> {
    let me = api.me().await?;
    let menu = async {
        // Telegram shows the one without a language to those whose own has none.
        for language in [None].into_iter().chain(Language::ALL.map(Some)) {
            if let Err(failure) = api.call(SetMyCommands(commands(menu, language)), PATIENCE).await {
                tracing::warn!("the command menu is not set: {}", LinkError::from(failure).into_problem().cause);
                break;
            }
        }
        Ok(())
    };
    tokio::try_join!(poll(api, &me, poll_seconds, inbox), menu).map(|(never, ())| never)
}

fn commands(menu: &[MenuEntry], language: Option<Language>) -> Value {
    let command = |entry: &MenuEntry| {
        let description = language.map_or(entry.description, |language| entry.descriptions.get(language));
        json!({"command": entry.name, "description": description})
    };
    json!({"commands": Vec::from_iter(menu.iter().map(command)), "language_code": language.map_or("", Language::tag)})
}

async fn poll(api: &Api, me: &Me, poll_seconds: u32, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
    let identity = me.identity();
    // The first poll does not wait, so that a working link is known at once.
    let mut updates = fetch(api, None, 0).await?;
    inbox.connected(&identity).await;
    loop {
        // After an empty poll all is confirmed and the offset is dropped: a quiet week makes Telegram renumber.
        let offset =
            updates.iter().filter_map(|update| update["update_id"].as_i64()).max().map(|last| last.saturating_add(1));
        if !updates.is_empty() {
            let events = updates.iter().map(|update| decode(update, me)).collect();
            inbox.accept(&identity.account, events).await?;
        }
        // Until a press is answered, its button spins.
        for press in updates.iter().filter_map(|update| update["callback_query"].get("id")) {
            let (api, answer) = (api.clone(), AnswerCallbackQuery(json!({ "callback_query_id": press })));
            tokio::spawn(async move { api.call(answer, PATIENCE).await.is_ok() });
        }
        updates = fetch(api, offset, poll_seconds).await?;
    }
}

async fn fetch(api: &Api, offset: Option<i64>, seconds: u32) -> Result<Vec<Value>, LinkError> {
    let request = json!({"offset": offset.unwrap_or(0), "timeout": seconds, "allowed_updates": ["message", "edited_message", "callback_query", "my_chat_member"]});
    let wait = Duration::from_secs(seconds.into());
    let patience = if wait.is_zero() { PATIENCE } else { wait + wait.min(PATIENCE) };
    match api.call(GetUpdates(request.clone()), patience).await {
        Err(failure) if failure.says("webhook") => {
            tracing::warn!(
                "removing this bot's webhook, which keeps polling from working; its pending updates are kept"
            );
            api.call(DeleteWebhook(json!({"drop_pending_updates": false})), PATIENCE).await?;
            Ok(api.call(GetUpdates(request), patience).await?)
        }
        fetched => Ok(fetched?),
    }
}

/// A poll without an offset confirms nothing. A webhook refuses it at once, and another poller cuts it short.
pub async fn competitor(api: &Api) -> Option<Problem> {
    match api.call(GetUpdates(json!({"timeout": 2, "limit": 1})), PATIENCE).await.err()? {
        failure if failure.says("webhook") => Some(Problem::new(
            "the bot has a webhook, so another program may be serving it; talaria removes the webhook when it starts",
            "stop that program, or give talaria a bot of its own",
        )),
        failure => failure.says("conflict").then(|| LinkError::from(failure).into_problem()),
    }
}
