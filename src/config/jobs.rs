//! What `config.yaml` can say about jobs and webhooks. The tool, `/cron` and `talaria cron` fill in the same draft.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::IdList;
use super::values::{one_of, text_values};

text_values!(IfMissed, Signature);

// In an edit, what is left out stays as it is, and what is empty is cleared. Doc comments here reach the model.
#[derive(Clone, Debug, Default, Hash, Deserialize, JsonSchema)]
pub struct JobDraft {
    pub name: Option<String>,
    /// 2h, tomorrow 8am, every weekday at 9, or cron
    pub schedule: Option<String>,
    /// Sent as is; best for reminders
    pub message: Option<String>,
    /// Self-contained task; {previous} is its last result
    pub prompt: Option<String>,
    /// Shell; output is sent, or if new goes to prompt
    pub script: Option<String>,
    pub skills: Option<IdList>,
    pub model: Option<String>,
    /// Other chats, as platform:chat
    pub to: Option<IdList>,
    pub timezone: Option<String>,
    /// run or skip
    pub if_missed: Option<IfMissed>,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum IfMissed {
    Run,
    Skip,
}

impl FromStr for IfMissed {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(text, &[("run", Self::Run), ("skip", Self::Skip)])
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct WebhookSettings {
    pub name: String,
    pub signature: Signature,
    /// The name of the secret, which is itself kept in `.env`.
    pub secret_name: String,
    /// The values of `X-GitHub-Event` that count. None means all.
    #[serde(default)]
    pub events: IdList,
    pub message: Option<String>,
    pub prompt: Option<String>,
    pub skills: Option<IdList>,
    pub model: Option<String>,
    pub to: Option<IdList>,
    #[serde(default)]
    pub tools: IdList,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signature {
    GitHub,
    Hmac,
    Bearer,
}

impl FromStr for Signature {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(text, &[("github", Self::GitHub), ("hmac", Self::Hmac), ("bearer", Self::Bearer)])
    }
}
