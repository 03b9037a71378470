//! The stream. A message is acknowledged once it is stored.

use std::convert::Infallible;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::{DingTalk, KIND, decode};
use crate::message::Inbox;
use crate::platform::LinkError;
use crate::platform::kit::{Loose, Socket};
use crate::task::persist;

const MESSAGES: &str = "/v1.0/im/bot/messages/get";

impl DingTalk {
    pub async fn hold_stream(&self, inbox: &dyn Inbox) -> Result<Infallible, LinkError> {
        let (identity, address) = (self.identity(), self.api.stream_address(MESSAGES).await?);
        let mut socket = Socket::connect(KIND.title, &address, HeaderMap::new()).await?;
        socket.ping_every(self.heartbeat);
        inbox.connected(&identity).await;
        loop {
            let (mut events, mut receipts, mut is_ending) = (Vec::new(), Vec::new(), false);
            for frame in socket.batch().await? {
                let frame: Value = serde_json::from_slice(&frame.into_data()).unwrap_or_default();
                let (id, data) = (frame["headers"]["messageId"].text(), frame["data"].text());
                match (frame["type"].text(), frame["headers"]["topic"].text()) {
                    ("SYSTEM", "disconnect") => is_ending = true,
                    ("SYSTEM", _) => socket.send(receipt(id, data)),
                    _ => {
                        events.push(decode::inbound(id, data));
                        receipts.push(receipt(id, r#"{"response":null}"#));
                    }
                }
            }
            // DingTalk does not promise to send them again, so they are held until the store takes them.
            if !events.is_empty() {
                persist(|| inbox.accept(&identity.account, events.clone())).await;
            }
            receipts.into_iter().for_each(|receipt| socket.send(receipt));
            if is_ending {
                return Err(LinkError::Renew);
            }
        }
    }
}

fn receipt(id: &str, data: &str) -> String {
    let headers = json!({"messageId": id, "contentType": "application/json"});
    json!({"code": 200, "message": "OK", "headers": headers, "data": data}).to_string()
}
