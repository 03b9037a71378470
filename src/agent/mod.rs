//! Runs one turn. Invariant: knows no platform, and each request is a pure function of what the store holds.

mod ask;
mod calls;
mod compaction;
mod context;
mod context_files;
mod guard;
mod hooked;
mod prerequisites;
mod prompt;
mod recall;
mod references;
mod room;
mod run;
mod summary;
mod trajectory;
mod turn;
mod within;

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;

pub use calls::activity;
pub use compaction::{Compacted, Fill};
pub use guard::Guarded;
pub use trajectory::trajectory;

use crate::config::{IdList, Personalities};
use crate::memory::Memory;
use crate::message::{Caller, Inbound, InboxId, Progress, Said};
use crate::model::{Model, ModelError};
use crate::plugin::Hooks;
use crate::sandbox::Workspaces;
use crate::skill::Skills;
use crate::store::{self, Change, Lease, Store, StoreError};
use crate::tool::Toolbox;
use crate::tool::permission::Gate;

pub struct Agent {
    pub store: Store,
    pub memory: Memory,
    pub model: Arc<dyn Model>,
    pub tools: Arc<Toolbox>,
    pub gate: Arc<dyn Gate>,
    pub hooks: Arc<Hooks>,
    pub skills: Arc<Skills>,
    pub persona: String,
    pub personalities: Personalities,
    pub workspaces: Arc<Workspaces>,
    /// For a tool, those that must have worked earlier in the turn.
    pub prerequisites: BTreeMap<String, IdList>,
    pub max_steps: usize,
    /// The most of a window that is used, however large it is.
    pub max_context: u32,
}

/// The one way into the loop.
pub struct Submission<'a> {
    pub turn: InboxId,
    pub lease: Lease,
    pub caller: Caller,
    pub job: Option<String>,
    pub origin: Inbound,
    /// Empty when the turn is being resumed.
    pub input: Vec<Said>,
    /// They commit with the input, and so exactly once.
    pub changes: Vec<Change>,
    pub progress: &'a dyn Progress,
}

/// What the person who began a turn has said since.
#[async_trait]
pub trait Steering: Send + Sync {
    async fn waiting(&self) -> store::Result<Vec<Said>>;
}

/// `changes` are the turn's last, to be committed with its fate.
pub struct Finished {
    pub end: TurnEnd,
    pub changes: Vec<Change>,
}

pub enum TurnEnd {
    Answered,
    OutOfSteps,
    Failed(ModelError),
}

enum TurnError {
    Model(ModelError),
    /// The turn is left as it stands, to be resumed.
    Store(StoreError),
}

impl From<ModelError> for TurnError {
    fn from(error: ModelError) -> Self {
        Self::Model(error)
    }
}

impl From<StoreError> for TurnError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}
