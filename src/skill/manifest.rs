//! `SKILL.md`: read as people write it, and written as the Agent Skills specification wants it.

use serde_json::{Map, Value};

use crate::config::front_matter;
use crate::message::text::one_line;

/// The first is the proper one.
pub const FILE_NAMES: [&str; 2] = ["SKILL.md", "skill.md"];
pub const LONGEST_DESCRIPTION: usize = 1024;
const LONGEST_NAME: usize = 64;
const LONGEST_COMPATIBILITY: usize = 500;
const SPECIFIED: [&str; 6] = ["name", "description", "license", "allowed-tools", "metadata", "compatibility"];

/// Hermes's toolsets, each with a tool that stands for it. Any other is named like its tool.
const TOOLSETS: [(&str, &str); 9] = [
    ("web", "web_extract"),
    ("search", "web_search"),
    ("file", "read_file"),
    ("skills", "skill_view"),
    ("browser", "browser_navigate"),
    ("image_gen", "image_generate"),
    ("tts", "text_to_speech"),
    ("messaging", "send_message"),
    ("delegation", "delegate_task"),
];

#[derive(Clone)]
pub struct Manifest {
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub variables: Vec<String>,
    platforms: Vec<String>,
    required_tools: Vec<String>,
    fallback_for: Vec<String>,
}

impl Manifest {
    /// A skill without a name has its folder's.
    pub fn parse(text: &str, folder: &str) -> Result<Self, String> {
        let fields = Value::Object(front_matter::parse(front_matter::split(text)?.0)?);
        let text_at = |key: &str| fields[key].as_str().map(str::trim).filter(|text| !text.is_empty());
        // Extensions may stand under `metadata`, the one place where the specification allows them.
        let list = |pointer: &str| -> Vec<String> {
            let places = ["", "/metadata", "/metadata/hermes"].iter();
            places.filter_map(|place| fields.pointer(&format!("{place}/{pointer}"))).flat_map(words).collect()
        };
        let tools = |key: &str| {
            let tool_for = |set: String| TOOLSETS.iter().find(|(name, _)| *name == set).map_or(set, |of| of.1.into());
            let sets = list(&format!("{key}_toolsets")).into_iter().map(tool_for);
            sets.chain(list(&format!("{key}_tools"))).collect()
        };
        let description = text_at("description").ok_or("its front matter needs a `description` of when to use it")?;
        Ok(Self {
            name: plain_name(text_at("name").unwrap_or(folder)),
            description: one_line(description, LONGEST_DESCRIPTION),
            tags: list("tags"),
            variables: [list("required_environment_variables"), list("prerequisites/env_vars")].concat(),
            platforms: list("platforms"),
            required_tools: tools("requires"),
            fallback_for: tools("fallback_for"),
        })
    }

    /// Why it is of no use here, if it is not.
    pub fn obstacle(&self, has_tool: impl Fn(&str) -> bool) -> Option<String> {
        let is_this_system = |platform: &String| match platform.to_lowercase().as_str() {
            "linux" => cfg!(target_os = "linux"),
            "macos" | "darwin" => cfg!(target_os = "macos"),
            _ => false,
        };
        if !self.platforms.is_empty() && !self.platforms.iter().any(is_this_system) {
            return Some(format!("it is for {}", self.platforms.join(", ")));
        }
        let missing = self.required_tools.iter().find(|tool| !has_tool(tool));
        let better = || self.fallback_for.iter().find(|tool| has_tool(tool));
        let superseded = || better().map(|tool| format!("it only stands in for the tool {tool}"));
        missing.map(|tool| format!("it needs the tool {tool}")).or_else(superseded)
    }
}

/// One spelling for `Weekly Shop`, `weekly_shop` and `weekly-shop`.
pub fn plain_name(name: &str) -> String {
    let spell = |c: char| if c == '_' || c.is_whitespace() || c.is_control() { '-' } else { c };
    name.trim().to_lowercase().chars().map(spell).take(LONGEST_NAME).collect()
}

pub fn check_name(name: &str) -> Result<(), String> {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(char::is_alphanumeric);
    if name.split('-').all(is_word) && name == plain_name(name) {
        return Ok(());
    }
    Err(format!("`{name}` will not do as a name: use up to 64 small letters and digits, with single hyphens between"))
}

/// The same skill in a form that the specification's validator accepts.
pub fn conforming(text: &str, name: &str) -> Result<String, String> {
    let (yaml, body) = front_matter::split(text)?;
    let declared = Manifest::parse(text, name)?.name;
    if declared != name {
        return Err(format!("its front matter names it `{declared}`, and must name it `{name}`"));
    }
    let mut given = front_matter::parse(yaml)?;
    given.retain(|key, value| key != "name" && prune(value));
    for (key, longest) in [("description", LONGEST_DESCRIPTION), ("compatibility", LONGEST_COMPATIBILITY)] {
        if given.get(key).is_some_and(|value| value.as_str().is_none_or(|text| text.chars().count() > longest)) {
            return Err(format!("its `{key}` must be text of at most {longest} characters"));
        }
    }
    let (specified, extensions): (Map<_, _>, Map<_, _>) =
        given.into_iter().partition(|(key, _)| SPECIFIED.contains(&key.as_str()));
    let mut fields: Map<_, _> = [("name".to_owned(), name.into())].into_iter().chain(specified).collect();
    if !extensions.is_empty() {
        let metadata = fields.entry("metadata").or_insert(Map::new().into());
        metadata.as_object_mut().ok_or("its `metadata` must be keys and values")?.extend(extensions);
    }
    front_matter::join(&fields, body)
}

/// Says whether anything is left. An empty list can only be written as `[]`, which the validator refuses.
fn prune(value: &mut Value) -> bool {
    match value {
        Value::Array(items) => {
            items.retain_mut(prune);
            !items.is_empty()
        }
        Value::Object(fields) => {
            fields.retain(|_, value| prune(value));
            !fields.is_empty()
        }
        value => value != "",
    }
}

/// From a list, from words in one text, or from entries that have a `name`.
fn words(value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::Object(_) => words(&value["name"]),
        value => {
            let words = value.as_str().unwrap_or_default().split(|c: char| c.is_whitespace() || ",[]".contains(c));
            words.filter(|word| !matches!(*word, "" | "~" | "null")).map(str::to_owned).collect()
        }
    }
}
