//! What a server offers, under names that every provider accepts.

use std::collections::HashSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Connection;
use crate::config::ToolFilter;
use crate::message::text::excerpt;
use crate::message::{Problem, ToolSpec};
use crate::tool::permission::matches;

const LONGEST_NAME: usize = 64;
const LONGEST_DESCRIPTION: usize = 2000;
const MARK_LENGTH: usize = 8;

#[derive(Default, Serialize, Deserialize)]
pub struct Catalogue {
    /// As the server lists them.
    pub tools: Vec<Value>,
    pub has_resources: bool,
    pub has_prompts: bool,
}

/// What a tool of ours asks of the server.
#[derive(Clone)]
pub enum Errand {
    Call(String),
    ListResources,
    ReadResource,
    ListPrompts,
    GetPrompt,
}

pub struct Entry {
    pub spec: ToolSpec,
    pub errand: Errand,
    pub is_read_only: bool,
}

impl Catalogue {
    pub async fn of(connection: &Connection, limit: Duration) -> Result<Self, Problem> {
        let capabilities = connection.start().await?;
        let has = |name: &str| capabilities[name].is_object();
        let tools = match connection.list("tools/list", "tools", limit).await {
            // Some servers have tools and do not say so.
            Err(_) if !has("tools") => Vec::new(),
            listed => listed?,
        };
        Ok(Self { tools, has_resources: has("resources"), has_prompts: has("prompts") })
    }

    pub fn entries(&self, prefix: &str, filter: &ToolFilter) -> Vec<Entry> {
        let mut seen = HashSet::new();
        let mut entries: Vec<_> = self.tools.iter().filter_map(tool).collect();
        entries.retain(|entry| seen.insert(entry.spec.name.clone()));
        let mut helpers = Vec::new();
        if self.has_resources && filter.resources.is_none_or(|flag| flag.0) {
            helpers.extend(for_resources());
        }
        if self.has_prompts && filter.prompts.is_none_or(|flag| flag.0) {
            helpers.extend(for_prompts());
        }
        entries.extend(helpers);
        // The server's own names count, and so do their plain spellings.
        let is_among = |patterns: &[String], name: &str| {
            patterns.iter().any(|pattern| matches(pattern, name) || matches(pattern, &plain(name)))
        };
        rename(&mut entries, prefix, |name| {
            filter.include.as_ref().is_none_or(|include| is_among(include, name)) && !is_among(&filter.exclude, name)
        });
        entries
    }
}

/// Keeps the wanted. A name gets a mark made from the original if it is too long, or if others are spelt the same.
/// No name passes to another tool when the list changes order, since rules and approvals go by it.
fn rename(entries: &mut Vec<Entry>, prefix: &str, is_wanted: impl Fn(&str) -> bool) {
    let mut counts = std::collections::HashMap::<String, usize>::new();
    entries.iter().for_each(|entry| *counts.entry(plain(&entry.spec.name)).or_default() += 1);
    entries.retain(|entry| is_wanted(&entry.spec.name));
    for Entry { spec, errand, .. } in entries {
        let (spelt, is_servers) = (plain(&spec.name), matches!(errand, Errand::Call(_)));
        let is_clear = counts.get(&spelt) == Some(&1) || (is_servers && spelt == spec.name);
        let name = format!("{prefix}{spelt}");
        spec.name = if is_clear && name.len() <= LONGEST_NAME {
            name
        } else {
            let mark: String = digest(&format!("{is_servers}{}", spec.name)).chars().take(MARK_LENGTH).collect();
            name.chars().take(LONGEST_NAME - MARK_LENGTH - 1).chain(['_']).chain(mark.chars()).collect()
        };
    }
}

pub fn plain(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

pub fn digest(text: &str) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes()))
}

fn tool(listed: &Value) -> Option<Entry> {
    let name = listed["name"].as_str().filter(|name| !name.is_empty())?.to_owned();
    let description = listed["description"].as_str().or(listed["title"].as_str()).unwrap_or_default();
    let schema = Some(&listed["inputSchema"]).filter(|schema| schema.is_object());
    let parameters = schema.cloned().unwrap_or_else(|| json!({"type": "object"}));
    Some(Entry {
        spec: ToolSpec { name: name.clone(), description: excerpt(description, LONGEST_DESCRIPTION), parameters },
        errand: Errand::Call(name),
        is_read_only: listed["annotations"]["readOnlyHint"] == true,
    })
}

fn helper(name: &str, description: &str, properties: Value, required: &[&str], errand: Errand) -> Entry {
    let parameters = json!({"type": "object", "properties": properties, "required": required});
    Entry {
        spec: ToolSpec { name: name.into(), description: description.into(), parameters },
        errand,
        is_read_only: true,
    }
}

fn for_resources() -> [Entry; 2] {
    let uri = json!({"uri": {"type": "string"}});
    [
        helper("list_resources", "List this server's resources.", json!({}), &[], Errand::ListResources),
        helper("read_resource", "Read one of this server's resources.", uri, &["uri"], Errand::ReadResource),
    ]
}

fn for_prompts() -> [Entry; 2] {
    let wanted = json!({"name": {"type": "string"}, "arguments": {"type": "object"}});
    [
        helper("list_prompts", "List this server's prompts.", json!({}), &[], Errand::ListPrompts),
        helper("get_prompt", "Fill in one of this server's prompts.", wanted, &["name"], Errand::GetPrompt),
    ]
}
