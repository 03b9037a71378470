//! The Web API, which answers most failures with status 200 and a code.

use reqwest::Method;
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use super::{APP_TOKEN, BOT_TOKEN, KIND};
use crate::config::{HttpUrl, Profile};
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::Web;
use crate::platform::kit::web::{Answer, quoted, required};

pub const ADD_SCOPES: &str = "add that under the app's OAuth & Permissions, and install the app again";

pub struct Api {
    pub web: Web,
    pub bot_token: SecretString,
    app_token: SecretString,
}

pub type Arguments<'a> = [(&'a str, &'a str)];

/// With Slack's code for it, if it gave one.
pub struct Failure(pub String, pub Fault);

impl Api {
    pub fn new(profile: &Profile, url: Option<HttpUrl>) -> Result<Self, Problem> {
        let url = url.map_or_else(|| "https://slack.com/api".parse(), Ok);
        let HttpUrl(url) = url.map_err(|why| Problem::new(why, "set platforms.slack.api_url"))?;
        let (bot_token, app_token) = (profile.secrets.require(BOT_TOKEN)?, profile.secrets.require(APP_TOKEN)?);
        Ok(Self { web: Web::new(KIND.title, url)?, bot_token, app_token })
    }

    pub async fn call(&self, method: &str, arguments: &Arguments<'_>) -> Result<Value, Failure> {
        Ok(self.call_as(BOT_TOKEN, method, arguments).await?.0)
    }

    /// Good for one connection.
    pub async fn socket_address(&self) -> Result<String, Fault> {
        required(&self.call_as(APP_TOKEN, "apps.connections.open", &[]).await?.0["url"])
    }

    /// Arguments go as a form, which every method takes, and those that are empty are left out.
    pub async fn call_as(
        &self,
        variable: &str,
        method: &str,
        arguments: &Arguments<'_>,
    ) -> Result<(Value, Answer), Failure> {
        let token = if variable == APP_TOKEN { &self.app_token } else { &self.bot_token };
        let given = Vec::from_iter(arguments.iter().filter(|(_, value)| !value.is_empty()));
        let request = self.web.request(Method::POST, &[method]).bearer_auth(token.expose_secret()).form(&given);
        let answer = self.web.send(request).await?;
        if !answer.status.is_success() {
            return Err(answer.fault("check platforms.slack.api_url").into());
        }
        let said: Value = answer.json()?;
        if said["ok"] == true {
            return Ok((said, answer));
        }
        let code = quoted(said["error"].as_str().unwrap_or("no reason"));
        let fault = fault_of(&code, variable, &said);
        Err(Failure(code, fault))
    }
}

fn fault_of(code: &str, variable: &str, said: &Value) -> Fault {
    let refused = |fix: &str| Fault::Refused(Problem::new(format!("Slack says: {code}"), fix));
    let rejected = |fix: &str| Fault::Unauthorized(Problem::new(format!("Slack rejects {variable}: {code}"), fix));
    match code {
        "missing_scope" | "not_allowed_token_type" | "invalid_auth" | "token_revoked" if variable == APP_TOKEN => {
            rejected("generate an app-level token (it begins with xapp) with the scope connections:write")
        }
        "invalid_auth"
        | "not_authed"
        | "token_revoked"
        | "token_expired"
        | "account_inactive"
        | "not_allowed_token_type" => {
            rejected("install the app, and give `talaria init --platform slack` its Bot User OAuth Token")
        }
        "missing_scope" => {
            let needed = quoted(said["needed"].as_str().unwrap_or_default());
            Fault::Refused(Problem::new(format!("the Slack app lacks the scope {needed}"), ADD_SCOPES))
        }
        "ratelimited" | "rate_limited" => Fault::Throttled(std::time::Duration::from_secs(2)),
        "internal_error" | "fatal_error" | "service_unavailable" | "request_timeout" | "team_added_to_org" => {
            Fault::outage(KIND.title, code)
        }
        "not_in_channel" | "channel_not_found" => refused("check the id, and /invite the bot to that channel"),
        "messages_tab_disabled" => refused("turn the Messages tab on under the app's App Home"),
        _ => refused("look that code up at https://docs.slack.dev/reference/methods"),
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self(String::new(), fault)
    }
}

impl From<Failure> for Fault {
    fn from(Failure(_, fault): Failure) -> Self {
        fault
    }
}
