//! What the model can do. Invariant: every call gets a result, whatever goes wrong with it.

mod clarify;
mod cronjob;
mod delegate;
mod discovery;
pub mod fetch;
pub mod files;
mod media;
mod memory;
pub mod permission;
mod plan;
mod read_result;
mod schema;
mod send_message;
mod session_search;
mod skills;
mod source;
mod terminal;
mod todo;
mod toolbox;
mod web;

use std::sync::Arc;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

pub use cronjob::CronJob;
pub use delegate::{Assignment, DelegateTask, Errands, Outcome, Parent};
pub use permission::Need;
pub use schema::spec;
pub use source::Source;
pub use terminal::Scripts;
pub use toolbox::{Answer, Toolbox};

use crate::config::{Mask, Profile};
use crate::memory::{Attachments, Memory, Notebook};
use crate::message::{
    Caller, ConversationId, Inbound, InboxId, LaneId, PlatformName, Problem, ToolCall, ToolResult, ToolSpec, Words,
};
use crate::model::Studio;
use crate::sandbox::{Backend, Hosts, SandboxError, Workspaces};
use crate::skill::Skills;
use crate::store::{Change, Spool, Store, StoreError};

/// What tools are built from.
pub struct Workshop<'a> {
    pub profile: &'a Profile,
    pub store: &'a Store,
    pub backend: &'a Arc<dyn Backend>,
    pub workspaces: &'a Arc<Workspaces>,
    pub studio: &'a Arc<Studio>,
    pub skills: &'a Arc<Skills>,
    pub platforms: Vec<PlatformName>,
    /// In the place of the built-in one.
    pub notebook: Option<Arc<dyn Notebook>>,
}

impl Workshop<'_> {
    pub fn memory(&self) -> Memory {
        let attachments = Attachments { backend: self.backend.clone(), workspaces: self.workspaces.clone() };
        let memory = Memory::of(self.profile, self.store, self.studio, attachments);
        Memory { notebook: self.notebook.clone().unwrap_or(memory.notebook), ..memory }
    }
}

/// Fails on an invalid config.
pub fn built_in(workshop: &Workshop) -> Result<Vec<Box<dyn Tool>>, Problem> {
    let store = || workshop.store.clone();
    let files = || files::Files { backend: workshop.backend.clone(), workspaces: workshop.workspaces.clone() };
    let [terminal, process, execute_code] = terminal::tools(workshop);
    let courier = || media::Courier { files: files(), spool: Spool::of(&workshop.profile.dir) };
    Ok(vec![
        terminal,
        process,
        execute_code,
        Box::new(clarify::Clarify),
        Box::new(memory::Remember(workshop.memory().notebook)),
        Box::new(session_search::SessionSearch(workshop.memory())),
        Box::new(plan::SubmitPlan),
        Box::new(read_result::ReadResult(store())),
        Box::new(send_message::SendMessage { store: store(), platforms: workshop.platforms.clone() }),
        Box::new(skills::SkillManage(workshop.skills.clone())),
        Box::new(skills::SkillView(workshop.skills.clone())),
        Box::new(skills::SkillsList(workshop.skills.clone())),
        Box::new(todo::Todo(store())),
        Box::new(files::Patch(files())),
        Box::new(files::ReadFile(files())),
        Box::new(files::SearchFiles(files())),
        Box::new(files::WriteFile(files())),
        Box::new(media::ImageGenerate(courier(), workshop.studio.clone())),
        Box::new(media::SendFile { courier: courier(), limit: workshop.profile.settings.media.max_upload() }),
        Box::new(media::TextToSpeech(courier(), workshop.studio.clone(), Mask::of(&workshop.profile.name))),
        Box::new(web::WebExtract(
            Hosts(workshop.profile.settings.sandbox.hosts.clone()),
            crate::document::Queue::of(&workshop.profile.dir),
        )),
        Box::new(web::WebSearch::new(workshop.profile)?),
    ])
}

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    fn impact(&self) -> Impact;

    /// Common tools are listed in every request. The rest are found with `tool_search`.
    fn is_common(&self) -> bool {
        false
    }

    /// What it takes to be allowed this call. It is asked before the call, and changes nothing.
    async fn need(&self, _arguments: &str, _context: Context<'_>) -> Result<Need, ToolError> {
        Ok(Need::Nothing)
    }

    /// Dropping the future, as `/stop` does, must leave nothing running.
    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Impact {
    /// Runs in parallel with its neighbours, and again after a crash.
    ReadOnly,
    /// Its only effects are its output's changes, which commit with its result. So it too can safely run again.
    Transactional,
    /// Changes the world. The call is on the disk before it starts, and never runs twice.
    External,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub caller: &'a Caller,
    /// The message that began the turn.
    pub origin: &'a Inbound,
    pub turn: InboxId,
    pub lane: &'a LaneId,
    pub conversation: ConversationId,
    /// An owner stands behind this call: in private, or by a tap or a rule for owners.
    pub is_trusted: bool,
    /// The characters of output that the model will see. More than this is set aside.
    pub room: usize,
    /// None for a call that no turn of the agent makes.
    pub within: Option<&'a dyn Within>,
}

impl<'a> Context<'a> {
    fn within(&self) -> Result<&'a dyn Within, ToolError> {
        self.within.ok_or_else(|| ToolError("only the agent can use this tool".into()))
    }
}

/// The turn, as one of its running calls sees it.
#[async_trait]
pub trait Within: Send + Sync {
    /// Tells this call from the turn's others, and is the same after a crash.
    fn name(&self) -> &str;

    /// Whether another tool made this call, which the conversation's log then holds only once that tool has ended.
    fn is_inner(&self) -> bool;

    /// Whether a hook guards results, so that a tool's output must not reach the model in any other way.
    fn are_results_guarded(&self) -> bool;

    /// What people have lately said to the bot, oldest first.
    fn requests(&self) -> Vec<&str>;

    /// Clears and runs a further call, and commits its changes. Only an `External` tool may, since it never runs twice.
    async fn call(&self, call: &ToolCall) -> Result<ToolResult, StoreError>;
}

#[derive(Default)]
pub struct Output {
    pub text: String,
    pub changes: Vec<Change>,
    /// Shown in the chat.
    pub notice: Option<Words>,
    /// The turn ends with this step, since the next word is the person's.
    pub ends_turn: bool,
}

impl From<String> for Output {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

/// Worded for the model, so that it can do better next time.
#[derive(Debug)]
pub struct ToolError(pub String);

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

impl From<SandboxError> for ToolError {
    fn from(SandboxError(why): SandboxError) -> Self {
        Self(why)
    }
}

impl From<tokio::task::JoinError> for ToolError {
    fn from(error: tokio::task::JoinError) -> Self {
        Self(error.to_string())
    }
}

pub fn parse<T: DeserializeOwned>(arguments: &str) -> Result<T, ToolError> {
    serde_json::from_str(arguments).map_err(|error| ToolError(format!("the arguments do not fit the tool: {error}")))
}
