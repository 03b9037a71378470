//! Signing in, the socket, and looking up ids.

use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use serde_json::Value;

use super::api::{ADD_SCOPES, Api};
use super::{BOT_TOKEN, KIND, decode, markup};
use crate::message::{AccountId, Identity, Language, Problem};
use crate::platform::kit::web::required;
use crate::platform::kit::{Loose, Socket};
use crate::platform::team::*;
use crate::platform::{Fault, LinkError};

#[async_trait]
impl Service for Api {
    async fn sign_in(&self) -> Result<Login, Fault> {
        let (said, answer) = self.call_as(BOT_TOKEN, "auth.test", &[]).await?;
        if said["bot_id"].is_null() {
            let cause = format!("{BOT_TOKEN} is not a bot's token");
            return Err(Fault::Unauthorized(Problem::new(cause, "use the Bot User OAuth Token (it begins with xoxb)")));
        }
        let me = Me { id: required(&said["user_id"])?, name: required(&said["user"])? };
        let granted = answer.headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok());
        let identity = Identity {
            account: AccountId::new(&me.id),
            handle: format!("@{} in {}", me.name, said["team"].as_str().unwrap_or("its workspace")),
            faults: Vec::from_iter(granted.and_then(missing_scopes)),
            ..Identity::default()
        };
        Ok(Login { me, identity, at: time_of(&answer) })
    }

    async fn connect(&self, heartbeat: Duration) -> Result<Socket, LinkError> {
        let mut socket = Socket::connect(KIND.title, &self.socket_address().await?, Default::default()).await?;
        socket.ping_every(heartbeat);
        let greeting: Value = serde_json::from_slice(&socket.expect().await?.into_data()).unwrap_or_default();
        if greeting["type"] == "hello" { Ok(socket) } else { Err(decode::goodbye(&greeting)) }
    }

    fn hear(&self, frame: &[u8], me: &Me, heard: &mut Heard) {
        decode::frame(frame, me, heard);
    }

    fn pieces(&self, text: &str, me: &Me) -> Vec<Piece> {
        markup::pieces(text, me)
    }

    async fn history(&self, source: &Source, since: Timestamp, _: &Me) -> Result<Found, Fault> {
        match source {
            Source::All => self.channels().await,
            Source::Channel(channel) => self.channel_since(channel, since).await,
            Source::Thread { channel, root } => self.thread_since(channel, root, since).await,
        }
    }

    async fn person(&self, id: &str) -> Result<Person, Fault> {
        let said = self.call("users.info", &[("user", id), ("include_locale", "true")]).await?;
        let user = &said["user"];
        let names = [&user["profile"]["display_name"], &user["profile"]["real_name"], &user["name"]];
        Ok(Person {
            name: names.into_iter().find_map(text_of).unwrap_or_else(|| id.to_owned()),
            is_bot: user["is_bot"] == true,
            language: user["locale"].as_str().and_then(Language::from_tag),
        })
    }

    /// The id says which kind it is, and a name can be done without.
    async fn channel(&self, id: &str) -> Result<Channel, Fault> {
        if id.starts_with('D') {
            return Ok(Channel::Private(None));
        }
        let said = self.call("conversations.info", &[("channel", id)]).await.unwrap_or_default();
        Ok(Channel::Group(text_of(&said["channel"]["name"])))
    }

    async fn root(&self, channel: &str, id: &str) -> Result<Option<Post>, Fault> {
        let root = self.message(channel, id, id).await?.filter(|root| root["subtype"] != "tombstone");
        Ok(root.and_then(|root| decode::post(channel, &root)))
    }

    async fn open(&self, person: &str, _: &Me) -> Result<String, Fault> {
        required(&self.call("conversations.open", &[("users", person)]).await?["channel"]["id"])
    }
}

fn missing_scopes(granted: &str) -> Option<Problem> {
    let manifest: Value = serde_json::from_str(include_str!("manifest.json")).ok()?;
    let wanted = manifest["oauth_config"]["scopes"]["bot"].items().iter().filter_map(Value::as_str);
    let missing = Vec::from_iter(wanted.filter(|scope| granted.split(',').all(|had| had.trim() != *scope)));
    (!missing.is_empty()).then(|| Problem::new(format!("the app's scopes lack {}", missing.join(", ")), ADD_SCOPES))
}
