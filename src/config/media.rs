//! What `config.yaml` can say about attachments, speech and images.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Dollars, Flag, HttpUrl, IdList};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MediaSettings {
    max_download_mb: Option<NonZeroU32>,
    max_upload_mb: Option<NonZeroU32>,
    /// Unset, the catalogue says whether a model sees images, and one that it lacks is tried.
    pub vision: Option<Flag>,
    pub transcription: Option<ServiceSettings>,
    pub speech: Option<ServiceSettings>,
    pub voice: Option<String>,
    pub images: Option<ServiceSettings>,
    pub embeddings: Option<ServiceSettings>,
}

impl MediaSettings {
    /// In bytes.
    pub fn max_download(&self) -> u64 {
        u64::from(self.max_download_mb.map_or(20, NonZeroU32::get)) << 20
    }

    /// In bytes.
    pub fn max_upload(&self) -> u64 {
        u64::from(self.max_upload_mb.map_or(50, NonZeroU32::get)) << 20
    }
}

/// A model at an OpenAI-compatible endpoint, or else a program on this machine.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ServiceSettings {
    pub provider: Option<String>,
    pub name: Option<String>,
    pub base_url: Option<HttpUrl>,
    /// The name of an entry in `.env`.
    pub api_key_env: IdList,
    /// For one call.
    pub price: Option<Dollars>,
    /// The program, then its arguments.
    pub command: Vec<String>,
}
