//! What `config.yaml` can say about models and what they may cost.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{one_of, text_values};
use super::{Flag, HttpUrl, IdList};
use crate::message::{Effort, Money};

text_values!(Api, ToolStyle, Effort, Dollars, Budget);

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
pub struct ModelSettings {
    pub provider: String,
    pub name: Option<String>,
    pub base_url: Option<HttpUrl>,
    pub api: Option<Api>,
    /// Names of entries in `.env`.
    #[serde(default)]
    pub api_key_env: IdList,
    pub context_length: Option<NonZeroU32>,
    pub max_output_tokens: Option<NonZeroU32>,
    pub price: Option<Price>,
    pub reasoning: Option<Effort>,
    pub temperature: Option<f64>,
    pub tools: Option<ToolStyle>,
    pub stall_seconds: Option<NonZeroU32>,
}

/// A wire format.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Api {
    #[default]
    Chat,
    Responses,
    Anthropic,
    Gemini,
}

impl FromStr for Api {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(
            text,
            &[
                ("chat", Self::Chat),
                ("responses", Self::Responses),
                ("anthropic", Self::Anthropic),
                ("gemini", Self::Gemini),
            ],
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ToolStyle {
    Native,
    /// Described in the system prompt, and called in text.
    Prompt,
}

impl FromStr for ToolStyle {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(text, &[("native", Self::Native), ("prompt", Self::Prompt)])
    }
}

impl FromStr for Effort {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(text, &Self::NAMES)
    }
}

/// Per million tokens.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct Price {
    pub input: Dollars,
    pub output: Dollars,
    pub cached_input: Option<Dollars>,
    pub cache_write: Option<Dollars>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dollars(pub f64);

impl FromStr for Dollars {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let amount =
            text.trim_matches(['$', ' ']).parse::<f64>().ok().filter(|amount| amount.is_finite() && *amount >= 0.0);
        amount
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not an amount of dollars; write it as 1500 or 0.25, with no comma"))
    }
}

/// None is no limit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget(pub Option<Money>);

impl FromStr for Budget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("none") {
            return Ok(Self(None));
        }
        let amount = text.parse().map_err(|fault| format!("{fault}, or `none` for no limit"));
        amount.map(|Dollars(amount)| Self(Some(Money::from_dollars(amount))))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Budgets {
    pub person_per_day: Budget,
    pub person_per_month: Budget,
    pub chat_per_day: Budget,
    pub chat_per_month: Budget,
    pub job_per_day: Budget,
    pub job_per_month: Budget,
    pub profile_per_day: Budget,
    pub profile_per_month: Budget,
    pub unpriced_tokens_per_dollar: NonZeroU32,
}

impl Default for Budgets {
    fn default() -> Self {
        let dollars = |amount| Budget(Some(Money::from_dollars(amount)));
        Self {
            person_per_day: dollars(1.0),
            person_per_month: dollars(10.0),
            chat_per_day: dollars(5.0),
            chat_per_month: dollars(50.0),
            job_per_day: dollars(1.0),
            job_per_month: dollars(10.0),
            profile_per_day: Budget(None),
            profile_per_month: Budget(None),
            unpriced_tokens_per_dollar: NonZeroU32::new(1_000_000).unwrap_or(NonZeroU32::MIN),
        }
    }
}

/// Help for small models beyond what all models get.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Guardrails {
    pub respond_tool: Flag,
    /// Tools that must have worked in a turn before it may answer.
    pub required_steps: IdList,
    /// For a tool, those that must have worked earlier in the turn.
    pub prerequisites: BTreeMap<String, IdList>,
}
