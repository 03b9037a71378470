//! Turns a server's result into text for the model, and files for the caller's workspace.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

#[derive(Default)]
pub struct Content {
    pub texts: Vec<String>,
    /// Each with its media type.
    pub files: Vec<(String, Vec<u8>)>,
}

impl Content {
    /// Of a tool, a resource or a prompt.
    pub fn of(result: &Value) -> Self {
        let mut content = Self::default();
        let items = |key: &str| result[key].as_array().into_iter().flatten();
        items("content").for_each(|block| content.add_block(block));
        items("contents").for_each(|resource| content.add_resource(resource));
        for message in items("messages") {
            content.texts.push(format!("{}:", message["role"].as_str().unwrap_or("user")));
            content.add_block(&message["content"]);
        }
        // Where there is text, it says the same.
        if content.texts.is_empty() {
            content.texts.extend(result.get("structuredContent").map(Value::to_string));
        }
        content
    }

    fn add_block(&mut self, block: &Value) {
        match block["type"].as_str() {
            Some("text") => self.texts.extend(block["text"].as_str().map(str::to_owned)),
            Some("image" | "audio") => self.add_file(block, "data"),
            Some("resource") => self.add_resource(&block["resource"]),
            _ => self.texts.push(block.to_string()),
        }
    }

    fn add_resource(&mut self, resource: &Value) {
        match resource["text"].as_str() {
            Some(text) => self.texts.push(text.to_owned()),
            None => self.add_file(resource, "blob"),
        }
    }

    fn add_file(&mut self, holder: &Value, key: &str) {
        let kind = holder["mimeType"].as_str().unwrap_or("application/octet-stream");
        match holder[key].as_str().and_then(|encoded| STANDARD.decode(encoded).ok()) {
            Some(bytes) if kind.starts_with("text/") => self.texts.push(String::from_utf8_lossy(&bytes).into_owned()),
            Some(bytes) => self.files.push((kind.to_owned(), bytes)),
            None => self.texts.push("[A file that cannot be decoded.]".into()),
        }
    }
}
