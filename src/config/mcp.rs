//! What `config.yaml` can say about MCP servers.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::{given, one_of, text_values};
use super::{Flag, IdList, SandboxSettings};

text_values!(McpAuth, McpTransport);

pub type McpServers = BTreeMap<String, McpServerSettings>;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct McpServerSettings {
    pub command: Option<String>,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// Passed to the program under their own names.
    pub secrets: IdList,
    pub sandbox: SandboxSettings,
    /// One process for each audience, in its workspace.
    pub workspace: Flag,
    /// Kept as written, since a slash at the end matters to some servers.
    pub url: Option<String>,
    pub transport: Option<McpTransport>,
    pub headers: BTreeMap<String, String>,
    pub auth: Option<McpAuth>,
    pub oauth: OAuthSettings,
    pub enabled: Option<Flag>,
    pub timeout: Option<NonZeroU32>,
    pub connect_timeout: Option<NonZeroU32>,
    pub tools: ToolFilter,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolFilter {
    #[serde(deserialize_with = "given")]
    pub include: Option<Vec<String>>,
    pub exclude: Vec<String>,
    pub resources: Option<Flag>,
    pub prompts: Option<Flag>,
}

/// For a service that does not let clients register themselves.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OAuthSettings {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scope: Option<String>,
    pub redirect_port: u16,
}

#[derive(Clone, Copy, Debug)]
pub enum McpAuth {
    OAuth,
}

impl FromStr for McpAuth {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        one_of(text, &[("oauth", Self::OAuth)])
    }
}

/// It follows from `command` or `url`, and is read only because other programs' configs have it.
#[derive(Clone, Copy, Debug)]
pub struct McpTransport;

impl FromStr for McpTransport {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "sse" => Err("the old HTTP+SSE transport is not spoken; remove this line and give the server's \
                          streamable HTTP `url`, which usually ends in /mcp"
                .into()),
            _ => one_of(text, &[("stdio", Self), ("http", Self), ("streamable-http", Self)]),
        }
    }
}
