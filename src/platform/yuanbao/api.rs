//! The signed token, and the HTTP calls that carry it.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::Offset;
use reqwest::{Method, RequestBuilder, StatusCode};
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{APP_ID, APP_SECRET, KIND};
use crate::message::{AccountId, Identity, Problem};
use crate::platform::Fault;
use crate::platform::kit::web::{Answer, quoted};
use crate::platform::kit::{Token, Web};

pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const SYSTEM: &str = if cfg!(target_os = "macos") { "Darwin" } else { "Linux" };
const CHINA: Offset = Offset::constant(8);
/// The code that asks for a fresh signature.
const SIGN_AGAIN: i64 = 10099;
const MORE_SIGNATURES: usize = 3;
const ASSUMED_LIFE: Duration = Duration::from_secs(600);

pub struct App {
    pub id: String,
    pub secret: SecretString,
    pub instance_id: String,
    /// One of Tencent's test environments.
    pub route: Option<String>,
}

pub struct Api {
    pub web: Web,
    pub app: App,
    token: Token<Grant>,
    bot_id: OnceLock<String>,
}

#[derive(Deserialize)]
pub struct Grant {
    pub token: String,
    pub bot_id: String,
    source: Option<String>,
    duration: Option<u64>,
}

impl Grant {
    pub fn identity(&self) -> Identity {
        Identity { account: AccountId::new(&self.bot_id), handle: self.bot_id.clone(), ..Identity::default() }
    }

    pub fn source(&self) -> Option<&str> {
        self.source.as_deref().filter(|source| !source.is_empty())
    }
}

impl Api {
    pub fn new(web: Web, app: App) -> Self {
        Self { web, app, token: Token::default(), bot_id: OnceLock::new() }
    }

    pub async fn grant(&self) -> Result<Arc<Grant>, Fault> {
        self.token.get(self.sign_in()).await
    }

    /// Known without a fresh token, since signing one after an eviction may throw the other login out.
    pub async fn bot_id(&self) -> Result<String, Fault> {
        match self.bot_id.get() {
            Some(id) => Ok(id.clone()),
            None => Ok(self.grant().await?.bot_id.clone()),
        }
    }

    pub async fn forget(&self, refused: &Arc<Grant>) {
        self.token.forget(refused).await;
    }

    pub async fn call<T: DeserializeOwned>(&self, request: impl Fn(&Web) -> RequestBuilder) -> Result<T, Fault> {
        let (request, fix) = (&request, "send the file again");
        let call = |grant: Arc<Grant>| async move {
            let request = self.introduced(request(&self.web)).header("X-ID", &grant.bot_id);
            let request = request.header("X-Token", &grant.token).header("X-Source", grant.source().unwrap_or("web"));
            let answer = self.web.send(request).await?;
            match answer.status {
                StatusCode::UNAUTHORIZED => Err(Fault::Unauthorized(answer.fault(&fix_credentials()).into_problem())),
                _ => data_of(&answer, fix),
            }
        };
        self.token.using(|| self.sign_in(), call).await
    }

    /// Tencent publishes no code for a wrong secret, so no refusal is taken as final.
    async fn sign_in(&self) -> Result<(Grant, Duration), Fault> {
        let mut answer = self.sign().await?;
        for _ in 0..MORE_SIGNATURES {
            if answer.json::<Value>().is_ok_and(|body| body["code"] == SIGN_AGAIN) {
                tokio::time::sleep(Duration::from_secs(1)).await;
                answer = self.sign().await?;
            }
        }
        let grant: Grant = data_of(&answer, &fix_credentials())?;
        self.bot_id.get_or_init(|| grant.bot_id.clone());
        let life = grant.duration.filter(|seconds| *seconds > 0).map_or(ASSUMED_LIFE, Duration::from_secs);
        Ok((grant, life))
    }

    async fn sign(&self) -> Result<Answer, Fault> {
        let nonce = format!("{:032x}", fastrand::u128(..));
        let timestamp = format!("{:.0}", Timestamp::now().display_with_offset(CHINA));
        let (id, secret) = (&self.app.id, self.app.secret.expose_secret());
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        let signature = hex::encode(hmac::sign(&key, format!("{nonce}{timestamp}{id}{secret}").as_bytes()));
        let request = self.web.request(Method::POST, &["api", "v5", "robotLogic", "sign-token"]);
        let body = json!({"app_key": id, "nonce": nonce, "timestamp": timestamp, "signature": signature});
        self.web.send(self.introduced(request).json(&body)).await
    }

    fn introduced(&self, request: RequestBuilder) -> RequestBuilder {
        let request = request.header("X-AppVersion", VERSION).header("X-Bot-Version", VERSION);
        let request = request.header("X-OperationSystem", SYSTEM).header("X-Instance-Id", &self.app.instance_id);
        self.app.route.iter().fold(request, |request, route| request.header("X-Route-Env", route))
    }
}

pub fn fix_credentials() -> String {
    format!("check {APP_ID} and {APP_SECRET} against the Yuanbao app, and this machine's clock")
}

/// Some answers hold their data under `data`, and some at the top.
fn data_of<T: DeserializeOwned>(answer: &Answer, fix: &str) -> Result<T, Fault> {
    if !answer.status.is_success() {
        return Err(answer.fault(fix));
    }
    let body: Value = answer.json()?;
    if let Some(code) = body["code"].as_i64().filter(|code| *code != 0) {
        let said = quoted(body["msg"].as_str().unwrap_or_default());
        return Err(Fault::Refused(Problem::new(format!("Yuanbao refuses with code {code}: {said}"), fix)));
    }
    T::deserialize(body.get("data").filter(|data| data.is_object()).unwrap_or(&body))
        .map_err(|_| Fault::outage(KIND.title, "its answer is not in the API's form"))
}
