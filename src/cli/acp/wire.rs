//! JSON-RPC 2.0, one message a line, and the parts of the protocol that are read.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::cli::print;
use crate::config::mask;
use crate::message::Problem;

pub const UNPARSABLE: i32 = -32700;
pub const INVALID_REQUEST: i32 = -32600;
pub const UNKNOWN_METHOD: i32 = -32601;
pub const INVALID_PARAMS: i32 = -32602;
pub const INTERNAL: i32 = -32603;
pub const NOT_FOUND: i32 = -32002;

/// A request, a notification, which has no id, or a response, which has no method.
#[derive(Deserialize)]
pub struct Incoming {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct About {
    pub session_id: String,
}

#[derive(Deserialize)]
pub struct Opening {
    pub cwd: PathBuf,
}

#[derive(Deserialize)]
pub struct Prompt {
    pub prompt: Vec<Block>,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Block {
    Text { text: String },
    Image { data: String, mime_type: String },
    Resource { resource: Resource },
    ResourceLink { uri: String },
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub uri: String,
    pub mime_type: Option<String>,
    pub text: Option<String>,
    pub blob: Option<String>,
}

pub struct Fault(pub i32, pub String);

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self(INTERNAL, problem.to_string())
    }
}

pub fn parse<'a, T: Deserialize<'a>>(params: &'a Value) -> Result<T, Fault> {
    T::deserialize(params).map_err(|error| Fault(INVALID_PARAMS, error.to_string()))
}

pub fn respond(id: &Value, outcome: Result<Value, Fault>) {
    print(match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err(Fault(code, why)) => json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": mask(&why)}}),
    });
}

pub fn notify(method: &str, params: Value) {
    print(json!({"jsonrpc": "2.0", "method": method, "params": params}));
}

pub fn request(id: &str, method: &str, params: Value) {
    print(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
}
