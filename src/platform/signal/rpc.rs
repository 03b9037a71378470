//! signal-cli's JSON-RPC, over HTTP.

use std::time::Duration;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::KIND;
use crate::config::Secrets;
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::web::{PATIENCE_FOR_FILES, quoted};
use crate::platform::kit::{Loose, Web};

pub const URL: &str = "SIGNAL_HTTP_URL";
pub const ACCOUNT: &str = "SIGNAL_ACCOUNT";
const USUAL_PAUSE: Duration = Duration::from_secs(60);

pub struct Rpc {
    pub web: Web,
    pub account: String,
}

impl Rpc {
    pub fn new(secrets: &Secrets) -> Result<Self, Problem> {
        Ok(Self { account: secrets.require_plain(ACCOUNT)?.into(), web: Web::new(KIND.title, secrets.address(URL)?)? })
    }

    pub fn frame(&self, method: &str, mut params: Value) -> Value {
        params["account"] = self.account.as_str().into();
        json!({"jsonrpc": "2.0", "id": method, "method": method, "params": params})
    }

    pub fn request(&self, method: &str, params: Value) -> RequestBuilder {
        self.web.request(Method::POST, &["api", "v1", "rpc"]).json(&self.frame(method, params))
    }

    pub async fn call(&self, method: &str, params: Value) -> Result<Value, Fault> {
        self.answer_to(self.request(method, params)).await
    }

    pub async fn contacts(&self) -> Result<Value, Fault> {
        self.call("listContacts", json!({"allRecipients": true})).await
    }

    /// Returns the message's timestamp, which is its id. signal-cli goes on with a send that is given up on, so
    /// impatience would double it.
    pub async fn send(&self, message: Value) -> Result<u64, Fault> {
        let sent = self.answer_to(self.request("send", message).timeout(PATIENCE_FOR_FILES)).await?;
        undelivered(&sent).map_or(Ok(sent["timestamp"].as_u64().unwrap_or_default()), Err)
    }

    async fn answer_to(&self, request: RequestBuilder) -> Result<Value, Fault> {
        result(self.web.send(request).await?.json()?)
    }
}

pub fn result(mut response: Value) -> Result<Value, Fault> {
    if let Some(result) = response.get_mut("result") {
        return Ok(result.take());
    }
    let error = &response["error"];
    let said = format!("signal-cli says: {}", quoted(error["message"].text()));
    let is_about = |words: &[&str]| words.iter().any(|word| said.contains(word));
    Err(undelivered(&error["data"]["response"]).unwrap_or_else(|| match error["code"].as_i64() {
        Some(-5) => Fault::Throttled(USUAL_PAUSE),
        Some(-32602) => no_account(&said),
        _ if is_about(&["Authorization failed", "AuthorizationFailed"]) => no_account(&said),
        Some(-3 | -32603) | None if !is_about(&["AttachmentInvalid"]) => Fault::outage(KIND.title, &said),
        _ => Fault::Refused(Problem::new(&said, "see signal-cli's log")),
    }))
}

/// It passes, since it is mended in signal-cli with no change here.
pub fn no_account(cause: &str) -> Fault {
    Fault::Passing(Problem::new(
        cause,
        format!("register or link {ACCOUNT} in signal-cli, with + and the country's code"),
    ))
}

/// A send that has reached anyone counts, since a second try would show the others a repeat.
fn undelivered(sent: &Value) -> Option<Fault> {
    let results = sent["results"].items();
    let first = results.first().filter(|_| results.iter().all(|result| result["type"] != "SUCCESS"))?;
    let refused = |cause, fix| Fault::Refused(Problem::new(cause, fix));
    Some(match first["type"].text() {
        "RATE_LIMIT_FAILURE" => {
            Fault::Throttled(first["retryAfterSeconds"].as_u64().map_or(USUAL_PAUSE, Duration::from_secs))
        }
        "UNREGISTERED_FAILURE" => refused("the recipient is no longer on Signal", "reach them another way"),
        "IDENTITY_FAILURE" => refused("the recipient's safety number has changed", "accept it with `signal-cli trust`"),
        other => Fault::outage(KIND.title, format!("the send ended in {}", quoted(other))),
    })
}
