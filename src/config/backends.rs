//! What `config.yaml` can say under `terminal` about the backends other than `local`.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Flag, HttpUrl};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SshSettings {
    pub host: Option<String>,
    pub user: Option<String>,
    pub port: Option<NonZeroU16>,
    pub key_file: Option<PathBuf>,
    pub config_file: Option<PathBuf>,
    /// On the host.
    pub folder: Option<String>,
}

/// For Docker, Podman, Singularity and Apptainer.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ContainerSettings {
    pub image: Option<String>,
    pub program: Option<PathBuf>,
    pub network: Flag,
    pub limits: Flag,
}

impl Default for ContainerSettings {
    fn default() -> Self {
        Self { image: None, program: None, network: Flag(true), limits: Flag(true) }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CloudSettings {
    pub image: Option<String>,
    pub api_url: Option<HttpUrl>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ModalSettings {
    pub image: Option<String>,
    pub python: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
pub struct IdleSeconds(pub NonZeroU32);

impl Default for IdleSeconds {
    fn default() -> Self {
        Self(NonZeroU32::new(600).unwrap_or(NonZeroU32::MIN))
    }
}
