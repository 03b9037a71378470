//! Calls to Meta's Graph API, and what its error codes mean.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use ring::hmac;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::KIND;
use super::webhook::APP_SECRET;
use crate::config::{HttpUrl, Secrets};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::web::quoted;
use crate::platform::kit::{Loose, Web};

pub const TOKEN: &str = "WHATSAPP_CLOUD_ACCESS_TOKEN";
pub const PHONE: &str = "WHATSAPP_CLOUD_PHONE_NUMBER_ID";
const PERMISSION: &str = "whatsapp_business_messaging";
const USUAL_VERSION: &str = "v25.0";

pub struct Api {
    pub web: Web,
    pub phone: String,
    token: SecretString,
    version: String,
}

impl Api {
    pub fn new(secrets: &Secrets, url: Option<HttpUrl>) -> Result<Self, Problem> {
        let url = url.map_or_else(|| "https://graph.facebook.com".parse(), Ok);
        let HttpUrl(url) = url.map_err(|cause| Problem::new(cause, "correct platforms.whatsapp.api_url"))?;
        Ok(Self {
            token: secrets.require(TOKEN)?,
            phone: secrets.require_plain(PHONE)?.into(),
            version: secrets.plain("WHATSAPP_CLOUD_API_VERSION").unwrap_or(USUAL_VERSION).into(),
            web: Web::new(KIND.title, url)?,
        })
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.signed(self.web.request(method, &[&[self.version.as_str()], path].concat()))
    }

    pub fn signed(&self, request: RequestBuilder) -> RequestBuilder {
        request.bearer_auth(self.token.expose_secret())
    }

    pub async fn own_number(&self) -> Result<String, Fault> {
        let request = self.request(Method::GET, &[&self.phone]).query(&[("fields", "display_phone_number")]);
        match self.call(request).await {
            Err(Fault::Refused(problem)) => Err(Fault::Refused(Problem::new(
                problem.cause,
                format!("check {PHONE}, which is not the number itself, and that the token's user may use it"),
            ))),
            phone => Ok(phone?["display_phone_number"].text().into()),
        }
    }

    /// Reading the number proves neither that the bot may write, nor that the webhook will take Meta's calls.
    pub async fn fault_in_set_up(&self, app_secret: &hmac::Key) -> Option<Problem> {
        let proof = hex::encode(hmac::sign(app_secret, self.token.expose_secret().as_bytes()));
        let request = self.request(Method::GET, &["me", "permissions"]).query(&[("appsecret_proof", proof)]);
        let is_granted = |entry: &Value| entry["permission"] == PERMISSION && entry["status"] == "granted";
        match self.call(request).await {
            Ok(listed) if !listed["data"].as_array()?.iter().any(is_granted) => Some(Problem::new(
                format!("without the permission {PERMISSION} the bot cannot write"),
                format!("make a token that has it, and put that in {TOKEN}"),
            )),
            Err(Fault::Refused(problem)) if problem.cause.contains("appsecret_proof") => Some(Problem::new(
                format!("{APP_SECRET} is not the secret of the token's app, so every message would be turned away"),
                "copy it from the app's basic settings",
            )),
            // If Meta will not list them, the call that needs one names it.
            Ok(_) | Err(_) => None,
        }
    }

    pub async fn call(&self, request: RequestBuilder) -> Result<Value, Fault> {
        let answer = self.web.send(request).await?;
        let body: Value = answer.json()?;
        if answer.status.is_success() {
            return Ok(body);
        }
        let (error, pause) = (&body["error"], |seconds| Fault::Throttled(Duration::from_secs(seconds)));
        Err(match error["code"].as_u64() {
            None => answer.fault("check platforms.whatsapp.api_url"),
            Some(0 | 190) => Fault::Unauthorized(problem(error)),
            Some(130_429) => pause(1),
            Some(131_056) => pause(6),
            Some(4 | 80_007) => pause(60),
            Some(code) if answer.status.is_server_error() || [1, 2, 131_000, 131_016, 133_004].contains(&code) => {
                Fault::outage(KIND.title, problem(error).cause)
            }
            Some(_) => Fault::Refused(problem(error)),
        })
    }
}

/// For an error in an answer or in a status.
pub fn problem(error: &Value) -> Problem {
    let said =
        [&error["error_data"]["details"], &error["message"], &error["title"]].into_iter().find_map(Loose::filled);
    let fix = match error["code"].as_u64() {
        Some(0 | 190) => format!("put a system user's token in {TOKEN}; the one on the app's page soon expires"),
        Some(3 | 10 | 200..=299) => format!("give {TOKEN} the permission {PERMISSION}"),
        Some(131_030) => "add the person to the test number's recipients".into(),
        Some(131_047) => super::window::REOPEN.into(),
        Some(132_000..=132_999) => {
            "platforms.whatsapp.template must be approved, with {{1}} as its one variable".into()
        }
        _ => "look the code up among the Cloud API's error codes".into(),
    };
    Problem::new(format!("WhatsApp says: {} (code {})", quoted(said.unwrap_or_default()), error["code"]), fix)
}
