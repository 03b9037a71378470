//! What `config.yaml` can say about MCP servers.

use schemars::JsonSchema;
use serde::Deserialize;

/// For a service that does not let clients register themselves.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OAuthSettings {
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    pub scope: Option<String>,
    pub redirect_port: u16,
}
