//! The part of OpenAI's format that is read and written. The comments go into the OpenAPI document.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::{ApiError, Principal};
use crate::message::Tokens;
use crate::platform::web;

/// Other fields, such as `temperature` and `tools`, are accepted and have no effect: the profile's own apply.
#[derive(Deserialize, JsonSchema)]
pub struct CompletionRequest {
    /// The profile's name.
    pub model: String,
    /// The last is the user's.
    pub messages: Vec<ChatMessage>,
    pub stream: Option<bool>,
    pub stream_options: Option<StreamOptions>,
    /// Only 1.
    n: Option<u32>,
    /// Only `none` or `auto`.
    tool_choice: Option<Value>,
    /// Only the type `text`.
    response_format: Option<Value>,
}

#[derive(Deserialize, JsonSchema)]
pub struct StreamOptions {
    pub include_usage: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ChatMessage {
    pub role: ChatRole,
    pub content: Option<ChatContent>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ChatRole {
    System,
    Developer,
    User,
    Assistant,
    Tool,
    Function,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "content must be text, or a list of parts of the types text, image_url and file")]
pub enum ChatContent {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Part {
    Text { text: String },
    ImageUrl { image_url: ImageUrl },
    File { file: InlineFile },
}

#[derive(Deserialize, JsonSchema)]
pub struct ImageUrl {
    /// A `data:` URL.
    pub url: String,
}

#[derive(Deserialize, JsonSchema)]
pub struct InlineFile {
    pub filename: Option<String>,
    /// A `data:` URL.
    pub file_data: String,
}

impl CompletionRequest {
    /// Refuses what would silently come out other than the client's code expects.
    pub fn check(&self) -> Result<(), ApiError> {
        let fault = match self {
            Self { n: Some(0 | 2..), .. } => "a profile gives one answer, so leave out `n`",
            Self { tool_choice: Some(choice), .. } if choice != "none" && choice != "auto" => {
                "a profile runs its own tools and calls none of the client's, so leave out `tool_choice`"
            }
            Self { response_format: Some(format), .. } if format["type"] != "text" => {
                "a profile answers in text, so leave out `response_format` and ask for the format in words"
            }
            _ => return Ok(()),
        };
        Err(ApiError::bad_request(fault))
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Models {
    pub object: &'static str,
    pub data: Vec<Model>,
}

#[derive(Serialize, JsonSchema)]
pub struct Model {
    id: String,
    object: &'static str,
    created: i64,
    owned_by: &'static str,
}

impl Model {
    pub fn of(principal: &Principal) -> Self {
        let created = principal.key.as_ref().map_or(0, |key| key.created_at.as_second());
        Self { id: principal.profile.config.name.to_string(), object: "model", created, owned_by: "talaria" }
    }
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct Head {
    id: String,
    created: i64,
    model: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Completion {
    #[serde(flatten)]
    head: Head,
    object: &'static str,
    choices: [CompletionChoice; 1],
    usage: Usage,
}

#[derive(Serialize, JsonSchema)]
struct CompletionChoice {
    index: u32,
    message: Words,
    finish_reason: &'static str,
}

#[derive(Serialize, JsonSchema)]
pub struct Chunk {
    #[serde(flatten)]
    head: Head,
    object: &'static str,
    choices: Vec<ChunkChoice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    usage: Option<Usage>,
}

#[derive(Serialize, JsonSchema)]
struct ChunkChoice {
    index: u32,
    delta: Words,
    finish_reason: Option<&'static str>,
}

#[derive(Default, Serialize, JsonSchema)]
struct Words {
    #[serde(skip_serializing_if = "Option::is_none")]
    role: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    content: Option<String>,
}

/// Summed over the turn's model calls.
#[derive(Serialize, JsonSchema)]
struct Usage {
    prompt_tokens: u32,
    completion_tokens: u32,
    total_tokens: u32,
    prompt_tokens_details: PromptTokens,
}

#[derive(Serialize, JsonSchema)]
struct PromptTokens {
    cached_tokens: u32,
}

impl From<Tokens> for Usage {
    fn from(Tokens { input, cached, output }: Tokens) -> Self {
        Self {
            prompt_tokens: input,
            completion_tokens: output,
            total_tokens: input.saturating_add(output),
            prompt_tokens_details: PromptTokens { cached_tokens: cached },
        }
    }
}

impl Head {
    pub fn new(model: String) -> Self {
        Self { id: format!("chatcmpl-{}", web::new_id()), created: jiff::Timestamp::now().as_second(), model }
    }

    pub fn completion(self, text: String, used: Tokens) -> Completion {
        let message = Words { role: Some("assistant"), content: Some(text) };
        let choices = [CompletionChoice { index: 0, message, finish_reason: "stop" }];
        Completion { head: self, object: "chat.completion", choices, usage: used.into() }
    }

    pub fn opening(&self) -> Chunk {
        self.chunk(Words { role: Some("assistant"), content: Some(String::new()) }, None)
    }

    pub fn text(&self, text: String) -> Chunk {
        self.chunk(Words { role: None, content: Some(text) }, None)
    }

    pub fn stop(&self) -> Chunk {
        self.chunk(Words::default(), Some("stop"))
    }

    pub fn usage(&self, used: Tokens) -> Chunk {
        Chunk { choices: Vec::new(), usage: Some(used.into()), ..self.stop() }
    }

    fn chunk(&self, delta: Words, finish_reason: Option<&'static str>) -> Chunk {
        let choices = vec![ChunkChoice { index: 0, delta, finish_reason }];
        Chunk { head: self.clone(), object: "chat.completion.chunk", choices, usage: None }
    }
}
