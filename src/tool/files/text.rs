//! A text file's bytes as text, and back again the way the file was saved.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use crate::tool::ToolError;

pub struct TextFile {
    /// Without the byte order mark, and with the file's own line endings.
    pub text: String,
    /// The encoding that the byte order mark names, if there is one.
    mark: Option<&'static Encoding>,
    pub is_exact: bool,
}

impl TextFile {
    pub fn decode(path: &str, bytes: &[u8]) -> Result<Self, ToolError> {
        let (text, _, had_errors) = UTF_8.decode(bytes);
        if text.contains('\0') {
            return Err(ToolError(format!("{path} is a binary file of {} bytes, not text", bytes.len())));
        }
        let mark = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Ok(Self { text: text.into_owned(), mark, is_exact: !had_errors })
    }

    /// The file's bytes, with `text` in place of its own.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>, ToolError> {
        if !self.is_exact {
            return Err(ToolError("it is not UTF-8, so an edit would damage it. Convert it first, with iconv.".into()));
        }
        let text = if self.mark.is_some() { format!("\u{feff}{text}") } else { text.to_owned() };
        Ok(match self.mark {
            Some(mark) if mark == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Some(mark) if mark == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            _ => text.into_bytes(),
        })
    }
}

/// How most of the lines end.
pub fn line_ending(text: &str) -> &'static str {
    if text.matches("\r\n").count() * 2 > text.matches('\n').count() { "\r\n" } else { "\n" }
}
