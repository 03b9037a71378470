//! What `config.yaml` can say about sub-agents and about the model's scripts.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::Deserialize;

use super::values::given;
use super::{IdList, parse_embedded};

// A test uses each role, so the file cannot be empty by mistake.
static SHIPPED: LazyLock<BTreeMap<String, AgentRole>> =
    LazyLock::new(|| parse_embedded(include_str!("../../data/roles.yaml")).unwrap_or_default());

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DelegationSettings {
    pub max_depth: NonZeroU32,
    pub max_running: NonZeroU32,
    pub max_per_request: NonZeroU32,
    pub council: IdList,
    roles: Option<BTreeMap<String, AgentRole>>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentRole {
    pub instructions: Option<String>,
    #[serde(deserialize_with = "given")]
    pub tools: Option<IdList>,
    pub model: Option<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CodeSettings {
    /// Seconds, without those that the script waits for tools.
    pub timeout: NonZeroU32,
    pub max_tool_calls: u32,
}

impl DelegationSettings {
    /// What the owner leaves out of a shipped role stays as it was.
    pub fn roles(&self) -> BTreeMap<String, AgentRole> {
        let mut roles = SHIPPED.clone();
        for (name, AgentRole { instructions, tools, model }) in self.roles.clone().into_iter().flatten() {
            let shipped = roles.remove(&name).unwrap_or_default();
            let (instructions, tools) = (instructions.or(shipped.instructions), tools.or(shipped.tools));
            roles.insert(name, AgentRole { instructions, tools, model });
        }
        roles
    }
}

impl Default for DelegationSettings {
    fn default() -> Self {
        let count = |n| NonZeroU32::new(n).unwrap_or(NonZeroU32::MIN);
        let council = IdList::default();
        Self { max_depth: count(2), max_running: count(8), max_per_request: count(24), council, roles: None }
    }
}

impl Default for CodeSettings {
    fn default() -> Self {
        Self { timeout: NonZeroU32::new(300).unwrap_or(NonZeroU32::MIN), max_tool_calls: 50 }
    }
}
