//! What `config.yaml` can say about where commands run, and their limits.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{CloudSettings, ContainerSettings, IdList, IdleSeconds, ModalSettings, SshSettings};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TerminalSettings {
    pub backend: String,
    pub env_passthrough: IdList,
    /// Seconds until a command moves to the background.
    pub timeout: NonZeroU32,
    pub max_seconds: NonZeroU32,
    pub max_background: NonZeroU32,
    pub max_memory_mb: NonZeroU32,
    pub max_processes: NonZeroU32,
    pub idle_seconds: IdleSeconds,
    pub ssh: SshSettings,
    pub docker: ContainerSettings,
    pub singularity: ContainerSettings,
    pub daytona: CloudSettings,
    pub modal: ModalSettings,
    pub vercel_sandbox: CloudSettings,
}

impl Default for TerminalSettings {
    fn default() -> Self {
        let count = |n| NonZeroU32::new(n).unwrap_or(NonZeroU32::MIN);
        Self {
            backend: "local".into(),
            env_passthrough: IdList::default(),
            timeout: count(120),
            max_seconds: count(86_400),
            max_background: count(8),
            max_memory_mb: count(4096),
            max_processes: count(512),
            idle_seconds: IdleSeconds::default(),
            ssh: SshSettings::default(),
            docker: ContainerSettings::default(),
            singularity: ContainerSettings::default(),
            daytona: CloudSettings::default(),
            modal: ModalSettings::default(),
            vercel_sandbox: CloudSettings::default(),
        }
    }
}
