//! One model at one address: the config's words, filled in from the vendor's row and the catalogue.

use std::num::NonZeroU32;
use std::time::Duration;

use secrecy::SecretString;
use url::Url;

use super::Vendor;
use super::catalogue::Facts;
use crate::config::{Api, HttpUrl, ModelSettings, Price, is_secret_name};
use crate::message::text::nearest;

#[derive(Clone, Debug)]
pub struct Endpoint {
    pub vendor: &'static Vendor,
    pub api: Api,
    pub name: String,
    pub base_url: Url,
    pub facts: Facts,
    pub settings: ModelSettings,
}

/// A model that an owner has asked for. What is left out stays as it is, or is the provider's usual.
pub struct WantedModel {
    pub provider: String,
    pub name: Option<String>,
    pub base_url: Option<HttpUrl>,
    pub key: Option<SecretString>,
    /// Whether a stored key may go to a new address, where whoever chose the address could read it.
    pub may_move_keys: bool,
}

impl Endpoint {
    /// The error begins with the key at fault.
    pub fn new(settings: &ModelSettings) -> Result<Self, String> {
        let vendor = Vendor::named(&settings.provider).ok_or_else(|| unknown_provider(&settings.provider))?;
        let required = |key: &str| format!("`{key}` is missing, and provider {} has no default for it", vendor.name);
        let name = settings
            .name
            .iter()
            .chain(&vendor.model)
            .find(|name| !name.trim().is_empty())
            .ok_or_else(|| required("name"))?;
        let base_url = settings.base_url.as_ref().or(vendor.base_url.as_ref()).ok_or_else(|| required("base_url"))?;
        // People paste the key itself here, so the error does not repeat it.
        let is_key = |name: &String| !is_secret_name(name) || (name.len() > 30 && *name != name.to_uppercase());
        if settings.api_key_env.0.iter().any(is_key) {
            return Err(
                "`api_key_env` takes the name of an entry in .env, such as MODEL_API_KEY, not the key itself".into()
            );
        }
        Ok(Self {
            vendor,
            api: settings.api.unwrap_or(vendor.api),
            name: name.trim().to_owned(),
            base_url: base_url.0.clone(),
            facts: Facts::of(&vendor.name, name.trim()),
            settings: settings.clone(),
        })
    }

    /// As `/model` takes it, and as usage is recorded.
    pub fn label(&self) -> String {
        format!("{}:{}", self.vendor.name, self.name)
    }

    /// `path` is from the server's root if it begins with a slash, else from the base URL, and may have a query.
    pub fn url(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
        // The full address of the chat route is what many providers' pages show, and so what people paste.
        let base = self.base_url.path().trim_end_matches("/chat/completions").trim_end_matches('/');
        url.set_path(&if path.starts_with('/') { path.to_owned() } else { format!("{base}/{path}") });
        if let Some(query) = query {
            url.query_pairs_mut().extend_pairs(url::form_urlencoded::parse(query.as_bytes()));
        }
        url
    }

    pub fn price(&self) -> Option<Price> {
        self.settings.price.or(self.facts.price)
    }

    pub fn is_on_this_machine(&self) -> bool {
        crate::config::net::is_on_this_machine(&self.base_url)
    }

    /// How long a reply may be silent. A local model can take many minutes over a new prompt.
    pub fn patience(&self) -> Duration {
        let usual = if self.vendor.local || self.base_url.scheme() == "http" { 900 } else { 180 };
        Duration::from_secs(self.settings.stall_seconds.map_or(usual, NonZeroU32::get).into())
    }
}

fn unknown_provider(name: &str) -> String {
    let names = || Vendor::all().iter().map(|vendor| vendor.name.as_str());
    match nearest(name, names()) {
        Some(meant) => format!("`provider` `{name}` is unknown; did you mean `{meant}`?"),
        None => format!("`provider` `{name}` is unknown; the providers are {}", names().collect::<Vec<_>>().join(", ")),
    }
}
