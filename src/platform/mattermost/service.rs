//! Signing in, the socket, the history, and looking up ids.

use std::cmp::Reverse;
use std::time::Duration;

use async_trait::async_trait;
use jiff::Timestamp;
use reqwest::Method;
use serde_json::json;

use super::api::{Api, judged};
use super::{KIND, decode, markup};
use crate::message::{AccountId, Identity, Language};
use crate::platform::kit::web::required;
use crate::platform::kit::{Loose, Socket};
use crate::platform::team::*;
use crate::platform::{Fault, LinkError};

/// The server gives no more in one answer, and has no way to ask for the rest.
const MOST_CHANGES: usize = 1000;

#[async_trait]
impl Service for Api {
    async fn sign_in(&self) -> Result<Login, Fault> {
        let answer = self.web.send(self.request(Method::GET, &["users", "me"])).await?;
        let user = judged(&answer)?;
        let me = Me { id: required(&user["id"])?, name: required(&user["username"])? };
        let (account, handle) = (AccountId::new(&me.id), format!("@{}", me.name));
        Ok(Login { me, identity: Identity { account, handle, ..Identity::default() }, at: time_of(&answer) })
    }

    async fn connect(&self, heartbeat: Duration) -> Result<Socket, LinkError> {
        let signed = self.request(Method::GET, &[]).build().map_err(|error| self.web.unreachable(error))?;
        let mut socket = Socket::connect(KIND.title, &self.socket_address, signed.headers().clone()).await?;
        // Its greeting says that it has taken the token.
        socket.expect().await?;
        // A socket whose token is revoked stays open and silent, but refuses this.
        let mut seq = 0_u64;
        socket.beat(heartbeat, move || {
            seq += 1;
            json!({"seq": seq, "action": "ping"}).to_string().into()
        });
        Ok(socket)
    }

    fn hear(&self, frame: &[u8], me: &Me, heard: &mut Heard) {
        decode::frame(frame, me, heard);
    }

    fn pieces(&self, text: &str, me: &Me) -> Vec<Piece> {
        markup::pieces(text, me)
    }

    async fn history(&self, source: &Source, since: Timestamp, me: &Me) -> Result<Found, Fault> {
        let (Source::Channel(channel) | Source::Thread { channel, .. }) = source else {
            let all = self.get(&["users", "me", "channels"]).await?;
            let mut channels = Vec::from_iter(all.items());
            channels.sort_by_key(|channel| Reverse(channel["last_post_at"].as_i64()));
            let more = channels.into_iter().filter_map(|channel| text_of(&channel["id"])).map(Source::Channel);
            return Ok(Found { more: more.collect(), ..Found::default() });
        };
        let request = self.request(Method::GET, &["channels", channel, "posts"]);
        let list = self.send(request.query(&[("since", since.as_millisecond())])).await?;
        let posts = Vec::from_iter(list["posts"].as_object().into_iter().flat_map(|posts| posts.values()));
        if posts.len() >= MOST_CHANGES {
            tracing::warn!("mattermost: catching up on {channel} stops after {} posts", posts.len());
        }
        let events = posts.into_iter().flat_map(|post| decode::changes(post, since, me)).collect();
        Ok(Found { events, ..Found::default() })
    }

    async fn person(&self, id: &str) -> Result<Person, Fault> {
        let user = self.get(&["users", id]).await?;
        let field = |name: &str| user[name].as_str().unwrap_or_default();
        let name = format!("{} {} (@{})", field("first_name"), field("last_name"), field("username"));
        Ok(Person {
            name: Vec::from_iter(name.split_whitespace()).join(" "),
            is_bot: user["is_bot"] == true,
            language: Language::from_tag(field("locale")),
        })
    }

    async fn channel(&self, id: &str) -> Result<Channel, Fault> {
        let channel = self.get(&["channels", id]).await?;
        Ok(match channel["type"].as_str() {
            Some("D") => Channel::Private(Some(required(&channel["name"])?)),
            _ => Channel::Group(text_of(&channel["display_name"])),
        })
    }

    async fn root(&self, _: &str, id: &str) -> Result<Option<Post>, Fault> {
        Ok(decode::post(&self.get(&["posts", id]).await?))
    }

    async fn open(&self, person: &str, me: &Me) -> Result<String, Fault> {
        required(&self.call(Method::POST, &["channels", "direct"], &json!([me.id, person])).await?["id"])
    }
}
