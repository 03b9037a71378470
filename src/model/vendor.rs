//! Providers as data: the rows of `data/vendors.yaml`.

use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::config::{Api, HttpUrl, Secrets, parse_embedded};

// A test parses the file, so it cannot be empty by mistake.
static VENDORS: LazyLock<Vec<Vendor>> =
    LazyLock::new(|| parse_embedded(include_str!("../../data/vendors.yaml")).unwrap_or_default());

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vendor {
    pub name: String,
    pub api: Api,
    pub base_url: Option<HttpUrl>,
    /// Where its key is looked for. With none, it needs no key.
    pub keys: Vec<String>,
    /// The header that takes the bare key, where that is not the format's usual one.
    pub key_header: Option<String>,
    /// The model used when none is named.
    pub model: Option<String>,
    /// Runs on the owner's hardware, and may be very slow.
    pub local: bool,
    /// The window assumed while nothing else is known.
    pub window: Option<u32>,
    pub probes: Vec<Probe>,
    /// Says `insufficient_quota` for a rate limit, where others mean that the credit is gone.
    pub quota_is_rate: bool,
    pub cache: Cache,
    pub temperature: Temperature,

    // The rest concerns Chat Completions alone.
    /// The field that caps the reply, if not `max_tokens`.
    pub output_cap: Option<String>,
    /// Fields of an assistant message that must come back as they were sent.
    pub returns: Vec<String>,
    /// Refuses an assistant message without `reasoning_content`, even an empty one.
    pub needs_reasoning: bool,
    /// Wants call ids of nine letters and digits, a reply between a tool result and a user message, and no
    /// `stream_options`.
    pub strict_turns: bool,
    /// Added to a request in the place of `reasoning_effort`, with `$effort` filled in.
    pub reasoning_on: Option<Map<String, Value>>,
    pub reasoning_off: Option<Map<String, Value>>,
}

/// Where a server tells the size of its window.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// From the server's root if it begins with a slash, else from the base URL.
    pub path: String,
    pub field: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cache {
    /// Nothing to set, or the format sets it for every vendor.
    #[default]
    Automatic,
    /// Takes `prompt_cache_key`.
    Key,
    /// Passes `cache_control` marks on to Anthropic's models.
    Marks,
}

/// When a request may name one. At other times the configured one is left out, since it would be refused.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Temperature {
    #[default]
    Always,
    WithoutReasoning,
    Never,
}

impl Vendor {
    pub fn all() -> &'static [Self] {
        &VENDORS
    }

    /// Letter case and punctuation do not matter: `llama.cpp` and `LM Studio` are found.
    pub fn named(name: &str) -> Option<&'static Self> {
        let name: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
        Self::all().iter().find(|vendor| vendor.name.eq_ignore_ascii_case(&name))
    }

    /// The first that can be used with nothing but a key that is there.
    pub fn detect(secrets: &Secrets) -> Option<&'static Self> {
        Self::all().iter().find(|vendor| vendor.model.is_some() && vendor.key_in(secrets).is_some())
    }

    pub fn key_in(&self, secrets: &Secrets) -> Option<&String> {
        self.keys.iter().find(|key| secrets.has(key))
    }
}
