//! Plain text.

use encoding_rs::{Encoding, UTF_8};

use super::Unreadable;

/// A byte-order mark overrides it.
pub fn declared_encoding(media_type: &str) -> &'static Encoding {
    let media_type = media_type.to_lowercase();
    let label = media_type.split(';').skip(1).find_map(|parameter| parameter.trim().strip_prefix("charset="));
    label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes())).unwrap_or(UTF_8)
}

pub fn read(file: &[u8], kind: &str) -> Result<String, Unreadable> {
    match declared_encoding(kind).decode(file) {
        (text, ..) if text.contains('\0') => Err(Unreadable::NotADocument),
        (_, _, true) => Err(Unreadable::NotUnicode),
        (text, ..) => Ok(text.replace("\r\n", "\n").replace('\r', "\n")),
    }
}
