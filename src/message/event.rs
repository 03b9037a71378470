//! What a conversation's log holds. These types are stored, so their serialised form is a data format.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{InboxId, Quote};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    Said(Said),
    /// Group talk since the last turn that was not meant for the bot.
    Overheard(Vec<Remark>),
    Attached(Attached),
    Replied(Reply),
    ToolAnswered(ToolResult),
    /// Something that the model should know and that nobody said, such as that a turn was stopped.
    Note(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Said {
    pub message: InboxId,
    /// Already in the profile's time zone, so that changing the zone rewrites no earlier request.
    pub local_time: String,
    /// Named in groups only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<Quote>,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// Those that bore on it, and that the model had not seen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<RecalledNote>,
}

impl Said {
    /// What the sender wrote, and what was put after it about attachments, plan mode, skills and the council.
    pub fn typed_and_added(&self) -> (&str, &str) {
        let is_added = |line: &&str| {
            ["[Attached", "[Plan mode: ", "[That calls the skill ", "[The council "]
                .iter()
                .any(|label| line.starts_with(label))
        };
        let typed = self.text.split_inclusive('\n').take_while(|line| !is_added(line)).map(str::len).sum();
        match self.text.split_at(typed) {
            (typed, "") => (typed, ""),
            (typed, added) => (typed.trim_end_matches('\n'), added),
        }
    }
}

/// What a tool has read without the model asking.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attached {
    /// The message that refers to it. None for a context file.
    pub message: Option<InboxId>,
    /// The reference as it was written, or the context file's path.
    pub source: String,
    pub text: String,
}

/// A note as the model is shown it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RecalledNote {
    pub id: i64,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    pub base64: String,
}

impl Image {
    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Remark {
    pub message: InboxId,
    pub speaker: String,
    pub text: String,
}

impl Remark {
    /// What a job has posted. No person's name has brackets.
    pub fn own(message: InboxId, job: &super::JobId, text: String) -> Self {
        Self { message, speaker: format!("[you, from the job {job}]"), text }
    }

    pub fn is_own(&self) -> bool {
        self.speaker.starts_with('[')
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub native: Option<Native>,
    /// How much of the window this and all before it filled, by the provider's count; zero if it gave none.
    #[serde(default)]
    pub context_tokens: u32,
}

/// Reasoning and signatures exactly as a provider sent them. They go back to the model that made them and no other.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Native {
    pub model: String,
    pub data: Value,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// Once stored, always a JSON object.
    pub arguments: String,
    /// Why the call must not run. The model is told this instead of a result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flaw: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    pub call_id: String,
    pub name: String,
    pub text: String,
    pub is_error: bool,
    /// The calls that a script made on the way. They are for the record, and no model is shown them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inner: Vec<InnerCall>,
}

/// Its texts may be shortened.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InnerCall {
    pub name: String,
    pub arguments: String,
    pub text: String,
    pub is_error: bool,
}

impl ToolCall {
    pub fn parsed_arguments(&self) -> Map<String, Value> {
        serde_json::from_str(&self.arguments).unwrap_or_default()
    }

    /// Equal arguments keep their spelling, on which the provider's cache depends. Says whether they differed.
    pub fn set_arguments(&mut self, arguments: Map<String, Value>) -> bool {
        let differ = arguments != self.parsed_arguments();
        if differ {
            self.arguments = Value::Object(arguments).to_string();
        }
        differ
    }
}

impl ToolResult {
    pub fn ok(call: &ToolCall, text: impl Into<String>) -> Self {
        Self {
            call_id: call.id.clone(),
            name: call.name.clone(),
            text: text.into(),
            is_error: false,
            inner: Vec::new(),
        }
    }

    pub fn error(call: &ToolCall, why: impl std::fmt::Display) -> Self {
        Self { is_error: true, ..Self::ok(call, format!("Error: {why}")) }
    }

    pub fn unknown(call: &ToolCall) -> Self {
        Self::error(call, "the call was interrupted, so its outcome is unknown. Check before repeating it.")
    }
}

/// What opens every request of a conversation. It is stored, so that the provider's cache outlives a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    pub system: String,
    /// The digest of its tool list, which is stored once for all conversations.
    pub tools: i64,
    /// A digest of the settings that it was built from. When they change it is built again.
    pub basis: u64,
    /// The ids of the notes in `system`.
    pub notes: Vec<i64>,
}

/// Which part of a log the model sees. Compaction moves these marks, and never touches the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    /// Earlier entries are left out, and `summary` stands for them.
    pub from: i64,
    pub summary: Option<String>,
    /// Earlier tool results are dropped, and their calls kept.
    pub results_from: i64,
    /// Earlier images are dropped.
    pub images_from: i64,
    /// The first entry since what precedes it was last rewritten. Signed reasoning and token counts from before
    /// describe a request that is no longer sent.
    pub rewritten_at: i64,
    /// Texts before this entry are shortened to this many characters.
    pub clip: Option<(i64, usize)>,
    /// The provider would not accept the notes in the prompt.
    pub hides_notes: bool,
    /// Failed turns that are left out.
    pub withdrawn: Vec<InboxId>,
    /// The tokens that a request may have, where the provider has named fewer than believed.
    pub room: Option<u32>,
    /// The fallback model that the chat has been told about.
    pub fallback: Option<String>,
}

/// How hard a model thinks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effort {
    Off,
    Low,
    Medium,
    High,
}

impl Effort {
    pub const NAMES: [(&str, Self); 4] =
        [("off", Self::Off), ("low", Self::Low), ("medium", Self::Medium), ("high", Self::High)];

    pub fn name(self) -> &'static str {
        Self::NAMES.iter().find(|(_, effort)| *effort == self).map_or("", |(name, _)| name)
    }
}

impl ModelChoice {
    /// Where `/model` has chosen none, a group's own model is used.
    pub fn or(self, overrides: &super::Overrides) -> Self {
        Self { model: self.model.or_else(|| overrides.model.clone()), ..self }
    }
}

/// What `/model`, `/reasoning` and `/personality` have set for a lane.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ModelChoice {
    /// As `provider:name`.
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub personality: Option<String>,
}
