//! Buttons. The server reports a press by an unsigned request, which carries back the button's context. It shows that
//! context to no one else, so our own signature in it tells that the request is the server's.

use async_trait::async_trait;
use axum::Json;
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use jiff::Timestamp;
use ring::hmac;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::Mattermost;
use super::send::{no_previews, root_of};
use crate::message::{Button, Inbox, MessageId, Recipient, RichText, SendKey};
use crate::platform::team::{Act, Event, Post, text_of};
use crate::platform::{Buttons, Receiver, SendError};

fn signed_part(channel: &str, context: &Value) -> String {
    json!(["button", channel, context["root"], context["says"]]).to_string()
}

impl Mattermost {
    fn signing_key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.api.token.expose_secret().as_bytes())
    }

    fn press(&self, body: &[u8]) -> Option<Event> {
        let report: Value = serde_json::from_slice(body).ok()?;
        let (channel, context) = (text_of(&report["channel_id"])?, &report["context"]);
        let signature = hex::decode(context["signature"].as_str()?).ok()?;
        hmac::verify(&self.signing_key(), signed_part(&channel, context).as_bytes(), &signature).ok()?;
        let post = Post {
            channel,
            id: text_of(&report["post_id"])?,
            root: text_of(&context["root"]),
            author: text_of(&report["user_id"])?,
            at: Timestamp::now(),
            text: text_of(&context["says"])?,
            ..Post::default()
        };
        Some(Event(Act::Pressed(text_of(&report["trigger_id"])?), post))
    }
}

#[async_trait]
impl Buttons for Mattermost {
    async fn send_with(
        &self,
        to: &Recipient,
        text: &RichText,
        buttons: &[Button],
        key: SendKey,
    ) -> Result<MessageId, SendError> {
        let (channel, url) = (self.team.channel_of(to).await?, self.callback.as_ref().map(|url| url.0.as_str()));
        let action = |(number, button): (usize, &Button)| {
            let mut context = json!({"root": root_of(to), "says": button.says()});
            let signature = hmac::sign(&self.signing_key(), signed_part(&channel, &context).as_bytes());
            context["signature"] = hex::encode(signature).into();
            let integration = json!({"url": url, "context": context});
            json!({"id": format!("b{number}"), "type": "button", "name": button.label, "integration": integration})
        };
        let mut props = no_previews();
        props["attachments"] = json!([{"actions": Value::from_iter(buttons.iter().enumerate().map(action))}]);
        self.post(to, text, json!({ "props": props }), key).await
    }

    async fn dismiss(&self, _: &Recipient, message: &MessageId) -> Result<(), SendError> {
        self.patch(message, json!({"props": no_previews()})).await
    }
}

#[async_trait]
impl Receiver for Mattermost {
    async fn receive(&self, inbox: &dyn Inbox, request: Request<Bytes>) -> Response {
        let Some(press) = self.press(request.body()) else { return StatusCode::UNAUTHORIZED.into_response() };
        match self.team.me().await {
            Ok(me) if self.team.hand_in(inbox, vec![press], &me).await.is_ok() => Json(json!({})).into_response(),
            _ => StatusCode::SERVICE_UNAVAILABLE.into_response(),
        }
    }
}
