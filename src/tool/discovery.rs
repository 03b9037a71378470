//! `tool_search` and `tool_call`: how the model reaches tools that are not worth their place in every request.

use std::cmp::Reverse;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use futures_util::future::join_all;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::source::outage;
use super::{Context, Impact, Output, Source, Tool, ToolError, parse, spec};
use crate::message::{ToolCall, ToolSpec};

const TOOL_CALL: &str = "tool_call";
const MOST_FOUND: usize = 5;
const MOST_NAMED: usize = 24;
const MOST_SOURCES_NAMED: usize = 16;
/// A search does not wait longer for a source, which goes on starting.
const SOURCE_TIME: Duration = Duration::from_secs(20);

pub struct ToolSearch {
    pub own: Vec<ToolSpec>,
    pub sources: Vec<Arc<dyn Source>>,
}

#[derive(Deserialize, JsonSchema)]
struct Query {
    /// A tool's name, or what you want to do.
    query: String,
}

#[async_trait]
impl Tool for ToolSearch {
    fn spec(&self) -> ToolSpec {
        spec::<Query>(
            "tool_search",
            &format!("Get the arguments of a further tool, to run with tool_call: {}.", self.names()),
        )
    }

    fn impact(&self) -> Impact {
        Impact::ReadOnly
    }

    async fn call(&self, arguments: &str, context: Context<'_>) -> Result<Output, ToolError> {
        let query = parse::<Query>(arguments)?.query.to_lowercase();
        let (sourced, remarks) = self.sourced(&query, context.is_trusted).await;
        let mut scored: Vec<_> = self
            .own
            .iter()
            .chain(&sourced)
            .map(|tool| (score(tool, &query), tool))
            .filter(|(score, _)| *score > 0)
            .collect();
        scored.sort_by_key(|(score, _)| Reverse(*score));
        let best = scored.first().map_or(0, |(score, _)| *score);
        let found = scored
            .iter()
            .take(MOST_FOUND)
            .filter(|(score, _)| score * 2 >= best)
            .map(|(_, tool)| json!(tool).to_string());
        let found = found.collect::<Vec<_>>().join("\n");
        let found = if found.is_empty() { format!("No tool matches. There are: {}.", self.names()) } else { found };
        Ok((found + &remarks).into())
    }
}

impl ToolSearch {
    fn names(&self) -> String {
        let sources = self.sources.iter().take(MOST_SOURCES_NAMED).map(|source| format!("{}*", source.prefix()));
        self.own.iter().take(MOST_NAMED).map(|tool| tool.name.clone()).chain(sources).collect::<Vec<_>>().join(", ")
    }

    /// The sources' tools, and lines about those that are down or that the query asks for as a whole.
    async fn sourced(&self, query: &str, is_trusted: bool) -> (Vec<ToolSpec>, String) {
        let (mut specs, mut remarks) = (Vec::new(), String::new());
        if self.own.iter().any(|tool| tool.name == query) {
            return (specs, remarks);
        }
        let lists = join_all(self.sources.iter().map(|source| tokio::time::timeout(SOURCE_TIME, source.tools()))).await;
        for (prefix, list) in self.sources.iter().map(|source| source.prefix()).zip(lists) {
            let list = list.map(|listed| listed.map_err(|error| outage(error, is_trusted)));
            match list.unwrap_or_else(|_| Err(ToolError("it is still starting.".into()))) {
                Ok(tools) => {
                    let more: Vec<_> = tools.iter().map(|tool| tool.spec()).collect();
                    if prefix.to_lowercase().trim_end_matches('_').ends_with(query.trim_end_matches(['*', '_'])) {
                        let names: Vec<_> = more.iter().map(|spec| spec.name.as_str()).collect();
                        remarks += &format!("\nAll of {prefix}*: {}", names.join(", "));
                    }
                    specs.extend(more);
                }
                Err(ToolError(why)) => remarks += &format!("\n{prefix}* is unavailable: {why}"),
            }
        }
        (specs, remarks)
    }
}

fn score(tool: &ToolSpec, query: &str) -> usize {
    let (name, description) = (tool.name.to_lowercase(), tool.description.to_lowercase());
    // The start of a word stands for its other forms: `schedules`, `scheduling`.
    let stems = query
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 2)
        .map(|word| word.strip_suffix('s').unwrap_or(word).chars().take(5).collect::<String>());
    // The end of a name, as in `skills_list`, says less than its start.
    let in_name = |stem: &str| usize::from(name.starts_with(stem)) + 2 * usize::from(name.contains(stem));
    let by_words: usize = stems.map(|stem| in_name(&stem) + 2 * usize::from(description.contains(&stem))).sum();
    by_words + 20 * usize::from(query.contains(&name)) + 40 * usize::from(query == name)
}

pub fn tool_call() -> ToolSpec {
    let properties = json!({"name": {"type": "string"}, "arguments": {"type": "object", "additionalProperties": true}});
    let parameters = json!({"type": "object", "properties": properties, "required": ["name", "arguments"]});
    ToolSpec { name: TOOL_CALL.into(), description: "Run a tool found with tool_search.".into(), parameters }
}

pub fn unwrapped(call: &ToolCall) -> ToolCall {
    if call.name != TOOL_CALL || call.flaw.is_some() {
        return call.clone();
    }
    let wrapper: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    let arguments = match &wrapper["arguments"] {
        Value::Null => json!({}),
        Value::String(encoded) => serde_json::from_str(encoded).unwrap_or_default(),
        arguments => arguments.clone(),
    };
    match wrapper["name"].as_str().filter(|_| arguments.is_object()) {
        Some(name) => ToolCall { name: name.to_owned(), arguments: arguments.to_string(), ..call.clone() },
        None => {
            ToolCall { flaw: Some("tool_call needs a `name`, and an object for `arguments`.".into()), ..call.clone() }
        }
    }
}
