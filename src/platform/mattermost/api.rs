//! The REST API.

use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{KIND, TOKEN, URL};
use crate::config::{HttpUrl, Profile};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::Web;
use crate::platform::kit::web::{Answer, quoted};

pub struct Api {
    pub web: Web,
    pub token: SecretString,
    pub socket_address: String,
}

impl Api {
    pub fn new(profile: &Profile) -> Result<Self, Problem> {
        let token = profile.secrets.require(TOKEN)?;
        let wrong = |cause: String| Problem::new(cause, format!("set {URL} to the address that you open it at"));
        let server = profile.secrets.plain(URL).ok_or_else(|| wrong(format!("{URL} is not set")))?;
        let HttpUrl(mut base) = server.parse::<HttpUrl>().map_err(|why| wrong(format!("{URL}: {why}")))?;
        base.set_path(&format!("{}/api/v4", base.path().trim_end_matches('/').trim_end_matches("/api/v4")));
        Ok(Self { socket_address: format!("{base}/websocket"), web: Web::new(KIND.title, base)?, token })
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.web.request(method, path).bearer_auth(self.token.expose_secret())
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value, Fault> {
        self.send(self.request(Method::GET, path)).await
    }

    pub async fn call(&self, method: Method, path: &[&str], body: &Value) -> Result<Value, Fault> {
        self.send(self.request(method, path).json(body)).await
    }

    pub async fn send(&self, request: RequestBuilder) -> Result<Value, Fault> {
        judged(&self.web.send(request).await?)
    }
}

pub fn judged(answer: &Answer) -> Result<Value, Fault> {
    let fix = match answer.status {
        status if status.is_success() => return answer.json(),
        StatusCode::UNAUTHORIZED => {
            let fix = "enable the bot, create a token for it, and give that to `talaria init --platform mattermost`";
            return Err(Fault::Unauthorized(Problem::new(format!("Mattermost rejects {TOKEN}"), fix)));
        }
        StatusCode::FORBIDDEN => "add the bot to that team and channel, and check what its role may do there",
        StatusCode::PAYLOAD_TOO_LARGE => "lower media.max_upload_mb, or raise the server's Maximum File Size",
        _ => "check MATTERMOST_URL and the chat's id",
    };
    let said = answer.json::<Value>().unwrap_or_default();
    Err(match (answer.fault(fix), said["message"].as_str()) {
        (Fault::Refused(_), Some(why)) => {
            Fault::Refused(Problem::new(format!("Mattermost says: {}", quoted(why)), fix))
        }
        (fault, _) => fault,
    })
}
