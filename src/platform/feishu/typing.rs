//! Feishu shows no bot as typing. In its place the message gets the "Typing" reaction, until the bot next speaks there.

use std::collections::HashMap;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use reqwest::Method;
use serde_json::json;
use tokio::sync::oneshot;

use super::Feishu;
use crate::message::{ChatId, Recipient, ThreadId};
use crate::platform::kit::Loose;
use crate::platform::{SendError, Typist};

/// For a turn that ends without a word.
const LONGEST: Duration = Duration::from_secs(120);

/// The message that has the reaction in each place. Dropping the sender takes the reaction away.
#[derive(Default)]
pub struct Marks(Mutex<HashMap<Place, (String, oneshot::Sender<()>)>>);

type Place = (ChatId, Option<ThreadId>);

fn place(to: &Recipient) -> Place {
    (to.chat.id.clone(), to.thread.clone())
}

impl Feishu {
    pub fn stop_typing(&self, to: &Recipient) {
        self.typing.0.lock().remove(&place(to));
    }
}

#[async_trait]
impl Typist for Feishu {
    async fn typing(&self, to: &Recipient) -> Result<(), SendError> {
        let Some(message) = to.context::<String>() else { return Ok(()) };
        let mut marks = self.typing.0.lock();
        marks.retain(|_, (_, stop)| !stop.is_closed());
        if marks.get(&place(to)).is_some_and(|(marked, _)| *marked == message) {
            return Ok(());
        }
        let (api, (stop, stopped)) = (self.api.clone(), oneshot::channel());
        marks.insert(place(to), (message.clone(), stop));
        // A task of its own, since the turn may end before Feishu has said which reaction to take away.
        tokio::spawn(async move {
            let body = json!({"reaction_type": {"emoji_type": "Typing"}});
            let path = ["im", "v1", "messages", message.as_str(), "reactions"];
            let added = api.call(Method::POST, &path, |call| call.json(&body)).await;
            let _ = tokio::time::timeout(LONGEST, stopped).await;
            if let Ok(added) = added {
                let path = [path.as_slice(), &[added["data"]["reaction_id"].text()]].concat();
                let _ = api.call(Method::DELETE, &path, |call| call).await;
            }
        });
        Ok(())
    }
}
