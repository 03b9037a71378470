//! One of the services under `media`, and a paid call to it.

use std::sync::Arc;

use reqwest::RequestBuilder;

use super::program::Program;
use crate::config::{ModelSettings, Profile, Secrets, ServiceSettings};
use crate::message::{Caller, Money, Problem};
use crate::model::{Endpoint, Failure, Ledger, ModelError, Provider};

pub struct Service {
    /// Under `media`.
    key: &'static str,
    way: Option<Way>,
}

pub enum Way {
    Server(Box<Server>),
    Program(Program),
}

pub struct Server {
    pub endpoint: Endpoint,
    key: &'static str,
    price: Money,
    secrets: Secrets,
    ledger: Arc<Ledger>,
}

impl Service {
    /// An endpoint with no price of its own is counted at `usual_dollars`, so that budgets hold by default.
    pub fn of(
        profile: &Profile,
        ledger: &Arc<Ledger>,
        key: &'static str,
        settings: Option<&ServiceSettings>,
        usual_dollars: f64,
    ) -> Result<Self, Problem> {
        let Some(settings) = settings else { return Ok(Self { key, way: None }) };
        let ServiceSettings { provider, name, base_url, api_key_env, price, command } = settings.clone();
        let blame = |fault: &str| profile.file.blame(&["media", key], fault);
        let way = match (command.split_first(), &name) {
            (Some((program, arguments)), None) => Way::Program(Program::new(key, program, arguments)),
            (None, Some(_)) => {
                let provider = provider.unwrap_or_else(|| if base_url.is_some() { "custom" } else { "openai" }.into());
                let model = ModelSettings { provider, name, base_url, api_key_env, ..ModelSettings::default() };
                Way::Server(Box::new(Server {
                    endpoint: Endpoint::new(&model).map_err(|fault| blame(&fault))?,
                    key,
                    price: Money::from_dollars(price.map_or(usual_dollars, |price| price.0)),
                    secrets: profile.secrets.clone(),
                    ledger: ledger.clone(),
                }))
            }
            _ => return Err(blame("give either a model's `name` or a `command`")),
        };
        Ok(Self { key, way: Some(way) })
    }

    pub fn way(&self) -> Result<&Way, ModelError> {
        self.way.as_ref().ok_or_else(|| {
            let key = self.key;
            let fix = format!("name a model or a command under media.{key} in config.yaml");
            ModelError::not_set_up(Problem::new(format!("media.{key} is not set up"), fix))
        })
    }
}

impl Server {
    pub async fn post(
        &self,
        caller: &Caller,
        path: &str,
        with_body: impl FnOnce(RequestBuilder) -> RequestBuilder,
    ) -> Result<Vec<u8>, ModelError> {
        let (endpoint, secrets) = (self.endpoint.clone(), self.secrets.clone());
        // A new client reads the system's certificates from the disk.
        let provider = tokio::task::spawn_blocking(move || Provider::new(endpoint, &secrets)).await;
        let provider = provider.map_err(|error| Failure::Unavailable.because(error.to_string()))?;
        let provider = provider.map_err(ModelError::not_set_up)?;
        let call = provider.post(path, with_body);
        let answer = self.ledger.paying_flat(caller, self.endpoint.label(), self.key, self.price, call).await;
        answer.map_err(|mut error| {
            // The usual fixes are about chat models.
            if !matches!(error.failure, Failure::OverBudget(_) | Failure::NotSetUp | Failure::Unrecorded) {
                error.problem.fix = format!("check media.{} in config.yaml, and its key in .env", self.key);
            }
            error
        })
    }
}
