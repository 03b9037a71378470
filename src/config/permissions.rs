//! What `config.yaml` can say about who may use which tool, and how far tools may reach.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::values::{given, one_of, text_values};
use super::{Flag, IdList};
use crate::message::Role;

text_values!(Role, Host);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Permissions {
    pub deny: Vec<Rule>,
    pub ask: Vec<Rule>,
    pub allow: Vec<Rule>,
    pub approval_seconds: NonZeroU32,
    pub review: Flag,
}

impl Default for Permissions {
    fn default() -> Self {
        let approval_seconds = NonZeroU32::new(900).unwrap_or(NonZeroU32::MIN);
        Self { deny: Vec::new(), ask: Vec::new(), allow: Vec::new(), approval_seconds, review: Flag(false) }
    }
}

/// Applies where everything that it names matches. In tools and arguments, `*` stands for any text.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
pub struct Rule {
    pub tool: IdList,
    #[serde(default)]
    pub arguments: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "given")]
    pub role: Option<Role>,
    #[serde(default, deserialize_with = "given")]
    pub person: Option<IdList>,
    #[serde(default, deserialize_with = "given")]
    pub chat: Option<IdList>,
}

impl FromStr for Role {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(text, &[("owner", Self::Owner), ("member", Self::Member)])
    }
}

/// What calls that an owner stands behind may reach beyond their workspace and the internet.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SandboxSettings {
    pub read: Vec<PathBuf>,
    pub write: Vec<PathBuf>,
    #[serde(deserialize_with = "hosts")]
    pub hosts: Vec<String>,
}

fn hosts<'de, D: Deserializer<'de>>(value: D) -> Result<Vec<String>, D::Error> {
    Ok(Vec::deserialize(value)?.into_iter().map(|Host(host)| host).collect())
}

/// Spelt as the sandbox compares it, since any other spelling would never match.
struct Host(String);

impl FromStr for Host {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const FORMS: &str = "a name or an address, with or without a port, or a range such as 192.168.1.0/24";
        match spelling_of(text) {
            Some(right) if right.eq_ignore_ascii_case(text) => Ok(Self(right)),
            Some(right) => Err(format!("this would never match; write `{right}` ({FORMS})")),
            None => Err(format!("this would never match; write {FORMS}")),
        }
    }
}

fn spelling_of(text: &str) -> Option<String> {
    if text.parse::<ipnet::IpNet>().is_ok() {
        return Some(text.to_owned());
    }
    let host =
        text.split_once("://").map_or(text, |(_, rest)| rest).split(['/', '?', '#']).next()?.rsplit('@').next()?;
    if let Ok(address) = host.trim_matches(['[', ']']).parse::<IpAddr>() {
        return Some(address.to_canonical().to_string());
    }
    if let Ok(address) = host.parse::<SocketAddr>() {
        return Some(SocketAddr::new(address.ip().to_canonical(), address.port()).to_string());
    }
    let (name, port) = match host.split_once(':') {
        Some((name, port)) => (name, format!(":{}", port.parse::<u16>().ok()?)),
        None => (host, String::new()),
    };
    let name = url::Host::parse(name).ok()?.to_string();
    let is_name = !name.starts_with('.') && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    is_name.then(|| name + &port)
}
