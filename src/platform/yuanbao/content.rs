//! Reads a message's elements as text and attachments.

use base64::prelude::{BASE64_STANDARD, Engine};
use prost::Message;
use serde_json::Value;

use super::wire::{History, HistoryLine, Parts, Push};
use crate::message::text::{excerpt, one_line};
use crate::message::{Attachment, AttachmentKind, Content, RemoteFile};
use crate::platform::kit::Loose;

/// The types of custom elements.
pub const MENTION: u64 = 1002;
const LINK: u64 = 1007;
const FORWARDED: u64 = 1009;
const LINK_CARD: u64 = 1010;

const LONGEST_PREVIEW: usize = 1000;
const MOST_FORWARDED_LINES: usize = 100;

pub fn json_in(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

/// The ids that it mentions. An `@name` that was merely typed is no mention.
pub fn mentioned(push: &Push) -> impl Iterator<Item = String> {
    let custom = push.msg_body.iter().filter(|element| element.msg_type == "TIMCustomElem");
    let data = custom.filter_map(|element| Some(json_in(&element.msg_content.as_ref()?.data)));
    data.filter(|data| data["elem_type"] == MENTION).map(|data| data["user_id"].text().to_owned())
}

pub fn of(push: &Push, bot_id: &str) -> Content {
    let (mut text, mut attachments, mut own_name) = (String::new(), Vec::new(), None);
    for (kind, parts) in push.msg_body.iter().filter_map(|it| Some((it.msg_type.as_str(), it.msg_content.as_ref()?))) {
        if kind == "TIMTextElem" {
            let is_spaced = text.ends_with(' ');
            text += parts.text.strip_prefix(' ').filter(|_| is_spaced).unwrap_or(&parts.text);
            continue;
        }
        let data = json_in(&parts.data);
        let field = |key: &str| data[key].text();
        match data["elem_type"].as_u64().filter(|_| kind == "TIMCustomElem") {
            Some(MENTION) if field("user_id") == bot_id => own_name = Some(field("text").to_owned()),
            Some(MENTION) => text += &format!("{} ", field("text").trim()),
            Some(LINK) => text += &format!("\n[Link] {}\n", json_in(field("content"))["link"].text()),
            Some(LINK_CARD) => {
                let preview = excerpt(&format!("{} {}", field("card_content"), field("wechat_des")), LONGEST_PREVIEW);
                text += &format!("\n[Link] {} {}\n{}\n", field("title"), field("link"), preview.trim());
            }
            Some(FORWARDED) => {
                let lines = forwarded(parts).unwrap_or_else(|| field("text").into());
                text += &format!("\n[Forwarded from WeChat]\n{lines}\n");
            }
            _ => attachments.push(attachment(kind, parts, &data)),
        }
    }
    // A mention alone still says something.
    let text = own_name.filter(|_| text.trim().is_empty() && attachments.is_empty()).unwrap_or(text);
    Content { text: text.trim().into(), attachments, ..Content::default() }
}

/// The element's own text is only a summary.
fn forwarded(parts: &Parts) -> Option<String> {
    let mut packed = parts.ext_map.iter().filter(|(key, _)| key.starts_with("wexin_forward_msg_"));
    let history = packed.find_map(|(_, value)| History::decode(BASE64_STANDARD.decode(value).ok()?.as_slice()).ok())?;
    let line = |line: &HistoryLine| {
        let pieces: String = line.pieces.iter().map(|piece| piece.text.as_str()).collect();
        format!("{}: {}", one_line(&line.sender, 80), if pieces.is_empty() { &line.plain_text } else { &pieces })
    };
    let mut lines: Vec<_> = history.messages.iter().take(MOST_FORWARDED_LINES).map(line).collect();
    if history.messages.len() > MOST_FORWARDED_LINES {
        lines.push(format!("[{} more are left out]", history.messages.len() - MOST_FORWARDED_LINES));
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn attachment(kind: &str, parts: &Parts, data: &Value) -> Attachment {
    let file = |url: &str, usual_name: &str, size: u32| {
        let name = if parts.file_name.is_empty() { usual_name } else { &parts.file_name };
        let media_type = mime_guess::from_path(name).first_raw().unwrap_or_default().into();
        let size = (size > 0).then_some(size.into());
        (!url.is_empty()).then(|| RemoteFile { id: url.into(), name: name.into(), media_type, size })
    };
    let whole = |usual_name| file(&parts.url, usual_name, parts.file_size);
    let (kind, file) = match kind {
        "TIMImageElem" => {
            let largest = parts.image_info_array.iter().filter(|it| !it.url.is_empty()).min_by_key(|it| it.kind);
            let name = format!("photo.{}", extension_of(parts.image_format));
            (AttachmentKind::Photo, largest.and_then(|picture| file(&picture.url, &name, picture.size)))
        }
        "TIMFileElem" => (AttachmentKind::File, whole("file")),
        "TIMSoundElem" => (AttachmentKind::Voice, whole("voice.m4a")),
        "TIMVideoFileElem" => (AttachmentKind::Video, whole("video.mp4")),
        "TIMFaceElem" => (AttachmentKind::Sticker, None),
        _ => (AttachmentKind::Other, None),
    };
    let detail = match (kind, &file) {
        (AttachmentKind::Sticker, _) => one_line(data["name"].text(), 80),
        (_, None) => "Yuanbao does not let bots open it".into(),
        (_, Some(_)) => String::new(),
    };
    Attachment { kind, detail, file }
}

/// In the order in which Yuanbao numbers them, from one.
pub const IMAGE_FORMATS: [&str; 4] = ["jpg", "gif", "png", "bmp"];

fn extension_of(format: u32) -> &'static str {
    IMAGE_FORMATS.get(format.saturating_sub(1) as usize).unwrap_or(&"jpg")
}
