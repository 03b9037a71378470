//! What `config.yaml` can say. `config.example.yaml` explains each key.

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::num::NonZeroU32;
use std::str::FromStr;

use jiff::tz::TimeZone;
use schemars::JsonSchema;
use serde::Deserialize;

use super::values::text_values;
use super::{Budgets, Guardrails, IdList, ModelSettings, Permissions, SandboxSettings, WebSettings, Zone};
use crate::message::Language;

text_values!(LanguageTag, ListenAddress);

/// Everything but `platforms`, whose sections belong to the adapters.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Settings {
    pub model: Option<ModelSettings>,
    pub fallback_models: Vec<ModelSettings>,
    pub side_model: Option<ModelSettings>,
    pub guardrails: Guardrails,
    pub budgets: Budgets,
    pub permissions: Permissions,
    pub sandbox: SandboxSettings,
    pub terminal: super::TerminalSettings,
    pub code_execution: super::CodeSettings,
    pub delegation: super::DelegationSettings,
    pub web: WebSettings,
    pub media: super::MediaSettings,
    pub skills: super::SkillSettings,
    pub mcp_servers: super::McpServers,
    pub memory_server: Option<String>,
    pub plugins: super::PluginList,
    pub jobs: Vec<super::JobDraft>,
    pub webhooks: Vec<super::WebhookSettings>,
    pub timezone: Option<Zone>,
    pub language: LanguageTag,
    pub owners: IdList,
    pub accept_tasks_from: IdList,
    pub personalities: super::Personalities,
    pub session_reset: super::SessionReset,
    pub retention: super::Retention,
    pub limits: Limits,
    pub http: Http,
}

impl Settings {
    pub fn zone(&self) -> TimeZone {
        self.timezone.clone().map_or_else(|| TimeZone::try_system().unwrap_or(TimeZone::UTC), |zone| zone.0)
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct LanguageTag(pub Language);

impl FromStr for LanguageTag {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = || Language::ALL.map(Language::tag).join(", ");
        Language::from_tag(text)
            .map(Self)
            .ok_or_else(|| format!("`{text}` is not one of the bot's languages: {}", known()))
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Limits {
    pub concurrent_turns: NonZeroU32,
    pub messages_per_minute: NonZeroU32,
    pub steps_per_turn: NonZeroU32,
    pub observed_messages: u32,
    pub bot_hops: u32,
    pub jobs_per_member: u32,
    pub minutes_between_member_runs: u32,
    pub context_tokens: NonZeroU32,
}

impl Default for Limits {
    fn default() -> Self {
        let count = |n| NonZeroU32::new(n).unwrap_or(NonZeroU32::MIN);
        Self {
            concurrent_turns: count(64),
            messages_per_minute: count(20),
            steps_per_turn: count(40),
            observed_messages: 50,
            bot_hops: 4,
            jobs_per_member: 20,
            minutes_between_member_runs: 15,
            context_tokens: count(200_000),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Http {
    pub listen: ListenAddress,
    /// The names that the server may be called by, beside addresses and `localhost`.
    pub hosts: IdList,
}

#[derive(Clone, Copy, Debug)]
pub struct ListenAddress(pub SocketAddr);

impl Default for ListenAddress {
    fn default() -> Self {
        Self((Ipv4Addr::LOCALHOST, 8642).into())
    }
}

impl FromStr for ListenAddress {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.to_socket_addrs().ok().and_then(|mut found| found.next());
        address.map(Self).ok_or_else(|| format!("`{text}` is not an address and port such as 127.0.0.1:8642"))
    }
}
