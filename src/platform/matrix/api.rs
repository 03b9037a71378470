//! Calls to the homeserver, and signing in.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::KIND;
use crate::config::Secrets;
use crate::message::Problem;
use crate::platform::Fault;
use crate::platform::kit::web::{Answer, quoted};
use crate::platform::kit::{Loose, Token, Web};

pub const HOMESERVER: &str = "MATRIX_HOMESERVER";
pub const TOKEN: &str = "MATRIX_ACCESS_TOKEN";
pub const USER: &str = "MATRIX_USER_ID";
pub const PASSWORD: &str = "MATRIX_PASSWORD";

pub struct Api {
    pub web: Web,
    login: Login,
    token: Token<SecretString>,
    me: OnceCell<String>,
}

enum Login {
    Token(SecretString),
    /// Transaction ids count per device, so every login is to the same one.
    Password {
        user: String,
        password: SecretString,
        device: String,
    },
}

impl Api {
    pub fn new(secrets: &Secrets) -> Result<Self, Problem> {
        let web = Web::new(KIND.title, secrets.address(HOMESERVER)?)?;
        let login = match secrets.get(PASSWORD).filter(|_| !secrets.has(TOKEN)) {
            Some(password) => {
                let device = secrets.plain("MATRIX_DEVICE_ID").unwrap_or("TALARIA").into();
                Login::Password { user: secrets.require_plain(USER)?.into(), password, device }
            }
            None => Login::Token(secrets.require(TOKEN).map_err(|Problem { cause, fix }| {
                Problem::new(cause, format!("{fix}; {USER} and {PASSWORD} do as well"))
            })?),
        };
        Ok(Self { web, login, token: Token::default(), me: OnceCell::new() })
    }

    /// The bot's user id.
    pub async fn me(&self) -> Result<&str, Fault> {
        let ask = async || {
            let id = self.get(&["account", "whoami"]).await?["user_id"].filled().map(str::to_owned);
            id.ok_or_else(|| Fault::outage(KIND.title, format!("{HOMESERVER} does not answer as a homeserver")))
        };
        Ok(self.me.get_or_try_init(ask).await?)
    }

    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        self.web.request(method, &[&["_matrix", "client", "v3"], path].concat())
    }

    pub async fn get(&self, path: &[&str]) -> Result<Value, Fault> {
        self.call(|| self.request(Method::GET, path)).await
    }

    pub async fn write(&self, method: Method, path: &[&str], body: &Value) -> Result<Value, Fault> {
        self.call(|| self.request(method.clone(), path).json(body)).await
    }

    pub async fn call(&self, request: impl Fn() -> RequestBuilder) -> Result<Value, Fault> {
        let signed = |token: Arc<SecretString>| {
            let request = request().bearer_auth(token.expose_secret());
            async move { self.read(&self.web.send(request).await?) }
        };
        self.token.using(|| self.sign_in(), signed).await
    }

    pub async fn token(&self) -> Result<Arc<SecretString>, Fault> {
        self.token.get(self.sign_in()).await
    }

    async fn sign_in(&self) -> Result<(SecretString, Duration), Fault> {
        let body = match &self.login {
            Login::Token(token) => return Ok((token.clone(), Duration::MAX)),
            Login::Password { user, password, device } => json!({
                "type": "m.login.password", "identifier": {"type": "m.id.user", "user": user},
                "password": password.expose_secret(), "device_id": device, "initial_device_display_name": "talaria",
            }),
        };
        let answer = self.web.send(self.request(Method::POST, &["login"]).json(&body)).await?;
        match self.read(&answer) {
            Err(Fault::Refused(problem)) if answer.status == StatusCode::FORBIDDEN => {
                Err(self.unauthorized(problem.cause))
            }
            session => Ok((session?["access_token"].text().into(), Duration::MAX)),
        }
    }

    fn read(&self, answer: &Answer) -> Result<Value, Fault> {
        let body: Value = answer.json()?;
        if answer.status.is_success() {
            return Ok(body);
        }
        Err(match (body["errcode"].text(), body["retry_after_ms"].as_u64()) {
            ("M_UNKNOWN_TOKEN", _) => self.unauthorized(format!("Matrix says: {}", quoted(body["error"].text()))),
            ("M_LIMIT_EXCEEDED", Some(wait)) => Fault::Throttled(Duration::from_millis(wait)),
            ("M_TOO_LARGE", _) => answer.fault("send something smaller"),
            _ => answer.fault("check that the bot is in the room and may write there"),
        })
    }

    fn unauthorized(&self, cause: String) -> Fault {
        let fix = match self.login {
            Login::Token(_) => format!("put a new token in {TOKEN}; signing out of its session ends a token"),
            Login::Password { .. } => format!("correct {USER} and {PASSWORD}"),
        };
        Fault::Unauthorized(Problem::new(cause, fix))
    }
}
