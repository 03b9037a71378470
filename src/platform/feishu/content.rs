//! What a message of each type says and carries.

use serde_json::Value;

use crate::message::{Attachment, AttachmentKind, Content, RemoteFile};
use crate::platform::kit::Loose;

/// None if it is malformed. Mentions of `bot` are left out.
pub fn read(id: &str, kind: &str, content: &str, mentions: &[Value], bot: &str) -> Option<Content> {
    let mut reader = Reader { id, text: String::new(), attachments: Vec::new() };
    match kind {
        // Its content is not JSON.
        "merge_forward" => reader.text.push_str("[forwarded messages]"),
        _ => reader.message(kind, &serde_json::from_str(content).ok()?),
    }
    let text = with_names(&reader.text, mentions, bot).trim().to_owned();
    Some(Content { text, attachments: reader.attachments, ..Content::default() })
}

/// Of a message that has been fetched.
pub fn read_fetched(message: &Value) -> Option<Content> {
    let (id, kind) = (message["message_id"].text(), message["msg_type"].text());
    read(id, kind, message["body"]["content"].text(), message["mentions"].items(), "")
}

struct Reader<'a> {
    id: &'a str,
    text: String,
    attachments: Vec<Attachment>,
}

impl Reader<'_> {
    fn message(&mut self, kind: &str, content: &Value) {
        match kind {
            "text" => self.text.push_str(content["text"].text()),
            "post" => self.post(content),
            "interactive" => self.card(content),
            "image" | "file" | "audio" | "media" => self.file(kind, content),
            // Feishu lets nobody fetch a sticker's picture.
            "sticker" => self.note(AttachmentKind::Sticker, String::new()),
            "location" => {
                let [name, latitude, longitude] = ["name", "latitude", "longitude"].map(|key| content[key].text());
                self.note(AttachmentKind::Location, format!("latitude {latitude}, longitude {longitude}, {name}"));
            }
            "share_user" => self.note(AttachmentKind::Contact, content["user_id"].text().into()),
            "vote" => {
                let options: Vec<&str> = content["options"].items().iter().filter_map(Value::as_str).collect();
                self.note(AttachmentKind::Poll, format!("{}: {}", content["topic"].text(), options.join(" / ")));
            }
            _ => self.note(AttachmentKind::Other, format!("{kind} {}", content["summary"].text()).trim_end().into()),
        }
    }

    /// Rich text, as Markdown. It may come wrapped in its language.
    fn post(&mut self, content: &Value) {
        let wrapped = content.as_object().and_then(|fields| fields.values().find(|post| post["content"].is_array()));
        let post = wrapped.unwrap_or(content);
        self.line(post["title"].text());
        for paragraph in post["content"].items() {
            paragraph.items().iter().for_each(|element| self.element(element));
            self.text.push('\n');
        }
    }

    fn element(&mut self, element: &Value) {
        let text = element["text"].text();
        match element["tag"].text() {
            "a" if text != element["href"].text() => self.text += &format!("[{text}]({})", element["href"].text()),
            "at" if element["user_id"].text().starts_with("@_") => self.text += element["user_id"].text(),
            "at" => self.text += &format!("@{}", element["user_name"].text()),
            "emotion" => self.text += &format!(":{}:", element["emoji_type"].text()),
            "code_block" => {
                self.text += &format!("```{}\n{}\n```", element["language"].text().to_lowercase(), text.trim_end());
            }
            "hr" => self.text += "---",
            "img" => self.file("image", element),
            kind @ ("media" | "file") => self.file(kind, element),
            // Of the styles only this changes what is meant, and marks around a command would spoil it.
            _ if element["style"].items().iter().any(|style| style == "lineThrough") => {
                self.text += &format!("~~{text}~~")
            }
            _ => self.text += text,
        }
    }

    /// Every text in it. The depth is bounded by the JSON parser's.
    fn card(&mut self, node: &Value) {
        match node {
            Value::Array(nodes) => nodes.iter().for_each(|node| self.card(node)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match (name.as_str(), field) {
                        ("config" | "behaviors" | "value", _) => {}
                        ("content" | "text" | "title", Value::String(text)) => self.line(&super::card::unescaped(text)),
                        _ => self.card(field),
                    }
                }
            }
            _ => {}
        }
    }

    fn line(&mut self, text: &str) {
        if !text.is_empty() {
            self.text.extend([text, "\n"]);
        }
    }

    fn note(&mut self, kind: AttachmentKind, detail: String) {
        self.attachments.push(Attachment { kind, detail, file: None });
    }

    fn file(&mut self, kind: &str, content: &Value) {
        let (kind, resource, unnamed) = match kind {
            "image" => (AttachmentKind::Photo, "image", "photo.jpg"),
            "audio" => (AttachmentKind::Voice, "file", "voice.ogg"),
            "media" => (AttachmentKind::Video, "file", "video.mp4"),
            _ => (AttachmentKind::File, "file", "file"),
        };
        let id = format!("{} {resource} {}", self.id, content[format!("{resource}_key")].text());
        let name = content["file_name"].filled().unwrap_or(unnamed).into();
        let file = Some(RemoteFile { id, name, media_type: String::new(), size: None });
        self.attachments.push(Attachment { kind, detail: String::new(), file });
    }
}

/// A mention stands in the text as a key, such as `@_user_1`.
fn with_names(text: &str, mentions: &[Value], bot: &str) -> String {
    let mut pieces = text.split("@_");
    let mut named = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest_after = |mention: &Value| piece.strip_prefix(mention["key"].text().strip_prefix("@_")?);
        let found = mentions.iter().filter_map(|mention| Some((mention, rest_after(mention)?)));
        match found.min_by_key(|(_, rest)| rest.len()) {
            Some((mention, rest)) if mention["id"]["open_id"] == bot => named += rest.strip_prefix(' ').unwrap_or(rest),
            Some((mention, rest)) => named.extend(["@", mention["name"].text(), rest]),
            None => named.extend([if piece.starts_with("all") { "@" } else { "@_" }, piece]),
        }
    }
    named
}
