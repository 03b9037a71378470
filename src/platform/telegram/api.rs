//! Calls to the Bot API through teloxide, and what their failures mean.
//!
//! Payloads and results are our own types: teloxide's drop a message's text when it holds an entity they do not know.

use std::sync::OnceLock;
use std::time::Duration;

use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use teloxide::requests::{JsonRequest, Payload, Request};
use teloxide::{ApiError, Bot, RequestError};

use super::KIND;
use crate::config::{HttpUrl, mask, root_cause};
use crate::message::text::one_line;
use crate::message::{AccountId, ChatId, Identity, Problem};
use crate::platform::{LinkError, SendError};

/// teloxide sleeps ten seconds before it reports a 5xx, so a shorter wait would hide the cause.
pub const PATIENCE: Duration = Duration::from_secs(20);

macro_rules! methods {
    ($($name:ident -> $output:ty),* $(,)?) => {$(
        #[derive(Serialize)]
        pub struct $name(pub Value);

        impl Payload for $name {
            type Output = $output;
            const NAME: &'static str = stringify!($name);
        }
    )*};
}

methods! {
    GetMe -> Me,
    GetFile -> Value,
    GetUpdates -> Vec<Value>,
    DeleteWebhook -> bool,
    SetMyCommands -> bool,
    SendMessage -> Value,
    EditMessageText -> Value,
    SendChatAction -> bool,
    EditMessageReplyMarkup -> Value,
    AnswerCallbackQuery -> bool,
}

#[derive(Deserialize)]
pub struct Me {
    pub id: i64,
    pub username: String,
    #[serde(default)]
    can_read_all_group_messages: bool,
}

impl Me {
    pub fn identity(&self) -> Identity {
        let deaf_in_groups = (!self.can_read_all_group_messages).then(|| {
            Problem::new(
                "privacy mode is on, so in groups Telegram shows the bot little but commands and replies to it",
                "send /setprivacy to @BotFather and choose Disable, then add the bot to the group again",
            )
        });
        Identity {
            account: AccountId::new(self.id),
            handle: format!("@{}", self.username),
            start_link: Some(format!("https://t.me/{}?start=", self.username)),
            deaf_in_groups,
            ..Identity::default()
        }
    }
}

/// Not `Debug`, because `Bot` would print the token.
#[derive(Clone)]
pub struct Api(Bot);

impl Api {
    pub fn new(token: &SecretString, url: Option<HttpUrl>) -> Result<Self, Problem> {
        // One for all profiles, since each would hold its own copy of the certificates. It holds no token.
        static CLIENTS: [OnceLock<Result<Bot, Problem>>; 2] = [OnceLock::new(), OnceLock::new()];
        // Loading the system's certificates costs time and memory that a plain-HTTP server has no use for.
        let needs_tls = url.as_ref().is_none_or(|url| url.0.scheme() == "https");
        let holder = CLIENTS[usize::from(needs_tls)].get_or_init(|| {
            // Each call has its own deadline; teloxide's 17 seconds would cut a long poll short.
            let client = teloxide::net::default_reqwest_settings()
                .timeout(Duration::from_secs(86_400))
                .tls_built_in_root_certs(needs_tls);
            let client = client
                .build()
                .map_err(|error| Problem::new(root_cause(&error), "install the system's CA certificates"));
            client.map(|client| Bot::with_client("", client))
        });
        let client = holder.as_ref().map_err(Problem::clone)?.client().clone();
        let bot = Bot::with_client(token.expose_secret(), client);
        Ok(Self(match url {
            Some(HttpUrl(url)) => bot.set_api_url(url),
            None => bot,
        }))
    }

    pub async fn me(&self) -> Result<Me, LinkError> {
        Ok(self.call(GetMe(json!({})), PATIENCE).await?)
    }

    pub async fn call<P>(&self, payload: P, patience: Duration) -> Result<P::Output, Failure>
    where
        P: Payload<Output: DeserializeOwned + Send> + Serialize + Send + 'static,
    {
        within(patience, JsonRequest::new(self.0.clone(), payload).send()).await
    }

    pub fn bot(&self) -> &Bot {
        &self.0
    }
}

pub async fn within<T>(
    patience: Duration,
    request: impl Future<Output = Result<T, RequestError>>,
) -> Result<T, Failure> {
    let answer = tokio::time::timeout(patience, request).await;
    Ok(answer.map_err(|_| Failure::Unreachable(format!("no answer in {} seconds", patience.as_secs())))??)
}

/// Holds no secret.
pub enum Failure {
    BadToken,
    RetryAfter(Duration),
    Moved(i64),
    /// Telegram's own description.
    Said(String),
    Unreachable(String),
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        match error {
            RequestError::Api(ApiError::InvalidToken) => Self::BadToken,
            RequestError::Api(ApiError::Unknown(said)) => Self::Said(one_line(&mask(&said), 300)),
            RequestError::Api(known) => Self::Said(one_line(&mask(&known.to_string()), 300)),
            RequestError::RetryAfter(wait) => Self::RetryAfter(wait.duration()),
            RequestError::MigrateToChatId(chat) => Self::Moved(chat.0),
            RequestError::Network(error) => Self::Unreachable(root_cause(&*error)),
            RequestError::Io(error) => Self::Unreachable(root_cause(&*error)),
            RequestError::InvalidJson { raw, .. } => {
                Self::Unreachable(format!("the answer is not the Bot API's: {}", one_line(&mask(&raw), 80)))
            }
        }
    }
}

impl Failure {
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Said(said) if said.to_lowercase().contains(words))
    }

    pub fn problem(&self) -> Problem {
        let waiting = "if it lasts, check the network and platforms.telegram.api_url; the daemon keeps trying";
        match self {
            Self::BadToken => Problem::new(
                format!("Telegram does not accept {}, which should look like 123456789:AAE...", KIND.secret),
                "get the token from @BotFather, and save it with `talaria init`",
            ),
            Self::RetryAfter(wait) => {
                Problem::new(format!("Telegram asks for a pause of {} seconds", wait.as_secs()), waiting)
            }
            Self::Moved(chat) => Problem::new(format!("the chat has moved to {chat}"), waiting),
            Self::Unreachable(why) => Problem::new(format!("cannot reach Telegram: {why}"), waiting),
            Self::Said(said) => {
                let fix = if self.says("conflict") {
                    "stop the other program that uses this bot's token, or give talaria a bot of its own"
                } else if self.is_refusal() {
                    "check that the bot is still in that chat, is not blocked, and may write there"
                } else {
                    waiting
                };
                Problem::new(format!("Telegram says: {said}"), fix)
            }
        }
    }

    pub fn is_refusal(&self) -> bool {
        ["bad request", "forbidden", "unauthorized"].iter().any(|kind| self.says(kind))
    }
}

impl From<Failure> for LinkError {
    fn from(failure: Failure) -> Self {
        let problem = failure.problem();
        match failure {
            Failure::BadToken => Self::Fatal(problem),
            Failure::RetryAfter(wait) => Self::Passing { problem, wait: Some(wait) },
            Failure::Moved(_) | Failure::Said(_) | Failure::Unreachable(_) => Self::Passing { problem, wait: None },
        }
    }
}

impl From<Failure> for SendError {
    fn from(failure: Failure) -> Self {
        let problem = failure.problem();
        match failure {
            Failure::RetryAfter(wait) => Self::RetryAfter(wait),
            Failure::Moved(chat) => Self::Moved(ChatId::new(chat)),
            _ if failure.says("entit") || failure.says("url") => Self::Markup(problem),
            _ if failure.is_refusal() => Self::Permanent(problem),
            // With a bad token too the answer waits, since the owner may well replace the token within the day.
            Failure::BadToken | Failure::Said(_) | Failure::Unreachable(_) => Self::Passing(problem),
        }
    }
}
