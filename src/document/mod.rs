//! Turns files into what a model can take: text, or an image of a sensible size.
//! Invariant: a parser of untrusted bytes runs only in a child process, with limits on its time and memory.

mod archive;
mod child;
mod delimited;
mod docx;
mod format;
mod html;
mod parser;
mod pdf;
mod picture;
mod text;
mod xlsx;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use url::Url;

pub use child::Queue;
pub use format::Format;
pub use parser::serve;
pub use text::{Decoded, decode};

use crate::message::{Image, Words, words};

impl Queue {
    /// The text of a PDF, DOCX, XLSX, CSV, HTML or text file. A kind that is not known is tried as text.
    /// `base` is what the relative links of a page are resolved against.
    pub async fn read(&self, bytes: &[u8], name_or_media_type: &str, base: Option<&Url>) -> Result<String, Unreadable> {
        let job = Job::Text { kind: name_or_media_type.to_owned(), base: base.map(Url::to_string) };
        String::from_utf8(child::run(self, &job, bytes).await?).map_err(|_| Unreadable::Damaged)
    }

    /// A JPEG, PNG, WebP or GIF, upright and no larger than models make use of.
    pub async fn image(&self, bytes: &[u8]) -> Result<Image, Unreadable> {
        let jpeg = child::run(self, &Job::Image, bytes).await?;
        Ok(Image { media_type: "image/jpeg".into(), base64: BASE64_STANDARD.encode(jpeg) })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Job {
    Text { kind: String, base: Option<String> },
    Image,
}

#[derive(Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[error("{}", self.words())]
pub enum Unreadable {
    NotADocument,
    NotAnImage,
    Damaged,
    Locked,
    LockedOrOld,
    Empty,
    Scanned,
    TooDemanding,
    NoParser(String),
}

impl Unreadable {
    /// Each is worded to follow "I can't read X:", and none quotes the file.
    pub fn words(&self) -> Words {
        match self {
            Self::NotADocument => words::FILE_NOT_A_DOCUMENT,
            Self::NotAnImage => words::FILE_NOT_AN_IMAGE,
            Self::Damaged => words::FILE_DAMAGED,
            Self::Locked => words::FILE_LOCKED,
            Self::LockedOrOld => words::FILE_LOCKED_OR_OLD,
            Self::Empty => words::FILE_EMPTY,
            Self::Scanned => words::FILE_SCANNED,
            Self::TooDemanding => words::FILE_TOO_DEMANDING,
            Self::NoParser(cause) => words::no_parser(cause),
        }
    }
}

/// A library's own account of a bad file would help nobody who sent one.
fn damaged<E>(_: E) -> Unreadable {
    Unreadable::Damaged
}
