//! How the server reaches the running profiles. The daemon is on the other side.

use std::sync::Arc;

use async_trait::async_trait;
use axum::body::Bytes;
use axum::http::{HeaderMap, Request, StatusCode};
use axum::response::Response;

use crate::config::{Home, Profile};
use crate::conversation::Owners;
use crate::job::Jobs;
use crate::memory::Memory;
use crate::message::{AccountId, Inbound, PlatformName, Problem, ProfileName};
use crate::model::{Models, WantedModel};
use crate::platform::web::Web;
use crate::plugin::Hooks;
use crate::skill::Skills;
use crate::store::{self, Store};

pub type Answer = (StatusCode, &'static str);

#[async_trait]
pub trait Profiles: Send + Sync {
    /// By name.
    fn list(&self) -> Vec<(ProfileName, Standing)>;

    /// Waits for one that is starting. An error says why it is not running.
    async fn running(&self, name: &ProfileName) -> Result<Running, String>;

    /// Reads a profile's files as they are now.
    async fn load(&self, home: &Home) -> Result<Profile, Problem>;

    /// Saves a model only if it answers, and returns what the test found.
    async fn set_model(&self, profile: &mut Profile, wanted: WantedModel) -> Result<String, Problem>;

    async fn webhook(&self, profile: ProfileName, name: String, headers: HeaderMap, body: Bytes) -> Answer;

    /// None if that profile has no adapter that takes such events.
    async fn platform_event(
        self: Arc<Self>,
        profile: ProfileName,
        platform: PlatformName,
        request: Request<Bytes>,
    ) -> Option<Response>;
}

pub enum Standing {
    Starting,
    Running(Box<Running>),
    Paused,
    /// Its files cannot be used.
    Broken,
}

/// A profile's parts, as of the last reading of its files. It is for one request: a reload replaces them.
#[derive(Clone)]
pub struct Running {
    pub config: Arc<Profile>,
    pub store: Store,
    pub jobs: Arc<Jobs>,
    pub skills: Arc<Skills>,
    pub memory: Memory,
    pub owners: Arc<Owners>,
    pub models: Arc<Models>,
    pub hooks: Arc<Hooks>,
    /// Those that are set up. Each reports its health under its name.
    pub platforms: Vec<PlatformName>,
    pub web: Arc<Web>,
    pub door: Arc<dyn Door>,
}

#[async_trait]
pub trait Door: Send + Sync {
    /// Hands a message to the pipeline, and returns once it would survive a power cut.
    async fn hand_in(&self, account: &AccountId, message: Inbound) -> store::Result<()>;
}
