//! Plain text.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use super::Unreadable;

const BYTES_SAMPLED: usize = 64 * 1024;

pub struct Decoded {
    pub text: String,
    /// A line for the model, if the encoding had to be guessed.
    pub caveat: Option<String>,
}

/// A byte-order mark overrides it.
fn declared_encoding(media_type: &str) -> &'static Encoding {
    let media_type = media_type.to_lowercase();
    let label = media_type.split(';').skip(1).find_map(|parameter| parameter.trim().strip_prefix("charset="));
    label.and_then(|label| Encoding::for_label(label.trim_matches('"').as_bytes())).unwrap_or(UTF_8)
}

pub fn decode(file: &[u8], kind: &str) -> Decoded {
    let (text, tried, is_flawed) = declared_encoding(kind).decode(file);
    if !is_flawed {
        return Decoded { text: text.into_owned(), caveat: None };
    }
    let lost = text.matches(char::REPLACEMENT_CHARACTER).count();
    let sound = text.chars().filter(|character| !character.is_ascii()).count().saturating_sub(lost);
    // A few bad bytes do not make it another encoding.
    if Encoding::for_bom(file).is_some() || sound > lost * 2 {
        let caveat = format!("[Read as {}. Bytes that are not valid in it are shown as \u{fffd}.]", tried.name());
        return Decoded { text: text.into_owned(), caveat: Some(caveat) };
    }
    let guess = likeliest_encoding(file);
    let caveat = format!("[The encoding was guessed to be {}, so some characters may be wrong.]", guess.name());
    Decoded { text: guess.decode(file).0.into_owned(), caveat: Some(caveat) }
}

fn likeliest_encoding(file: &[u8]) -> &'static Encoding {
    let sample = file.get(..Encoding::ascii_valid_up_to(file) + BYTES_SAMPLED).unwrap_or(file);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == file.len());
    detector.guess(None, Utf8Detection::Deny)
}

impl Decoded {
    /// With one kind of line ending. Any bytes are text in some encoding, so a guess must also look like text.
    pub(super) fn plain(&self) -> Result<String, Unreadable> {
        let odd = self.text.chars().filter(|it| it.is_control() && !it.is_whitespace() && *it != '\x1b');
        if self.text.contains('\0') || (self.caveat.is_some() && odd.count() > 1 + self.text.len() / 50) {
            return Err(Unreadable::NotADocument);
        }
        Ok(self.text.replace("\r\n", "\n").replace('\r', "\n"))
    }
}
