//! Calls with the app's token, and what DingTalk's two styles of error mean.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::{CLIENT_ID, CLIENT_SECRET, KIND};
use crate::config::{HttpUrl, Secrets};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::web::{Answer, quoted};
use crate::platform::kit::{Loose, Token, Web};

/// DingTalk does not say how long to wait.
pub const PAUSE: Duration = Duration::from_secs(5);
const GRANT: &str = "grant that permission on the app's Permissions page, and publish a version";

pub struct Api {
    pub web: Web,
    /// The older API, which takes uploads.
    pub old_web: Web,
    pub client_id: String,
    secret: SecretString,
    pub token: Token,
}

impl Api {
    pub fn new(secrets: &Secrets, address: Option<HttpUrl>) -> Result<Self, Problem> {
        let secret = secrets.require(CLIENT_SECRET)?;
        let client_id = secrets.require_plain(CLIENT_ID)?.to_owned();
        let at = |usual: &str| {
            let address = address.clone().map_or_else(|| usual.parse(), Ok);
            Web::new(KIND.title, address.map_err(|cause: String| Problem::new(cause, "set api_url"))?.0)
        };
        let (web, old_web) = (at("https://api.dingtalk.com")?, at("https://oapi.dingtalk.com")?);
        Ok(Self { web, old_web, client_id, secret, token: Token::default() })
    }

    pub async fn fetch_token(&self) -> Result<(String, Duration), Fault> {
        let body = json!({"appKey": self.client_id, "appSecret": self.secret.expose_secret()});
        let granted = self.sign_in(&["v1.0", "oauth2", "accessToken"], body).await?;
        Ok((
            granted["accessToken"].text().to_owned(),
            Duration::from_secs(granted["expireIn"].as_u64().unwrap_or(1800)),
        ))
    }

    /// An address that opens one connection.
    pub async fn stream_address(&self, topic: &str) -> Result<String, Fault> {
        let body = json!({
            "clientId": self.client_id,
            "clientSecret": self.secret.expose_secret(),
            "subscriptions": [{"type": "CALLBACK", "topic": topic}],
            "ua": concat!("talaria/", env!("CARGO_PKG_VERSION")),
        });
        let opened = self.sign_in(&["v1.0", "gateway", "connections", "open"], body).await?;
        Ok(format!("{}?ticket={}", opened["endpoint"].text(), escaped(opened["ticket"].text())))
    }

    async fn sign_in(&self, path: &[&str], body: Value) -> Result<Value, Fault> {
        let answer = self.web.send(self.web.request(Method::POST, path).json(&body)).await?;
        let is_dingtalks = answer.json::<Value>().is_ok_and(|body| body["code"].is_string());
        let is_denial = is_dingtalks && matches!(answer.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED);
        read(&answer).map_err(|fault| match fault {
            Fault::Refused(problem) | Fault::Unauthorized(problem) if is_denial => Fault::Unauthorized(Problem::new(
                format!("{CLIENT_ID} and {CLIENT_SECRET} are refused; {}", problem.cause),
                "copy both from the app's Credentials page",
            )),
            fault => fault,
        })
    }

    pub async fn call(&self, method: Method, path: &[&str], body: &Value) -> Result<Value, Fault> {
        let attempt = |token: Arc<String>| {
            let request = self.web.request(method.clone(), &[&["v1.0"], path].concat());
            let request = request.header("x-acs-dingtalk-access-token", token.as_str()).json(body);
            async move { read(&self.web.send(request).await?) }
        };
        self.token.using(|| self.fetch_token(), attempt).await
    }
}

pub fn escaped(text: &str) -> String {
    percent_encoding::utf8_percent_encode(text, percent_encoding::NON_ALPHANUMERIC).to_string()
}

pub fn is_lack_of_permission(problem: &Problem) -> bool {
    problem.fix == GRANT
}

fn refusal(said: &str, fix: &str) -> Problem {
    Problem::new(format!("{} says: {said}", KIND.title), fix)
}

fn stale_token(said: &str) -> Fault {
    Fault::Unauthorized(refusal(said, &format!("check {CLIENT_ID} and {CLIENT_SECRET}")))
}

fn read(answer: &Answer) -> Result<Value, Fault> {
    let body: Value = answer.json()?;
    if answer.status.is_success() {
        return Ok(body);
    }
    let code = body["code"].text();
    let said = format!("{} ({})", quoted(body["message"].text()), quoted(code));
    Err(match code {
        _ if ["QpsLimit", "tooFast", "too.fast"].iter().any(|sign| code.contains(sign)) => Fault::Throttled(PAUSE),
        "InvalidAuthentication" => stale_token(&said),
        _ if code.contains("PermissionDenied") => Fault::Refused(refusal(&said, GRANT)),
        _ => answer.fault("check that the robot is published, and in that chat"),
    })
}

/// The older API and the reply webhook fail within a good status. Their addresses hold secrets, which an error page
/// might repeat, so none is quoted.
pub fn read_old(answer: &Answer) -> Result<Value, Fault> {
    let body: Value = serde_json::from_slice(&answer.body).unwrap_or_default();
    let Some(code) = body["errcode"].as_i64() else {
        return Err(Fault::outage(KIND.title, format!("it answers {}, and not in the API's form", answer.status)));
    };
    let said = format!("{} (code {code})", quoted(body["errmsg"].text()));
    Err(match code {
        0 => return Ok(body),
        -1 => Fault::outage(KIND.title, said),
        90_018 | 130_101 | 410_100 | 660_026 => Fault::Throttled(PAUSE),
        40_014 | 42_001 => stale_token(&said),
        _ => Fault::Refused(refusal(&said, "look the code up in the open platform's list of errors")),
    })
}
