//! The access token, calls, and what their failures mean. QQ's code says more than the HTTP status, which may be 200.

use std::sync::Arc;
use std::time::Duration;

use reqwest::header::AUTHORIZATION;
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{APP_ID, KIND, SECRET, Settings};
use crate::config::{HttpUrl, Secrets};
use crate::message::{AccountId, ChatKind, Identity, Problem, Recipient};
use crate::platform::kit::web::{Answer, quoted, required};
use crate::platform::kit::{Loose, Token, Web};
use crate::platform::{Fault, SendError};

pub struct Api {
    pub web: Web,
    tokens: Web,
    app_id: String,
    secret: SecretString,
    /// With its `QQBot ` before it.
    pub token: Token<SecretString>,
}

pub const UNASKED_REFUSED: u64 = 40_034_105;

pub struct Failure {
    /// QQ's own, or 0.
    pub code: u64,
    pub fault: Fault,
}

pub struct Me {
    pub identity: Identity,
    pub id: String,
}

impl Api {
    pub fn new(secrets: &Secrets, settings: Settings) -> Result<Self, Problem> {
        let web = |url: Option<HttpUrl>, usual: &str| {
            let url = url.map_or_else(|| usual.parse(), Ok);
            Web::new(KIND.title, url.map_err(|cause| Problem::new(cause, "set it under platforms.qq"))?.0)
        };
        Ok(Self {
            web: web(settings.api_url, "https://api.sgroup.qq.com")?,
            tokens: web(settings.token_url, "https://bots.qq.com/app/getAppAccessToken")?,
            app_id: secrets.require_plain(APP_ID)?.into(),
            secret: secrets.require(SECRET)?,
            token: Token::default(),
        })
    }

    pub async fn fetch_token(&self) -> Result<(SecretString, Duration), Fault> {
        let credentials = json!({"appId": self.app_id, "clientSecret": self.secret.expose_secret()});
        let granted = judge(&self.tokens.send(self.tokens.request(Method::POST, &[]).json(&credentials)).await?)?;
        let life = Duration::from_secs(number(&granted["expires_in"]).unwrap_or(60));
        Ok((format!("QQBot {}", required(&granted["access_token"])?).into(), life))
    }

    pub async fn call(&self, method: Method, path: &[&str], body: Option<&Value>) -> Result<Value, Failure> {
        let attempt = |token: Arc<SecretString>| {
            let request = self.web.request(method.clone(), path).header(AUTHORIZATION, token.expose_secret());
            let request = request.header("X-Union-Appid", &self.app_id);
            let request = if let Some(body) = body { request.json(body) } else { request };
            async move {
                match judge(&self.web.send(request).await?) {
                    Err(Failure { fault: fault @ Fault::Unauthorized(_), .. }) => Err(fault),
                    judged => Ok(judged),
                }
            }
        };
        self.token.using(|| self.fetch_token(), attempt).await?
    }

    /// To one of a chat's resources, such as its `messages`.
    pub async fn post(&self, to: &Recipient, resource: &str, body: &Value) -> Result<Value, Failure> {
        let chats = if to.chat.kind == ChatKind::Group { "groups" } else { "users" };
        self.call(Method::POST, &["v2", chats, to.chat.id.as_str(), resource], Some(body)).await
    }

    pub async fn me(&self) -> Result<Me, Fault> {
        let user = self.call(Method::GET, &["users", "@me"], None).await?;
        let (account, handle) = (AccountId::new(&self.app_id), required(&user["username"])?);
        let invite = user["share_url"].filled().map(str::to_owned);
        Ok(Me { identity: Identity { account, handle, invite, ..Identity::default() }, id: required(&user["id"])? })
    }
}

fn judge(answer: &Answer) -> Result<Value, Failure> {
    let said = answer.json::<Value>();
    let field = |name: &str| said.as_ref().ok().and_then(|said| said.get(name));
    let code = ["code", "err_code"].into_iter().find_map(|name| field(name)?.as_u64()).unwrap_or_default();
    if code == 0 && answer.status.is_success() {
        return Ok(if answer.body.is_empty() { Value::Null } else { said? });
    }
    let words = format!("{} ({code})", quoted(field("message").and_then(Value::as_str).unwrap_or_default()));
    let problem = |fix: &str| Problem::new(format!("QQ says: {words}"), fix);
    let credentials = || problem(&format!("copy {APP_ID} and {SECRET} from https://q.qq.com, and run `talaria init`"));
    let fault = match code {
        11298 => Fault::Passing(problem("add this machine's address to the bot's IP allowlist at https://q.qq.com")),
        10004 | 11241..=11244 | 100_007 | 100_016 => Fault::Unauthorized(credentials()),
        _ if answer.status == StatusCode::UNAUTHORIZED => Fault::Unauthorized(credentials()),
        50002 | 100_001 => Fault::Throttled(Duration::from_secs(2)),
        40_034_100 => Fault::Throttled(Duration::from_secs(60)),
        50001 | 304_082 | 304_083 | 40_034_004 | 40_054_006 | 40_093_001 | 50_000_000.. => {
            Fault::outage(KIND.title, &words)
        }
        _ if code == 0 || answer.status == StatusCode::TOO_MANY_REQUESTS || answer.status.is_server_error() => {
            answer.fault("check platforms.qq.api_url")
        }
        _ => Fault::Refused(problem("check that the bot is in that chat, and its permissions at https://q.qq.com")),
    };
    Err(Failure { code, fault })
}

/// QQ writes some numbers as strings.
pub fn number(field: &Value) -> Option<u64> {
    field.as_u64().or_else(|| field.as_str()?.parse().ok())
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
    fn from(Failure { code, fault }: Failure) -> Self {
        match code {
            22009 | 40_034_102 | UNASKED_REFUSED | 40_054_013 => Self::WindowClosed(Problem::new(
                format!("no reply can be made, and an unasked message is refused: {}", fault.into_problem().cause),
                "write to the bot again, and allow its unasked messages in that chat's settings in QQ",
            )),
            _ => fault.into(),
        }
    }
}
