//! Calls to Meta's Graph API, and what its error codes mean.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::KIND;
use crate::config::{HttpUrl, Secrets};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::web::quoted;
use crate::platform::kit::{Loose, Web};

pub const TOKEN: &str = "WHATSAPP_CLOUD_ACCESS_TOKEN";
pub const PHONE: &str = "WHATSAPP_CLOUD_PHONE_NUMBER_ID";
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
        Some(3 | 10 | 200..=299) => format!("give {TOKEN} the permission whatsapp_business_messaging"),
        Some(131_030) => "add the person to the test number's recipients".into(),
        Some(131_047) => super::window::REOPEN.into(),
        Some(132_000..=132_999) => {
            "platforms.whatsapp.template must be approved, with {{1}} as its one variable".into()
        }
        _ => "look the code up among the Cloud API's error codes".into(),
    };
    Problem::new(format!("WhatsApp says: {} (code {})", quoted(said.unwrap_or_default()), error["code"]), fix)
}
