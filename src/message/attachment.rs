//! What a message carries beside its text.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attachment {
    pub kind: AttachmentKind,
    /// What the platform says of it in words: a location's coordinates, a sticker's emoji.
    pub detail: String,
    pub file: Option<RemoteFile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AttachmentKind {
    Photo,
    Sticker,
    /// Spoken into the app, with or without a picture.
    Voice,
    Audio,
    Video,
    File,
    Location,
    Contact,
    Poll,
    /// Its detail says what it is.
    Other,
}

impl AttachmentKind {
    /// For a platform that gives only a media type.
    pub fn of(media_type: &str) -> Self {
        match media_type.split('/').next() {
            Some("image") if !media_type.contains("svg") => Self::Photo,
            Some("audio") => Self::Audio,
            Some("video") => Self::Video,
            _ => Self::File,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Photo => "photo",
            Self::Sticker => "sticker",
            Self::Voice => "voice message",
            Self::Audio => "recording",
            Self::Video => "video",
            Self::File => "file",
            Self::Location => "location",
            Self::Contact => "contact",
            Self::Poll => "poll",
            Self::Other => "item",
        }
    }
}

/// A file that is still on the platform. All but its id are the sender's word.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RemoteFile {
    /// Whatever the adapter needs to fetch it. It holds no secret.
    pub id: String,
    /// An adapter makes one up, with the right extension, for a file that has none.
    pub name: String,
    pub media_type: String,
    pub size: Option<u64>,
}

impl RemoteFile {
    /// Makes up a name if there is none.
    pub fn new(id: &str, name: Option<&str>, media_type: &str, size: Option<u64>) -> Self {
        let media_type = media_type.split(';').next().unwrap_or_default().trim();
        let extension = match media_type {
            "image/jpeg" => "jpg",
            "audio/mpeg" => "mp3",
            "audio/mp4" => "m4a",
            "text/plain" => "txt",
            other => other.split_once('/').map_or("bin", |(_, subtype)| subtype),
        };
        let name = name.map_or_else(|| format!("file.{extension}"), str::to_owned);
        Self { id: id.into(), name, media_type: media_type.into(), size }
    }
}

/// A file that waits in the spool to be sent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct OutgoingFile {
    pub spooled_as: String,
    /// Where it is in the audience's workspace.
    pub path: String,
    pub shown_as: Presentation,
    /// Of the notice, should it not arrive.
    #[serde(default)]
    pub language: super::Language,
}

impl OutgoingFile {
    pub fn name(&self) -> String {
        safe_file_name(&self.path)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Presentation {
    /// Byte for byte.
    Document,
    Picture,
    Voice,
}

/// The last part of a path, harmless in a folder, a shell and a prompt. It is under 255 bytes, and keeps its extension.
pub fn safe_file_name(path: &str) -> String {
    let tame = |part: &str, longest: usize| {
        let characters = part.chars().map(|c| if c.is_alphanumeric() || c == '-' || c == '.' { c } else { '_' });
        characters.skip_while(|c| ['.', '-'].contains(c)).take(longest).collect::<String>()
    };
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let stem = Some(tame(stem, 45)).filter(|stem| !stem.is_empty()).unwrap_or_else(|| "file".into());
    if extension.is_empty() { stem } else { format!("{stem}.{}", tame(extension, 10)) }
}
