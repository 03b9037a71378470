//! What `config.yaml` can say about skills.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Flag, IdList};
use crate::message::Audience;

/// Where other agents keep skills, in a home folder or a project.
pub const SHARED_SKILLS: &str = ".agents/skills";

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SkillSettings {
    pub disabled: IdList,
    pub trust_user: Flag,
    pub trust_workspaces: IdList,
    pub curator: CuratorSettings,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CuratorSettings {
    pub enabled: Flag,
    pub idle_seconds: u32,
    pub stale_days: u16,
    pub archive_days: u16,
    /// The most that one search for duplicates may send and receive. Zero turns the search off.
    pub tokens_per_day: u32,
}

impl Default for CuratorSettings {
    fn default() -> Self {
        Self { enabled: Flag(true), idle_seconds: 1800, stale_days: 30, archive_days: 90, tokens_per_day: 8000 }
    }
}

impl SkillSettings {
    /// The skills of the user who runs talaria, trusted or not.
    pub fn user_folder() -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(SHARED_SKILLS))
    }

    pub fn trusted_user_folder(&self) -> Option<PathBuf> {
        self.trust_user.0.then(Self::user_folder)?
    }

    pub fn trusts_workspace_of(&self, audience: &Audience) -> bool {
        let chat = audience.as_str().split_once(':').map_or("", |(_, chat)| chat);
        self.trust_workspaces.contains(chat) || self.trust_workspaces.contains("*")
    }
}
