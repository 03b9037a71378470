//! What `config.yaml` can say about who may use which tool, and how far tools may reach.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{given, one_of, text_values};
use super::{Flag, IdList};
use crate::message::Role;

text_values!(Role);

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
    pub hosts: Vec<String>,
}
