//! Reads what a message carries beside its text. Telegram allows one such thing in each.

use serde_json::{Map, Value};

use crate::message::{Attachment, AttachmentKind, RemoteFile};

/// An animation also has `document`, and a venue `location`, so the order matters.
const FIELDS: [&str; 14] = [
    "photo",
    "animation",
    "video",
    "video_note",
    "voice",
    "audio",
    "document",
    "sticker",
    "venue",
    "location",
    "contact",
    "poll",
    "story",
    "dice",
];

pub fn of(message: &Map<String, Value>) -> Option<Attachment> {
    use AttachmentKind::*;
    let (field, item) = FIELDS.into_iter().find_map(|field| Some((field, message.get(field)?)))?;
    let words = |keys: &[&str]| keys.iter().filter_map(|key| item[key].as_str()).collect::<Vec<_>>().join(" ");
    let (kind, detail, file) = match field {
        "photo" => {
            let largest = item.as_array().and_then(|sizes| sizes.iter().max_by_key(|size| size["width"].as_u64()));
            (Photo, String::new(), largest.and_then(|size| file(size, "photo.jpg")))
        }
        "animation" | "video" => (Video, String::new(), file(item, "video.mp4")),
        "video_note" => (Voice, String::new(), file(item, "voice.mp4")),
        "voice" => (Voice, String::new(), file(item, &sound_name("voice", item))),
        "audio" => (Audio, words(&["performer", "title"]), file(item, &sound_name("audio", item))),
        "document" => (File, String::new(), file(item, "file")),
        "sticker" => {
            let moves = item["is_animated"] == true || item["is_video"] == true;
            (Sticker, words(&["emoji"]), file(if moves { &item["thumbnail"] } else { item }, "sticker.webp"))
        }
        "venue" => (Location, format!("{}, {}", coordinates(&item["location"]), words(&["title", "address"])), None),
        "location" => (Location, coordinates(item), None),
        "contact" => (Contact, words(&["first_name", "last_name", "phone_number"]), None),
        "poll" => {
            let options = item["options"].as_array().into_iter().flatten().filter_map(|option| option["text"].as_str());
            (Poll, format!("{} ({})", words(&["question"]), options.collect::<Vec<_>>().join(" / ")), None)
        }
        "dice" => (Other, format!("a roll of {} that shows {}", words(&["emoji"]), item["value"]), None),
        _ => (Other, format!("a {field}, which bots cannot open"), None),
    };
    Some(Attachment { kind, detail, file })
}

fn file(item: &Value, usual_name: &str) -> Option<RemoteFile> {
    Some(RemoteFile {
        id: item["file_id"].as_str()?.to_owned(),
        name: item["file_name"].as_str().unwrap_or(usual_name).to_owned(),
        media_type: item["mime_type"].as_str().unwrap_or_default().to_owned(),
        size: item["file_size"].as_u64(),
    })
}

fn sound_name(stem: &str, item: &Value) -> String {
    let extension = match item["mime_type"].as_str() {
        Some("audio/mpeg" | "audio/mp3") => "mp3",
        Some("audio/mp4" | "audio/m4a" | "audio/x-m4a") => "m4a",
        Some("audio/wav" | "audio/x-wav") => "wav",
        _ => "ogg",
    };
    format!("{stem}.{extension}")
}

fn coordinates(location: &Value) -> String {
    format!("latitude {}, longitude {}", location["latitude"], location["longitude"])
}
