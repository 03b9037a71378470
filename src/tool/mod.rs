//! What the model can do. Invariant: every call gets a result, whatever goes wrong with it.

mod memory;
mod read_result;
mod schema;

use async_trait::async_trait;
use serde::de::DeserializeOwned;

pub use schema::spec;

use crate::config::mask;
use crate::message::{Caller, ToolCall, ToolResult, ToolSpec};
use crate::store::{Change, Store, StoreError};

pub fn built_in(store: &Store) -> Vec<Box<dyn Tool>> {
    vec![Box::new(memory::Memory(store.clone())), Box::new(read_result::ReadResult(store.clone()))]
}

#[async_trait]
pub trait Tool: Send + Sync {
    fn spec(&self) -> ToolSpec;

    fn impact(&self) -> Impact;

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Impact {
    ReadOnly,
    /// Its only effects are its output's changes, which commit with its result. So it too can safely run again.
    Transactional,
    /// Changes the world. The call is on the disk before it starts, and never runs twice.
    External,
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub caller: &'a Caller,
    /// The characters of output that the model will see. More than this is set aside.
    pub room: usize,
}

#[derive(Default)]
pub struct Output {
    pub text: String,
    pub changes: Vec<Change>,
    /// Shown in the chat.
    pub notice: Option<String>,
}

/// Worded for the model, so that it can do better next time.
#[derive(Debug)]
pub struct ToolError(pub String);

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        Self(error.to_string())
    }
}

pub fn parse<T: DeserializeOwned>(arguments: &str) -> Result<T, ToolError> {
    serde_json::from_str(arguments).map_err(|error| ToolError(format!("the arguments do not fit the tool: {error}")))
}

pub struct Answer {
    pub result: ToolResult,
    pub changes: Vec<Change>,
    pub notice: Option<String>,
}

impl From<ToolResult> for Answer {
    fn from(result: ToolResult) -> Self {
        Self { result, changes: Vec::new(), notice: None }
    }
}

pub struct Toolbox {
    /// Sorted by name, so that the prompt does not depend on the order of registration.
    specs: Vec<ToolSpec>,
    tools: Vec<Box<dyn Tool>>,
}

impl Toolbox {
    pub fn new(mut tools: Vec<Box<dyn Tool>>) -> Self {
        tools.sort_by_cached_key(|tool| tool.spec().name);
        Self { specs: tools.iter().map(|tool| tool.spec()).collect(), tools }
    }

    pub fn specs(&self) -> &[ToolSpec] {
        &self.specs
    }

    pub fn impact(&self, call: &ToolCall) -> Impact {
        self.runnable(call).map_or(Impact::ReadOnly, Tool::impact)
    }

    pub async fn answer(&self, call: &ToolCall, context: Context<'_>) -> Answer {
        match async { self.runnable(call)?.call(&call.arguments, context).await }.await {
            Ok(Output { text, changes, notice }) => {
                Answer { result: ToolResult::ok(call, mask(&text)), changes, notice }
            }
            Err(ToolError(why)) => ToolResult::error(call, mask(&why)).into(),
        }
    }

    fn runnable(&self, call: &ToolCall) -> Result<&dyn Tool, ToolError> {
        let Some((_, tool)) = self.specs.iter().zip(&self.tools).find(|(spec, _)| spec.name == call.name) else {
            let names: Vec<_> = self.specs.iter().map(|spec| spec.name.as_str()).collect();
            return Err(ToolError(format!("there is no tool `{}`. The tools are: {}.", call.name, names.join(", "))));
        };
        call.flaw.clone().map_or(Ok(&**tool), |flaw| Err(ToolError(flaw)))
    }
}
