//! A profile's tools, and the one way to call them.

use std::sync::Arc;

use super::source::outage;
use super::{Context, Impact, Need, Output, Source, Tool, ToolError, discovery, permission};
use crate::config::Mask;
use crate::message::{Caller, ToolCall, ToolList, ToolResult, ToolSpec, Words};
use crate::store::Change;

pub struct Answer {
    pub result: ToolResult,
    pub changes: Vec<Change>,
    pub notice: Option<Words>,
    pub ends_turn: bool,
}

impl Answer {
    pub fn error(call: &ToolCall, ToolError(why): ToolError, mask: &Mask) -> Self {
        Self { result: ToolResult::error(call, mask.apply(&why)), changes: Vec::new(), notice: None, ends_turn: false }
    }
}

pub struct Toolbox {
    /// Sorted by name, so that the prompt does not depend on the order of registration.
    tools: Vec<(ToolSpec, Arc<dyn Tool>)>,
    sources: Vec<Arc<dyn Source>>,
    listed: ToolList,
    pub mask: Mask,
}

impl Toolbox {
    pub fn new(tools: impl IntoIterator<Item = impl Into<Arc<dyn Tool>>>) -> Self {
        Self::with_sources(tools, Vec::new())
    }

    pub fn with_sources(
        tools: impl IntoIterator<Item = impl Into<Arc<dyn Tool>>>,
        sources: Vec<Arc<dyn Source>>,
    ) -> Self {
        let mut tools: Vec<(_, Arc<dyn Tool>)> =
            tools.into_iter().map(Into::into).map(|tool| (tool.spec(), tool)).collect();
        tools.sort_by(|a, b| a.0.name.cmp(&b.0.name));
        let specs = |common: bool| {
            tools.iter().filter(move |(_, tool)| tool.is_common() == common).map(|(spec, _)| spec.clone())
        };
        let search = discovery::ToolSearch { own: specs(false).collect(), sources: sources.clone() };
        let listed = specs(true).chain([search.spec(), discovery::tool_call()]).collect();
        tools.push((search.spec(), Arc::new(search)));
        Self { tools, sources, listed, mask: Mask::default() }
    }

    pub fn masked_by(self, mask: Mask) -> Self {
        Self { mask, ..self }
    }

    /// What every request offers, but for those that the caller's group goes without.
    pub fn offered_to(&self, caller: &Caller) -> ToolList {
        let is_offered = |spec: &&ToolSpec| permission::is_offered(&spec.name, caller);
        match self.listed.iter().all(|spec| is_offered(&spec)) {
            true => self.listed.clone(),
            false => self.listed.iter().filter(is_offered).cloned().collect(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tools.iter().map(|(spec, _)| spec.name.as_str())
    }

    /// The source that a tool of this name would come from.
    pub fn source_of(&self, tool: &str) -> Option<&Arc<dyn Source>> {
        self.sources.iter().find(|source| tool.starts_with(source.prefix()))
    }

    pub fn arguments_of(&self, tool: &str) -> impl Iterator<Item = &str> {
        let properties = self
            .tools
            .iter()
            .find(|(spec, _)| spec.name == tool)
            .and_then(|(spec, _)| spec.parameters["properties"].as_object());
        properties.into_iter().flat_map(|properties| properties.keys().map(String::as_str))
    }

    /// The call that is meant: the one inside a `tool_call`, so that permissions see the real tool.
    pub fn unwrapped(call: &ToolCall) -> ToolCall {
        discovery::unwrapped(call)
    }

    pub fn impact(&self, call: &ToolCall) -> Impact {
        match self.known(&call.name) {
            _ if call.flaw.is_some() => Impact::ReadOnly,
            Some(tool) => tool.impact(),
            None if self.source_of(&call.name).is_some() => Impact::External,
            None => Impact::ReadOnly,
        }
    }

    pub async fn need(&self, call: &ToolCall, context: Context<'_>) -> Result<Need, ToolError> {
        self.runnable(call, context.is_trusted).await?.need(&call.arguments, context).await
    }

    pub async fn answer(&self, call: &ToolCall, context: Context<'_>) -> Answer {
        match async { self.runnable(call, context.is_trusted).await?.call(&call.arguments, context).await }.await {
            Ok(Output { text, changes, notice, ends_turn }) => {
                Answer { result: ToolResult::ok(call, self.mask.apply(&text)), changes, notice, ends_turn }
            }
            Err(error) => Answer::error(call, error, &self.mask),
        }
    }

    fn known(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let own = self.tools.iter().find(|(spec, _)| spec.name == name);
        own.map(|(_, tool)| tool.clone()).or_else(|| self.source_of(name)?.known(name))
    }

    async fn runnable(&self, call: &ToolCall, is_trusted: bool) -> Result<Arc<dyn Tool>, ToolError> {
        if let Some(flaw) = &call.flaw {
            return Err(ToolError(flaw.clone()));
        }
        if let Some(source) = self.source_of(&call.name).filter(|source| source.known(&call.name).is_none()) {
            source.tools().await.map_err(|error| outage(error, is_trusted))?;
        }
        self.known(&call.name).ok_or_else(|| {
            let names: Vec<_> = self.listed.iter().map(|spec| spec.name.as_str()).collect();
            ToolError(format!("there is no tool `{}`. The tools are: {}.", call.name, names.join(", ")))
        })
    }
}
