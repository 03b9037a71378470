//! Calls with the tenant's token, and what Feishu's error codes mean.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{APP_ID, APP_SECRET, DOMAIN, KIND};
use crate::config::{HttpUrl, Secrets};
use crate::message::Problem;
use crate::platform::kit::web::{Answer, quoted};
use crate::platform::kit::{Loose, Token, Web};
use crate::platform::{Fault, SendError};

pub struct Api {
    pub web: Web,
    pub app_id: String,
    secret: SecretString,
    token: Token,
}

pub struct Failure {
    /// Zero where Feishu has named none.
    pub code: i64,
    pub fault: Fault,
}

impl Api {
    pub fn new(secrets: &Secrets, address: Option<HttpUrl>, domain: &str) -> Result<Self, Problem> {
        let secret = secrets.require(APP_SECRET)?;
        let app_id = secrets.require_plain(APP_ID)?.to_owned();
        let address = address.map_or_else(|| format!("https://open.{domain}").parse(), Ok);
        let address = address.map_err(|cause: String| Problem::new(cause, "set api_url"))?;
        Ok(Self { web: Web::new(KIND.title, address.0)?, app_id, secret, token: Token::default() })
    }

    pub async fn token(&self) -> Result<Arc<String>, Fault> {
        self.token.get(self.fetch_token()).await
    }

    pub async fn fetch_token(&self) -> Result<(String, Duration), Fault> {
        let body = json!({"app_id": self.app_id, "app_secret": self.secret.expose_secret()});
        let granted = self.sign_in(&["open-apis", "auth", "v3", "tenant_access_token", "internal"], body).await?;
        let life = Duration::from_secs(granted["expire"].as_u64().unwrap_or(1800));
        Ok((granted["tenant_access_token"].text().to_owned(), life))
    }

    /// Where to open the long connection, and how to keep it.
    pub async fn endpoint(&self) -> Result<Value, Fault> {
        let body = json!({"AppID": self.app_id, "AppSecret": self.secret.expose_secret()});
        self.sign_in(&["callback", "ws", "endpoint"], body).await
    }

    async fn sign_in(&self, path: &[&str], body: Value) -> Result<Value, Fault> {
        let answer = self.web.send(self.web.request(Method::POST, path).json(&body)).await?;
        read(&answer).map_err(|Failure { code, fault }| match fault {
            Fault::Refused(Problem { cause, .. }) if code != 0 => Fault::Unauthorized(Problem::new(
                format!("{APP_ID} and {APP_SECRET} are refused; {cause}"),
                format!("copy both from the app's Credentials page, and for a Lark app set {DOMAIN}=lark"),
            )),
            fault => fault,
        })
    }

    pub fn request(&self, method: Method, path: &[&str], token: &str) -> RequestBuilder {
        self.web.request(method, &[&["open-apis"], path].concat()).bearer_auth(token)
    }

    /// Returns the whole answer, most of which is under `data`.
    pub async fn call(
        &self,
        method: Method,
        path: &[&str],
        fill: impl Fn(RequestBuilder) -> RequestBuilder,
    ) -> Result<Value, Failure> {
        let attempt = |token: Arc<String>| {
            let request = fill(self.request(method.clone(), path, &token));
            async move {
                match read(&self.web.send(request).await?) {
                    Err(Failure { fault: fault @ Fault::Unauthorized(_), .. }) => Err(fault),
                    outcome => Ok(outcome),
                }
            }
        };
        self.token.using(|| self.fetch_token(), attempt).await?
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value, Failure> {
        self.call(Method::GET, path, |request| request).await
    }

    /// The message, followed by those that it forwards. A card comes as it was sent.
    pub async fn messages(&self, id: &str) -> Result<Vec<Value>, Failure> {
        let query = [("card_msg_content_type", "user_card_content"), ("with_sender_name", "true")];
        let found = self.call(Method::GET, &["im", "v1", "messages", id], |request| request.query(&query)).await?;
        Ok(found["data"]["items"].items().to_vec())
    }
}

fn read(answer: &Answer) -> Result<Value, Failure> {
    let body: Value = answer.json()?;
    let code = match body["code"].as_i64() {
        Some(0) => return Ok(body),
        Some(code) => code,
        None => return Err(answer.fault("check api_url in the config").into()),
    };
    let said = format!("{} (code {code})", quoted(body["msg"].text()));
    let refused = |fix: &str| Fault::Refused(Problem::new(format!("{} says: {said}", KIND.title), fix));
    let fault = match code {
        230_020 | 99_991_400 => {
            let reset = answer.headers.get("x-ogw-ratelimit-reset").and_then(|reset| reset.to_str().ok()?.parse().ok());
            Fault::Throttled(Duration::from_secs(reset.unwrap_or(1)))
        }
        99_991_661 | 99_991_663..=99_991_665 => Fault::Unauthorized(
            refused(&format!("check {APP_ID} and {APP_SECRET}, and that the app is enabled")).into_problem(),
        ),
        // Busy, still sending the same message, and an error within.
        1 | 230_049 | 1_000_040_343 => Fault::outage(KIND.title, &said),
        _ if answer.status.is_server_error() => Fault::outage(KIND.title, &said),
        99_991_672 | 230_027 => refused("add that scope under the app's Permissions, and publish a version"),
        99_991_403 => refused("the month's API calls are used up; raise the tenant's quota"),
        230_002 => refused("add the bot to the group"),
        230_006 => refused("add the Bot feature to the app, and publish a version"),
        230_013 => refused("add that person to the app's availability, and publish a version"),
        _ => refused("look the code up in the open platform's list of errors"),
    };
    Err(Failure { code, fault })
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
            // The content is malformed, or no card can be made of it.
            230_001 | 230_099 => Self::Markup(fault.into_problem()),
            _ => fault.into(),
        }
    }
}
