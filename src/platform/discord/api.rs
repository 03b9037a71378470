//! REST calls, what their failures mean, and who the bot is.

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderValue, USER_AGENT};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{KIND, TOKEN};
use crate::config::HttpUrl;
use crate::message::{AccountId, Identity, Problem};
use crate::platform::kit::Web;
use crate::platform::kit::web::required;
use crate::platform::{Fault, SendError};

pub const UNKNOWN_CHANNEL: u64 = 10003;
pub const REPLY_NEEDS_HISTORY: u64 = 160_002;
pub const TURN_ON_CONTENT: &str = "turn on Message Content Intent under Bot at \
                                   https://discord.com/developers/applications, and restart talaria";

/// An application has one flag or the other, by whether it is verified.
const CONTENT_FLAGS: u64 = (1 << 18) | (1 << 19);
/// View channels, send messages, attach files, read history, and send in threads.
const PERMISSIONS: u64 = (1 << 10) | (1 << 11) | (1 << 15) | (1 << 16) | (1 << 38);

#[derive(Clone)]
pub struct Api {
    pub web: Web,
    pub token: SecretString,
    authorization: HeaderValue,
}

pub struct Failure {
    /// Discord's own, or 0.
    pub code: u64,
    pub fault: Fault,
}

pub struct Me {
    pub id: String,
    pub name: String,
    pub application: String,
    pub has_content_intent: bool,
}

pub fn bad_token(cause: &str) -> Problem {
    Problem::new(
        format!("{cause} {TOKEN}"),
        "press Reset Token under Bot at https://discord.com/developers/applications, and run `talaria init`",
    )
}

impl Api {
    pub fn new(token: &SecretString, url: Option<HttpUrl>) -> Result<Self, Problem> {
        let token = token.expose_secret().trim_start_matches("Bot ");
        let mut authorization =
            HeaderValue::from_str(&format!("Bot {token}")).map_err(|_| bad_token("there are stray characters in"))?;
        authorization.set_sensitive(true);
        let url = url.map_or_else(|| "https://discord.com/api/v10".parse(), Ok);
        let HttpUrl(url) = url.map_err(|cause| Problem::new(cause, "set platforms.discord.api_url"))?;
        Ok(Self { web: Web::new(KIND.title, url)?, token: token.into(), authorization })
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        // Discord may block an agent in any other form.
        let agent = concat!("DiscordBot (talaria, ", env!("CARGO_PKG_VERSION"), ")");
        self.web.request(method, path).header(AUTHORIZATION, self.authorization.clone()).header(USER_AGENT, agent)
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value, Fault> {
        Ok(self.send(self.request(Method::GET, path)).await?)
    }

    pub async fn call(&self, method: Method, path: &[&str], body: &Value) -> Result<Value, Failure> {
        self.send(self.request(method, path).json(body)).await
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Value, Failure> {
        let answer = self.web.send(request).await?;
        if answer.status.is_success() {
            return Ok(if answer.body.is_empty() { Value::Null } else { answer.json()? });
        }
        let said: Value = answer.json().unwrap_or_default();
        let code = said["code"].as_u64().unwrap_or_default();
        let wait = said["retry_after"].as_f64().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
        let fault = match (answer.status, wait) {
            (StatusCode::UNAUTHORIZED, _) => Fault::Unauthorized(bad_token("Discord does not accept")),
            (StatusCode::TOO_MANY_REQUESTS, Some(wait)) => Fault::Throttled(wait),
            _ => answer.fault(match code {
                50001 | 50013 => "let the bot view that channel, read its history, and send messages and files there",
                50007 | 50278 => "have them share a server with the bot, and allow direct messages from it",
                40005 => "send a smaller file; Discord takes 10 MiB, and more in a boosted server",
                _ => "check that the chat exists, and that the bot is in it",
            }),
        };
        Err(Failure { code, fault })
    }

    pub async fn me(&self) -> Result<Me, Fault> {
        let (user, application) =
            tokio::try_join!(self.get(&["users", "@me"]), self.get(&["oauth2", "applications", "@me"]))?;
        Ok(Me {
            id: required(&user["id"])?,
            name: required(&user["username"])?,
            application: required(&application["id"])?,
            has_content_intent: application["flags"].as_u64().is_some_and(|flags| flags & CONTENT_FLAGS != 0),
        })
    }
}

impl Me {
    pub fn identity(&self) -> Identity {
        let deaf = "the Message Content intent is off, so in servers the bot can read only what mentions it";
        Identity {
            account: AccountId::new(&self.id),
            handle: format!("@{}", self.name),
            faults: Vec::from_iter((!self.has_content_intent).then(|| Problem::new(deaf, TURN_ON_CONTENT))),
            invite: Some(format!(
                "https://discord.com/oauth2/authorize?client_id={}&scope=bot+applications.commands&permissions={PERMISSIONS}",
                self.application
            )),
            ..Identity::default()
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self { code: 0, fault }
    }
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        failure.fault
    }
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        failure.fault.into()
    }
}
